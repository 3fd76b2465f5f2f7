// Keeps a value in each sort of memory, and writes truth.json. Then, by its first argument:
//
//   (none)  crashes on a second thread
//   wait    prints "ready", and answers each line of standard input with its counters
//   busy    the same, while threads start, end, and keep two counters in step
//   holes   the same as wait, with 70,000 alternating readable and unreadable pages
//   orphan  the same as wait, after the main thread has exited
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#ifndef VERSION
#define VERSION 1
#endif

struct Node {
  int64_t value;
  char const* name;
};

int32_t g_changed = 1;
extern int32_t const g_constant[3] = {VERSION, 20, 30};
Node g_initial{-5, "initial"};
Node const* g_pointer = &g_initial;
char g_untouched[1 << 20];
Node* g_heap;
Node const* g_mapped;
int32_t* g_large;
int32_t* g_secret;
char* g_holes;
volatile uint64_t g_counters[2];
volatile sig_atomic_t g_signals;

constexpr size_t kLarge = 1 << 20, kPage = 4096, kHoles = 35'000;

static void* map(size_t size) { return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static void start(void* (*work)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, nullptr, work, nullptr) == 0) pthread_detach(thread);
}

[[gnu::noinline]] void* strike(void*) {
  volatile int32_t local = g_changed + 1;
  *reinterpret_cast<volatile int32_t*>(0x10) = local;
  return nullptr;
}

void* count(void*) {
  for (;; usleep(50)) g_counters[0] = g_counters[0] + 1, g_counters[1] = g_counters[1] + 1;
}

void* spawn(void*) {
  for (;; usleep(200)) start([](void*) -> void* { return nullptr; });
}

void* answer(void*) {
  pthread_setname_np(pthread_self(), "answerer");
  puts("ready"), fflush(stdout);
  for (char line[80]; fgets(line, sizeof line, stdin); fflush(stdout))
    printf("%d %llu\n", int(g_signals), (unsigned long long)g_counters[0]);
  _exit(0);
}

int main(int argc, char** argv) {
  char const* mode = argc > 1 ? argv[1] : "";
  int32_t id = getpid();
  g_changed = id, g_heap = new Node{int64_t(id) << 32, "heap"};
  g_large = static_cast<int32_t*>(map(kLarge * 4));
  for (size_t i = 0; i < kLarge; ++i) g_large[i] = id + int32_t(i);
  g_secret = static_cast<int32_t*>(map(kPage)), *g_secret = id;
  madvise(g_secret, kPage, MADV_DONTDUMP);

  Node stored{id + 1, nullptr};
  int file = open("data.bin", O_RDWR | O_CREAT | O_TRUNC, 0644);
  if (write(file, &stored, sizeof stored) != sizeof stored || ftruncate(file, 3 * kPage)) return 1;
  g_mapped = static_cast<Node const*>(mmap(nullptr, 3 * kPage, PROT_READ, MAP_PRIVATE, file, 0));

  FILE* out = fopen("truth.json", "w");
  fprintf(out, R"({"g_changed": %d, "g_constant": [%d, 20, 30], "g_mapped->value": %d,)", id, g_constant[0], id + 1);
  fprintf(out, R"("*g_heap": {"value": %lld, "name": "heap"},)", (long long)g_heap->value);
  fprintf(out, R"("g_large[%zu]": %d, "*g_pointer": {"value": -5, "name": "initial"}})", kLarge - 1, g_large[kLarge - 1]);
  fclose(out);

  struct sigaction counting = {};
  counting.sa_handler = [](int) { __atomic_add_fetch(&g_signals, 1, __ATOMIC_RELAXED); };
  counting.sa_flags = SA_RESTART;
  sigaction(SIGRTMIN, &counting, nullptr);
  if (!*mode) start(strike), pause();
  if (!strcmp(mode, "busy")) start(count), start(spawn);
  if (!strcmp(mode, "orphan")) start(answer), pthread_exit(nullptr);
  if (!strcmp(mode, "holes")) {
    constexpr int kGuardInstall = 102;  // Since Linux 6.13. These pages do not count as mappings.
    g_holes = static_cast<char*>(map(2 * kHoles * kPage));
    for (size_t i = 0; i < kHoles; ++i) {
      if (madvise(g_holes + 2 * i * kPage, kPage, kGuardInstall)) return puts("unsupported"), 1;
      if (i % 64 == 0 || i == kHoles - 1) g_holes[(2 * i + 1) * kPage] = 'x';
    }
  }
  answer(nullptr);
}
