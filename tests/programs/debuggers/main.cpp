// What only GDB and LLDB have to get right: their own values, formatters and commands.
#include <cstdlib>
#include <string>
#include <vector>

struct Link { Link* next; int value; };
struct Inner { int* data; int size; };
struct Outer { Inner first; Inner second; };
struct Wrapper { std::vector<int> numbers; std::string name; };
struct Ring { int id; Ring* next; };
struct Web { Web* links[6]; };
struct Small { short low; short high; };
struct Handle { Small* held; };
struct Note { char const* text; };
struct Stale { int count_; };
typedef struct { int number; } Nameless;
struct Chain { Link* head; int size; };
struct Uncounted { Link* head; };
struct Sparse { int gap; };
struct Doll { Doll* inner; };

int g_numbers[] = {10, 11, 12};
Outer g_outer{{g_numbers, 3}, {g_numbers + 1, 1}};
Wrapper g_wrapper{{4, 5}, "rook"};
Ring g_ring[] = {{1, g_ring + 1}, {2, g_ring}};
Web g_web[40];
Small g_small{1, 2};
Handle g_handle{&g_small};
Note g_note{"Zo\u00eb \x1b[2J\xff"};
Stale g_stale[] = {{1}, {2}};
Nameless g_nameless{5};

// Each pair is just within a limit and just past it.
Link g_links[10'001];
Chain g_probed{g_links + 10'001 - 127, 200}, g_not_probed{g_links + 10'001 - 129, 200};
Uncounted g_counted{g_links + 1}, g_not_counted{g_links};
Sparse g_within_budget{4'190'000}, g_past_budget{4'200'000};
Doll g_dolls[103];

// Optimised, the argument is in a register and has no address.
extern "C" [[gnu::noinline]] int in_register(Small small) {
  asm volatile("" : : : "memory");
  return small.low * small.high;
}

int main(int count, char**) {
  for (int i = 0; i < 40; ++i)
    for (int k = 0; k < 6; ++k) g_web[i].links[k] = g_web + (i * 7 + k * 3 + 1) % 40;
  for (int i = 0; i < 10'000; ++i) g_links[i] = {g_links + i + 1, i};
  for (int i = 0; i < 102; ++i) g_dolls[i].inner = g_dolls + i + 1;
  g_small.low = short(in_register({short(count + 6), short(count + 8)}) / 63);
  abort();
}
