// Uses types that only library.cpp describes.
#include "expect.hpp"
#include "shared.hpp"
using namespace truth;

int g_data[] = {1, 2, 3};
Numbers g_numbers;
Handle g_handle{make_detail(7)};
Erased g_erased{make_detail(8)};

int main() {
  g_numbers.data = g_data, g_numbers.count = 3;
  holds("g_numbers", each(g_data));
  holds("g_handle", object({{"secret", 7}}));
  holds("g_erased", object({{"secret", 8}}));
  crash();
}
