// Values for layouts that a test writes around a limit: `LIMIT + excess` is at it, or one past it.
#include <cstdlib>
#include <cstring>

struct Probe {
  long excess;
};
Probe g_at{0}, g_past{1};

// `g_dolls[n]` has `n` more inside it.
struct Doll {
  Doll* inner;
  long left;
};
Doll g_dolls[600];

struct Core {
  int member;
  int items[2];
  char text[4];
} g_core{7, {8, 9}, "end"};

struct Cell {
  char byte;
};
Cell g_cells[4096];

constexpr long kLetters = 1 << 24;
char* g_letters;

int main() {
  for (int i = 1; i < 600; ++i) g_dolls[i] = {g_dolls + i - 1, i};
  g_letters = (char*)memset(calloc(kLetters + 1, 1), 'a', kLetters);
  abort();
}
