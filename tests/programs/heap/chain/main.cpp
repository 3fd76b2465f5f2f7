// A list of as many blocks as the argument says, and a cycle of three that nothing reaches.
#include "expect.hpp"

struct Link { Link* next; char padding[16]; };
Link* g_head;

[[gnu::noinline]] void lose_a_cycle() {
  Link* volatile first = new Link{};
  first->next = new Link{new Link{first, {}}, {}};
  first = nullptr;
}

[[gnu::noinline]] void wipe_stack() {
  volatile char stale[1 << 16];
  for (auto& byte : stale) byte = 0;
}

int main(int, char** argv) {
  lose_a_cycle();
  for (int i = atoi(argv[1]); i > 0; --i) g_head = new Link{g_head, {}};
  wipe_stack();
  truth::crash();
}
