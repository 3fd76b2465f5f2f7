// Maps `argv[1]` bytes of a file and as many that it never touches, and waits.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

char *g_file, *g_untouched;

int main(int, char** arguments) {
  long size = atol(arguments[1]), page = getpagesize();
  int file = open("mapped", O_RDWR | O_CREAT, 0600);
  if (ftruncate(file, size) != 0 || write(file, "x", 1) != 1) return 1;
  g_file = (char*)mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  // Between guards, or the kernel would join it to a neighbour.
  g_untouched = (char*)mmap(nullptr, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
  mprotect(g_untouched, size, PROT_READ | PROT_WRITE);
  puts("ready");
  fflush(stdout);
  return getchar();
}
