// Values without a layout, and the rows of the JSON table that only `export` has to follow.
#include <limits>

#include "expect.hpp"
using namespace truth;

enum class Colour : uint8_t { Red, Green };
enum Signed : int { kBelow = -2 };
struct Base { virtual void anchor(); int id = 1; int shared = 2; };
void Base::anchor() {}  // Out of line, or Clang describes the class nowhere.
struct Derived : Base { void anchor() override {} int shared = 3; };
struct Top { int top = 1; };
struct Left : virtual Top { int left = 2; };
struct Right : virtual Top { int right = 3; };
struct Diamond : Left, Right {};
union Overlay { uint32_t whole; uint16_t halves[2]; };
struct Packed { unsigned low : 3; int high : 5; bool flag : 1; union { int anonymous; }; static int not_a_member; };
struct Empty {};
struct Text { char const* data; int length; };
struct Labelled { int value; };
struct Box { Box* other; };

bool g_bool = true;
int64_t g_least = INT64_MIN;
uint64_t g_most = UINT64_MAX;
uint8_t g_bytes[] = {0, 65, 255};
int8_t g_signed_byte = -5;
float g_float = 0.1f;
double g_double = 0.1 + 0.2;
double g_special[] = {NAN, INFINITY, -INFINITY, 5e-324, 1e300};
Colour g_colours[] = {Colour::Green, Colour(7)};
Signed g_signed = kBelow;
Derived g_derived;
Base& g_as_base = g_derived;
Diamond g_diamond;
Overlay g_overlay{0x00020001};
Packed g_packed{5, -3, true, {9}};
Empty g_empty;
int g_grid[2][2] = {{1, 2}, {3, 4}};
int* g_pointers[] = {g_grid[1], nullptr};
char g_characters[8] = "abc";
char g_unterminated[3] = {'x', 'y', 'z'};
char const* g_c_strings[] = {"tab\t\"quote\"\\", nullptr};
Text g_invalid_text{"a\xff" "b", 3};
Labelled g_labelled{4};
Box g_box{&g_box};

int main() {
  holds("g_bool", g_bool);
  holds("g_least", g_least);
  holds("g_most", g_most);
  holds("g_bytes", each(g_bytes));
  holds("g_signed_byte", g_signed_byte);
  holds("g_float", g_float);
  holds("g_double", g_double);
  holds("g_special", each(g_special));
  holds("g_colours", list({"Green", 7}));
  holds("g_signed", "kBelow");
  Json derived = object({{"id", 1}, {"Base::shared", 2}, {"shared", 3}});
  holds("g_derived", derived);
  holds("g_as_base", derived);
  holds("g_diamond", object({{"top", 1}, {"left", 2}, {"right", 3}}));
  holds("g_overlay", object({{"whole", g_overlay.whole}, {"halves", each(g_overlay.halves)}}));
  holds("g_packed", object({{"low", 5}, {"high", -3}, {"flag", true}, {"anonymous", 9}}));
  holds("g_empty", object({}));
  holds("g_grid", list({each(g_grid[0]), each(g_grid[1])}));
  holds("g_pointers", list({address(g_grid[1]), nullptr}));
  holds("g_characters", "abc");
  holds("g_unterminated", "xyz");
  holds("g_c_strings", list({g_c_strings[0], nullptr}));
  holds("g_invalid_text", "a\ufffd" "b");
  holds("g_labelled", list({list({"row 1", 4})}));
  holds("g_box", object({{"other", failure()}}));
  crash();
}
