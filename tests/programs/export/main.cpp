// Values at the edges of what `export` can write.
#include <cstdlib>

struct Link { Link* next; int value; };
struct Tangle { Tangle* others[40]; };
struct Forward { Link* link; };
struct Tagged { int tag; int number; int* items; };
struct Pointers { int** items; int size; };
struct Counting { Link* head; };
struct Missing { int value; };
struct Wide { __int128 big; long double precise; };

Tangle g_tangle[40];
Link g_link{nullptr, 5};
Forward g_forward{&g_link}, g_no_forward{nullptr};
Tagged g_tagged{0, 7, nullptr};
int* g_wild[1001];
Pointers g_wild_1000{g_wild, 1000}, g_wild_1001{g_wild, 1001};
Link g_loop[100];
Counting g_late_cycle{g_loop};
Missing g_missing{3};
Wide g_wide{-(__int128(1) << 100), 0.5L};
// The C library has locals with these names in the frames of `abort`.
int signo = 41, ret = 42, hidden = 1;

int main() {
  for (Tangle& one : g_tangle)
    for (int i = 0; i < 40; ++i) one.others[i] = g_tangle + i;
  for (int i = 0; i < 100; ++i) g_loop[i] = {g_loop + (i < 99 ? i + 1 : 50), i};
  volatile int hidden = 2, tid = 43;
  abort();
}
