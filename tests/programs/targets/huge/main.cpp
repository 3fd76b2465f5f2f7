// Maps a sparse file of argv[1] bytes in each way that a database might, and leaves the only pointers
// to 100 blocks in it. Then crashes, or with a second argument waits.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

char* g_views[3];
char* g_last;

int main(int argc, char** argv) {
  size_t size = strtoull(argv[1], nullptr, 0);
  int file = open("data.bin", O_RDWR | O_CREAT | O_TRUNC, 0644);
  if (ftruncate(file, size) || pwrite(file, "last", 4, size - 8) != 4) return 1;
  auto map = [&](int protection, int flags) {
    return static_cast<char*>(mmap(nullptr, size, protection, flags | MAP_NORESERVE, file, 0));
  };
  g_views[0] = map(PROT_READ, MAP_PRIVATE);
  g_views[1] = map(PROT_READ | PROT_WRITE, MAP_PRIVATE);
  g_views[2] = map(PROT_READ | PROT_WRITE, MAP_SHARED);
  g_last = g_views[0] + size - 8;
  for (int i = 0; i < 100; ++i) reinterpret_cast<void**>(g_views[2])[i] = malloc(1000);
  if (argc > 2) puts("ready"), fflush(stdout), pause();
  *reinterpret_cast<volatile int*>(0x10) = 1;
}
