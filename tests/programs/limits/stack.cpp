// Aborts `argv[1]` calls deep. The outermost of them has a local that owns a block.
#include <pthread.h>

#include <cstdlib>

struct Owned {
  long words[5];
};
long g_calls;

void descend(long left) {
  if (left == 1) __builtin_trap();
  descend(left - 1);
}

void* outermost(void*) {
  Owned* owner = new Owned{};
  descend(g_calls - 1);
  return owner;
}

int main(int, char** arguments) {
  g_calls = atol(arguments[1]);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 * g_calls + (1 << 18));
  pthread_t thread;
  pthread_create(&thread, &attributes, outermost, nullptr);
  pthread_join(thread, nullptr);
}
