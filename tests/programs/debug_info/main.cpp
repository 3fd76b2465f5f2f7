// One of everything that debug info describes in more than one way.
#include <cstdio>
#include <cstdlib>

#include "shared.hpp"

#define KEEP [[gnu::used]]

namespace {
struct Private : app::Shape {
  int mine = 11;
  ~Private() override { mine = 0; }
};
KEEP int hidden = 12;
}  // namespace

namespace app {
KEEP Ring<unsigned long, 2, Red> ring{{{5}, {6}}};
KEEP Bits bits{5, -100, 0xabcdef0123, {0x0202}};
KEEP Mode mode = Mode::Busy;
KEEP Color color = Red;
}  // namespace app

KEEP static short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
KEEP thread_local long own_local = 13;
KEEP app::Opaque* opaque;
KEEP app::Shape *diamond, *tinted, *mine, *theirs;

[[gnu::noinline]] int count() {
  static volatile int calls = 30;
  return calls = calls + 1;
}

[[gnu::noinline]] void fail(int code) {
  volatile int doubled = code * 2;
  if (doubled) abort();  // The line that fails.
}

int main(int argc, char**) {
  opaque = app::make_opaque();
  diamond = new app::Diamond, tinted = new app::Tinted<const long, app::Red>;
  mine = new Private, theirs = app::make_other_private();
  app::use_library();
  app::library_counter += 100, own_local += argc, app::ring.instances += argc;

  FILE* truth = fopen("truth.json", "w");
  fprintf(truth, R"json({
    "app::ring": {"slots": [{"value": 5}, {"value": 6}]},
    "app::Bits::count": 4, "app::ring.instances": %d,
    "app::bits.low": 5, "app::bits.negative": -100, "app::bits.wide": %llu, "app::bits.word": 514,
    "app::mode": "Busy", "app::color": "Red", "app::Green + 0": 200,
    "hidden": 12, "grid": [[1, 2, 3], [4, 5, 6]], "count::calls": %d,
    "own_local": %ld, "app::library_local": %d, "app::library_counter": %d,
    "*opaque": {"secret": 77, "ring": {"slots": [{"value": 8}, {"value": 9}]}},
    "*diamond": {"letters": 2, "id": 1, "left": 3, "right": 4, "own": 5},
    "*tinted": {"id": 1, "shade": 6},
    "*mine": {"id": 1, "mine": 11}, "*theirs": {"id": 1, "theirs": 2.5},
    "sizeof(app::Ring<short, 2, 200>::Slot)": %zu, "doubled": %d
  })json",
          app::ring.instances, (unsigned long long)app::bits.wide, count(), own_local,
          app::library_local, app::library_counter, sizeof(app::Ring<short, 2>::Slot), argc * 14);
  fclose(truth);
  fail(argc * 7);
  return 1;
}
