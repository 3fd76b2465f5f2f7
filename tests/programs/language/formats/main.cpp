// Each format, in a field and in a summary.
#include "expect.hpp"
using namespace truth;

enum class Colour { Red, Green };
struct Point { int x; int y; };
struct Numbers { int value; int letter; Colour colour; double ratio; };
struct InSummary : Numbers {};
struct Passed { Point point; int* data; };
struct Strings { char const* narrow; char16_t const* wide; char32_t const* widest; char inline_text[8]; uint8_t bytes[4]; };
struct Pair { int a; int b; };
struct Base { virtual void anchor() {} int id = 1; };
struct Derived : Base { void anchor() override {} int more = 2; };
struct Objects { int* data; Pair pair; Pair* pointer; Base* base; };

int g_data[] = {26, 27, 28};
Numbers g_numbers{26, 'a', Colour::Green, 1500.0};
InSummary g_in_summary{g_numbers};
Passed g_passed{{26, 255}, g_data};
Strings g_strings{"Zo\u00eb!", u"\u70cf!", U"\U0001F426!", "inline", {'r', 'a', 'w', 0}};
Objects g_objects{g_data, {1, 2}, &g_objects.pair, new Derived};

int main() {
  shows("g_numbers", "*",
        {{"dec", "26"}, {"oct", "032"}, {"hex", "0x1a"}, {"upper_hex", "0x1A"}, {"bin", "0b11010"}, {"bare", "1a"},
         {"char", "*'a'"}, {"enum", "*Green"}, {"scientific", "1.5*e*3"}, {"general", "1500"}, {"hint", "26"}});
  shows("g_in_summary", "26 032 0x1a 0x1A 0b11010 1a");
  holds("g_passed", object({{"point", object({{"x", 26}, {"y", 255}})}, {"data", list({26, 27})}}));
  shows("g_passed", "{x = 0x1a, y = 0xff}");
  holds("g_strings", object({{"ansi", "Zo\u00eb!"}, {"utf8", "Zo\u00eb!"}, {"utf16", "\u70cf!"}, {"utf32", "\U0001F426!"},
                             {"counted", "Zo"}, {"array", "inl"}, {"bytes", "raw"}}));
  shows("g_strings", "\"Zo\" Zo \u70cf!");
  holds("g_objects", object({{"counted", list({26, 27})},
                             {"laid_out", "1 and 2"},
                             {"raw", object({{"a", 1}, {"b", 2}})},
                             {"no_address", "1 and 2"},
                             {"dynamic", object({{"id", 1}, {"more", 2}})},
                             {"static", object({{"id", 1}})}}));
  crash();
}
