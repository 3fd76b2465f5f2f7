#include <nlohmann/json.hpp>

#include "expect.hpp"
using namespace truth;

nlohmann::json g_null, g_number = 7, g_text = "rook", g_array = {1, 2, 3}, g_object = {{"a", {4, 5}}, {"b", {6}}};

int main() {
  shows("g_null", "null");
  shows("g_number", "7");
  shows("g_text", "\"rook\"");
  shows("g_array", "*", {{"[0]", "1"}, {"[1]", "2"}, {"[2]", "3"}});
  shows("g_object", "*", {{"[\"a\"]", "size=2*"}, {"[\"b\"]", "size=1*"}});
  holds("g_null", nullptr);
  crash();
}
