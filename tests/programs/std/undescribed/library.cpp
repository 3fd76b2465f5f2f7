#include <any>
#include <functional>

extern std::function<int()> g_small, g_large;
extern std::any g_any;

struct Large {
  long padding[9];
  int* numbers;
};

void fill() {
  g_small = [numbers = new int[100]] { return *numbers; };
  g_large = [large = Large{{}, new int[100]}] { return *large.numbers; };
  g_any = Large{{}, new int[100]};
}
