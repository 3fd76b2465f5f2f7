#include <imgui/imgui.h>
#include <imgui/imgui_internal.h>

#include "expect.hpp"
using namespace truth;

ImVector<int> g_numbers;
ImVector<ImVec2> g_points;
ImSpan<int> g_span;
ImVec4 g_colour{1, 0.5f, 0.25f, 0};
ImRect g_rect{1, 2, 4, 8};

int main() {
  for (int n : {3, 1, 4}) g_numbers.push_back(n);
  g_points.push_back({1.5f, -2});
  g_span.set(g_numbers.Data + 1, 2);
  holds("g_numbers", each(g_numbers));
  shows("g_numbers", "{Size=3 Capacity=" + std::to_string(g_numbers.capacity()) + "}");
  holds("g_points", list({"{x=1.5 y=-2}"}));
  holds("g_span", each(g_span));
  holds("g_colour", "{x=1 y=0.5 z=0.25 w=0}");
  shows("g_rect", "{Min=(1 2) Max=(4 8) Size=(3 6)}");
  crash();
}
