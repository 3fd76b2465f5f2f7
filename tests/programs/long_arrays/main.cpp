// Arrays over several pages, which the debuggers' scripts list a page at a time where they can.
#include <sys/mman.h>

#include "expect.hpp"

using namespace truth;

constexpr int N = 3000;

#pragma pack(push, 1)
struct Cell { char before; int number; };  // Some numbers lie across two pages.
#pragma pack(pop)

struct Plain { int* data; int count; };
struct Bytes : Plain {};
struct Backwards : Plain {};
struct Wrapping : Plain {};
struct Narrowed : Plain {};
struct Twice : Plain {};
struct Overlong : Plain {};
struct Cells { Cell* data; int count; };

int g_numbers[N];
Cell g_storage[N];
Plain g_plain{g_numbers, N}, g_holed;
Bytes g_bytes{g_plain};
Backwards g_backwards{g_plain};
Wrapping g_wrapping{g_plain};
Narrowed g_narrowed{g_plain};
Twice g_twice{g_plain};
Overlong g_overlong{g_plain};
Cells g_cells{g_storage, N};

// Each `g_span_of_X` has to print as the debugger prints `g_X`.
constexpr int FEW = 600;
template <class T> struct Span { T* data; int count; };
enum Colour { Red, Green, Blue };
struct Point { int x; float y; short z[2]; };
struct Holder { int id; Plain held; };
#define ARRAY(T, name) T g_##name[FEW]; Span<T> g_span_of_##name{g_##name, FEW};
ARRAY(Colour, colours)
ARRAY(Point, points)
ARRAY(Point*, pointers)
ARRAY(char const*, words)
ARRAY(Holder, holders)

template <class At>
Json listed(int count, At at) {
  Json items = list({});
  for (int i = 0; i < count; ++i) items.add(at(i));
  return items;
}

int main() {
  for (int i = 0; i < N; ++i) g_storage[i].number = g_numbers[i] = i * 7919 - 1'000'000;
  for (int i = 0; i < FEW; ++i) {
    g_colours[i] = Colour(i % 3);
    g_points[i] = {i, i * 0.5f, {short(-i), 1}};
    g_pointers[i] = i % 5 ? g_points + i : nullptr;
    g_words[i] = &"rookscope"[i % 9];
    g_holders[i] = {i, {g_numbers + i, 2}};
  }
  for (auto name : {"g_plain", "g_bytes", "g_cells"}) holds(name, each(g_numbers));
  holds("g_backwards", listed(N, [](int i) { return g_numbers[N - 1 - i]; }));
  holds("g_wrapping", listed(N, [](int i) { return g_numbers[(i + 100) % N]; }));
  holds("g_narrowed", listed(N, [](int i) { return g_numbers[i & 255]; }));
  holds("g_twice", listed(2 * N - 5, [](int i) { return g_numbers[i < N ? i : i - N + 5]; }));
  holds("g_overlong", listed(N - 10, [](int i) { return g_numbers[i]; }).add(failure("more items")));

  int* pages = (int*)mmap(nullptr, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(pages, g_numbers, sizeof g_numbers);
  g_holed = {pages, N};
  holds("g_holed", listed(N, [&](int i) { return i / 1024 == 1 ? failure("unreadable") : Json(pages[i]); }));
  write_file("truth.json", g_truth.text);
  munmap(pages + 1024, 4096);
  abort();
}
