#include <gsl/gsl>

#include "expect.hpp"
using namespace truth;

int g_numbers[] = {2, 7, 1, 8};
gsl::span<int> g_span{g_numbers + 1, 3};
gsl::not_null<int*> g_pointer{g_numbers + 1};

int main() {
  holds("g_span", each(g_span));
  shows("g_span", "{ extent = 3 }");
  holds("g_pointer", "value = " + std::to_string(*g_pointer));
  crash();
}
