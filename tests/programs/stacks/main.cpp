// Dies under inlined calls, a tail call and a signal handler, while two other threads wait.
//
//   stacks [fault | null | overflow | load LIBRARY]
#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#if defined(__clang__)
#define APART [[gnu::noinline]]
#else
#define APART [[gnu::noipa]]
#endif

struct Pair {
  long first, second;
};

volatile long g_sink;
int* volatile g_wild = reinterpret_cast<int*>(0x1230);
void (*volatile g_callback)();
thread_local int t_number = 1;
pthread_barrier_t g_started;

APART void use(long value) { g_sink = value; }
APART long fetch(long value) { return g_sink = value; }

namespace work {
[[gnu::always_inline]] inline void poke(int amount) {
  *g_wild = amount;  // The faulting line.
}

APART void innermost(int amount, double ratio) {
  poke(amount + 1);
  use(long(ratio));
}

APART void jumps(int amount) { innermost(amount * 2, 2.5); }

// `pair` lives in two registers that calls preserve. `spent` is dead, and its register used again.
APART void keeps(long spent) {
  Pair pair{fetch(spent + 1), fetch(spent + 2)};
  int constant = 99;
  jumps(constant);
  use(pair.first), use(pair.second);
}
}  // namespace work

APART void on_signal(int number) {
  volatile int caught = number;
  if (caught) abort();
}

APART void* wait_forever(void* number) {
  t_number = int(reinterpret_cast<long>(number));
  pthread_barrier_wait(&g_started);
  while (t_number) pause();
  return nullptr;
}

APART long recurse(long depth) {
  volatile long here = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + here;
}

int main(int argc, char** argv) {
  if (argc > 1 && !strcmp(argv[1], "null")) g_callback();
  if (argc > 1 && !strcmp(argv[1], "overflow")) {
    rlimit small{1 << 18, 1 << 18};
    setrlimit(RLIMIT_STACK, &small);
    use(recurse(0));
  }

  pthread_barrier_init(&g_started, nullptr, 3);
  pthread_t threads[2];
  for (long i = 0; i < 2; ++i) pthread_create(&threads[i], nullptr, wait_forever, reinterpret_cast<void*>(i + 2));
  pthread_barrier_wait(&g_started);

  if (argc > 2) reinterpret_cast<void (*)()>(dlsym(dlopen(argv[2], RTLD_NOW), "_ZN3app11use_libraryEv"))();

  // Under a debugger a fault stops the program before any handler, so this signal is another.
  struct sigaction action = {};
  action.sa_handler = on_signal;
#ifdef WITH_INFO
  action.sa_flags = SA_SIGINFO;  // On 32-bit x86 the kernel then builds another kind of frame.
#endif
  sigaction(SIGALRM, &action, nullptr);
  std::vector<int> numbers{3, 1, 2};
  std::sort(numbers.begin(), numbers.end(), [&](int a, int b) {
    if (argc > 1) work::keeps(fetch(40));
    raise(SIGALRM);
    return a < b;
  });
  return numbers[0];
}
