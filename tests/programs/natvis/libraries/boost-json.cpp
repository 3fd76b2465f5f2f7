#include <boost/json.hpp>

#include "expect.hpp"
using namespace truth;
namespace json = boost::json;

json::value g_number = 7, g_short = "rook", g_long = "a string that is too long to be inline";
json::value g_nested = json::parse("[[1, 2], [3]]");
json::array g_array = {true, -2, "three"};
json::object g_object = {{"a", 1}, {"b", "two"}};

int main() {
  shows("g_number", "7");
  shows("g_short", "\"rook\"");
  shows("g_long", Json(g_long.as_string().c_str()).text);
  shows("g_nested", "array [2]");
  shows("g_array", "array [3]", {{"[0]", "true"}, {"[1]", "-2"}, {"[2]", "\"three\""}, {"[capacity]", "3"}, {"[storage]", "*"}});
  shows("g_object", "object [2]", {{"[0]", "{ \"a\", 1 }"}, {"[1]", "{ \"b\", \"two\" }"}, {"[capacity]", "2"}, {"[storage]", "*"}});
  crash();
}
