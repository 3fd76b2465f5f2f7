// Two pools, whose base pointers are also the addresses of their first slots.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <vector>

struct Slot {
  std::vector<int> numbers = std::vector<int>(100);
};
struct Pool {
  Slot* slots = static_cast<Slot*>(calloc(8, sizeof(Slot)));
  bool used[8] = {};
  Slot* make(int index) { return used[index] = true, new (slots + index) Slot; }
};
struct Packet {
  int count;
  int items[];
};

Pool g_first_is_free, g_first_is_lost;
Slot* g_kept[2];
Packet* g_packet;

[[gnu::noinline]] static void fill() {
  g_kept[0] = g_first_is_free.make(3), g_kept[1] = g_first_is_lost.make(3);
  g_first_is_lost.make(0);
  g_first_is_free.make(0)->~Slot();
  g_first_is_free.used[0] = false;
}

[[gnu::noinline]] static void wipe_stack() {
  volatile char stale[1 << 14];
  for (auto& byte : stale) byte = 0;
}

int main() {
  fill();
  g_packet = static_cast<Packet*>(calloc(3, sizeof(int)));
  g_packet->count = 2;
  FILE* truth = fopen("truth.json", "w");
  fputs("{\"lost\": 1}", truth);
  fclose(truth);
  wipe_stack();
  abort();
}
