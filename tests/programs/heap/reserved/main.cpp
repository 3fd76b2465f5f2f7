// Reserves 64 GiB, and keeps the only pointers to three blocks far apart in it.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

constexpr size_t WORDS = (size_t{64} << 30) / sizeof(void*);

__attribute__((noinline)) void fill(void** arena) {
  const size_t places[] = {1, WORDS / 3, WORDS - 1};
  for (size_t place : places) arena[place] = calloc(1, 5000);
  for (int i = 0; i < 7; ++i) {
    void* volatile lost = calloc(1, 3000);
    lost = nullptr;
    (void)lost;
  }
}

int main() {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* arena = mmap(nullptr, WORDS * sizeof(void*), PROT_READ | PROT_WRITE, flags, -1, 0);
  if (arena == MAP_FAILED) return perror("mmap"), 1;
  fill(static_cast<void**>(arena));
  puts("ready"), fflush(stdout);
  getchar();
}
