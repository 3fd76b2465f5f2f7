// What a PDB describes in its own way. Writes truth.json, then crashes below inlined calls.
#include <crt.h>

enum class Level : int8_t { Low = -100, High = 100 };
enum Wide : uint64_t { kHuge = 0xffff'ffff'ffff'fff0 };

struct Flags {
  uint8_t a : 3;
  int32_t b : 5;  // Microsoft's ABI starts a new unit where the type changes.
  int32_t c : 20;
  Level level;
};

struct Left {
  virtual int left() { return 1; }
  int32_t l = 11;
};
struct Right {
  virtual int right() { return 2; }
  int32_t r = 22;
};
struct Both : Left, Right {
  int right() override { return 3; }
  int32_t both = 33;
};

struct Root { int32_t root = 5; };
struct Branch : virtual Root { int32_t branch = 6; };

struct Later;
struct Earlier { Later* later; };
struct Later { int64_t value; };

template <class T, int N>
struct Grid {
  using Cell = T;
  struct Row { T cells[N]; };
  static constexpr int kWidth = N;
  Row rows[2];
};

namespace outer {
namespace {
struct Hidden {
  union { uint32_t bits; float number; };
};
}  // namespace
Hidden g_hidden;
}  // namespace outer

Flags g_flags;
Wide g_wide;
Both g_both;
Right* g_right;
Branch g_branch;
Later g_later;
Earlier g_earlier;
Grid<Grid<int16_t, 1>, 1> g_grid;
Grid<Grid<int16_t, 1>, 1>::Cell g_cell;
char g_text[8];
extern int32_t const g_constants[3] = {7, 8, 9};
extern int32_t const* const g_second = &g_constants[1];
thread_local int32_t t_own = 1;
volatile int32_t g_source = 40;
volatile int32_t g_sink;

struct Pair { int32_t first, second; };

[[gnu::noinline]] int counted() {
  static volatile int32_t calls = 0;
  return calls = calls + 1;
}

[[gnu::noinline]] void strike(int32_t* place) {
  *reinterpret_cast<volatile int32_t*>(0x10) = *place;  // in strike
}

[[gnu::always_inline]] inline void inner(int32_t* place) {
  strike(place);  // in inner
  g_sink = 1;
}

[[gnu::always_inline]] inline void middle(int32_t* place) {
  g_sink = 2;
  inner(place);  // in middle
}

[[gnu::noinline]] void holder(int32_t kept, double scale, size_t size) {
  auto* scratch = static_cast<int32_t*>(__builtin_alloca(size));
  Pair pair{g_source, g_source + 1};
  int32_t spent = g_source;
  g_sink = spent;
  *scratch = kept;
  {
    int32_t nested = g_source + 5;
    middle(scratch);  // in holder
    g_sink = nested;
  }
  g_sink = kept, g_sink = pair.first, g_sink = pair.second, g_sink = int32_t(scale * g_source);
}

int main(int, char**) {
  int32_t n = g_source;
  g_flags = {5, -9, -n, Level::Low}, g_wide = kHuge, g_right = &g_both, g_both.both = n;
  g_later = {int64_t(n) << 40}, g_earlier = {&g_later}, outer::g_hidden.number = 1;
  g_grid.rows[1].cells[0].rows[1].cells[0] = int16_t(-n), t_own = n + 7;
  memcpy(g_text, "rook", 5), counted(), counted();
  g_sink = *reinterpret_cast<volatile int32_t*>(&outer::g_hidden) + g_constants[n % 3];

  FILE* out = fopen("truth.json", "w");
  fprintf(out, R"({"g_flags": {"a": %d, "b": %d, "c": %d, "level": "Low"},)", g_flags.a, g_flags.b, g_flags.c);
  fprintf(out, R"("g_wide": "kHuge", "*g_right": {"l": %d, "r": %d, "both": %d},)", g_both.l, g_both.r, g_both.both);
  fprintf(out, R"("g_branch.root": %d, "g_earlier.later->value": %lld,)", g_branch.root, g_later.value);
  fprintf(out, R"("outer::g_hidden": {"bits": %u, "number": 1},)", outer::g_hidden.bits);
  fprintf(out, R"("g_grid.rows[1].cells[0].rows[1]": {"cells": [%d]}, "g_text": "%s",)", -n, g_text);
  fprintf(out, R"j("sizeof(Grid<Grid<short, 1>, 1>::Row)": %d,)j", int(sizeof g_grid.rows[0]));
  fprintf(out, R"("g_constants": [7, 8, 9], "t_own": %d, "counted::calls": 2,)", t_own);
  fprintf(out, R"("kept": %d, "scale": %g, "nested": %d,)", n + 2, n / 16.0, n + 5);
  fprintf(out, R"("pair": {"first": %d, "second": %d}})", n, n + 1);
  fclose(out);
  holder(n + 2, n / 16.0, size_t(n));  // in main
  return g_sink;
}
