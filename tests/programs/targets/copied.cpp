// Has each kind of memory that a copy of a process treats in its own way, and answers each line.
//
//   copied MIB [plain]    touches this many mebibytes besides; with `plain`, the mapped file is small
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

constexpr size_t PAGE = 4096, SPARSE = 64 << 20;

// Each is kept in a page of its own, far from the others. The second never gets ahead of the first.
volatile long *g_first, *g_second;
char *g_private, *g_shared, *g_sparse, *g_secret;

static char* map(size_t size, int flags, int file = -1) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
  if (memory == MAP_FAILED) perror("mmap"), exit(1);
  return static_cast<char*>(memory);
}

// Nobody supplies these pages, so whoever touches one of them waits for ever.
static void map_pages_that_never_come() {
  char* memory = map(16 * PAGE, MAP_PRIVATE | MAP_ANONYMOUS);
  memory[0] = memory[8 * PAGE] = 1;
  int file = syscall(SYS_userfaultfd, 0);
  uffdio_api api = {UFFD_API, 0, 0};
  uffdio_register range = {{(size_t)memory, 16 * PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
  ioctl(file, UFFDIO_API, &api), ioctl(file, UFFDIO_REGISTER, &range);
}

int main(int argc, char** argv) {
  size_t file_size = argc > 2 ? 1 << 20 : 1 << 30;
  size_t touched = strtoull(argv[1], nullptr, 10) << 20;
  char* bulk = static_cast<char*>(memset(map(touched, MAP_PRIVATE | MAP_ANONYMOUS), 0, touched));
  g_first = reinterpret_cast<long*>(bulk), g_second = reinterpret_cast<long*>(bulk + touched - PAGE);

  int file = open("data.bin", O_RDWR | O_CREAT | O_TRUNC, 0644);
  if (ftruncate(file, file_size) || pwrite(file, "file", 5, 100 * PAGE) != 5) return 1;
  g_private = strcpy(map(file_size, MAP_PRIVATE, file), "private");
  g_shared = strcpy(map(file_size, MAP_SHARED, file), "shared");
  g_sparse = strcpy(map(SPARSE, MAP_PRIVATE | MAP_ANONYMOUS) + SPARSE / 2, "sparse");
  g_secret = strcpy(map(PAGE, MAP_PRIVATE | MAP_ANONYMOUS), "secret");
  madvise(g_secret, PAGE, MADV_DONTDUMP);
  map_pages_that_never_come();

  std::thread([] {
    for (;;) *g_first = *g_first + 1, *g_second = *g_second + 1, usleep(100);
  }).detach();
  do puts("ready"), fflush(stdout);
  while (getchar() != EOF);
}
