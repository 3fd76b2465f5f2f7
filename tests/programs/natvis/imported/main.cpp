// One type or more for each element and attribute of Natvis.
#include "expect.hpp"
using namespace truth;

int g_numbers[] = {10, 11, 12, 13, 14, 15};

template <class T> struct Array { void* data; int count; };
template <class T> struct Slice { void* data; int count; };
struct Small { bool is_inline; int here[2]; int* there; int count; };
template <int Rows, int Columns, bool RowMajor> struct Matrix { int* data; };
template <int Rank> struct Tensor { int* data; int extents[Rank]; };
struct OneBased { int* data; int count; };
struct Ring { int* data; int first; int count; int i; };
struct Alternating { int* data; };
struct Link { Link* next; int value; };
struct List { Link* head; int count; int value; };
struct NamedList { Link* head; };
struct Branch { Branch* left; Branch* right; bool is_nil; int key; int value; };
struct Tree { Branch* root; int count; };
struct Table { Link** buckets; int slots; int size; };
struct Steps { int* data; int count; };

Array<int> g_array{g_numbers, 3};
Slice<int> g_slice{g_numbers + 4, 2};
Small g_small[] = {{true, {1, 2}, nullptr, 0}, {false, {}, g_numbers, 3}};
Matrix<2, 3, true> g_by_rows{g_numbers};
Matrix<2, 2, false> g_by_columns{g_numbers};
Tensor<3> g_tensor{g_numbers, {2, 1, 2}};
OneBased g_one_based{g_numbers, 2};
Ring g_ring{g_numbers, 5, 3, 6};
Alternating g_alternating{g_numbers};
Link g_links[] = {{g_links + 1, 1}, {g_links + 2, 2}, {nullptr, 3}};
List g_list{g_links, 2, -1};
NamedList g_named_list{g_links + 1};
extern Branch g_branches[];
Branch g_nil{g_branches, g_branches, true, 0, 0};
Branch g_branches[] = {{g_branches + 1, &g_nil, false, 2, 20}, {&g_nil, &g_nil, false, 1, 10}};
Tree g_tree{g_branches, 2};
Link* g_buckets[] = {nullptr, g_links + 1, nullptr, g_links + 2};
Table g_table{g_buckets, 4, 3};
Steps g_steps{g_numbers, 5}, g_no_steps{nullptr, 0};

void collections() {
  holds("g_array", list({10, 11, 12}));
  shows("g_array", "{ count=3 }", {{"[0]", "10"}, {"[1]", "11"}, {"[2]", "12"}});
  holds("g_slice", list({14, 15}));
  holds("g_small", list({list({1, 2}), list({10, 11, 12})}));
  shows("g_by_rows", "*", {{"[0,0]", "10"}, {"[0,1]", "11"}, {"[0,2]", "12"}, {"[1,0]", "13"}, {"[1,1]", "14"}, {"[1,2]", "15"}});
  shows("g_by_columns", "*", {{"[0,0]", "10"}, {"[1,0]", "11"}, {"[0,1]", "12"}, {"[1,1]", "13"}});
  shows("g_tensor", "*", {{"[0,0,0]", "10"}, {"[0,0,1]", "11"}, {"[1,0,0]", "12"}, {"[1,0,1]", "13"}});
  shows("g_one_based", "*", {{"[1]", "10"}, {"[2]", "11"}});
  holds("g_ring", list({15, 10, 11}));
  holds("g_alternating", list({10, -11, 12}));
  holds("g_list", list({1, 2}));
  shows("g_named_list", "*", {{"link 2", "20"}, {"link 3", "30"}});
  holds("g_tree", list({list({1, 10}), list({2, 20})}));
  holds("g_table", list({2, 3, 3}));
  holds("g_steps", list({10, 110, 12, 13}));
  holds("g_no_steps", list({}));
}

struct State { int code; };
struct Text { char const* data; int length; };
struct Point { int x; int y; };
struct Handle { Point* target; };
struct Sections { Point origin; int width; };
struct Versioned { int current; };
struct Ranked { int value; };
struct Viewed { int a; int b; };
struct Views { Viewed viewed; };
struct Sealed { int value; };
struct Unsealed : Sealed {};
struct Packed { unsigned char bits; };
struct Caller { Packed packed; };
struct Shape { int kind; };
struct Circle : Shape { int radius; };
struct Broken { int value; };

State g_states[] = {{0}, {255}};
Text g_text{"rookery", 4};
Point g_point{1, 2};
Handle g_handle{&g_point};
Sections g_sections{{3, 4}, 5};
Versioned g_versioned{6};
Ranked g_ranked{7};
Views g_views{{8, 9}};
Sealed g_sealed{1};
Unsealed g_unsealed{{2}};
Caller g_caller{{0x35}};
Circle g_circle{{1}, 12};
Shape g_shape{0};
Broken g_broken{13};
Shape& g_as_shape = g_circle;

void the_rest() {
  holds("g_states", list({"idle", "code 0xff }"}));
  holds("g_text", "rook");
  holds("g_handle", object({{"across", 1}, {"down", 2}}));
  shows("g_sections", "*", {{"across", "3"}, {"down", "4"}, {"extent", "5 wide"}});
  holds("g_versioned", object({{"current", 6}}));
  holds("g_ranked", "high 7");
  shows("g_views", "*", {{"full", "8 and 9"}, {"brief", "8"}, {"other", "9 alone"}});
  holds("g_sealed", "sealed");
  holds("g_unsealed", object({{"value", 2}}));
  holds("g_caller.packed", object({{"low", 5}, {"halved", 44}}));
  holds("g_caller", "low is 5");
  shows("g_as_shape", "circle 12");
  shows("g_shape", "a shape");
  holds("g_broken", "sound 13");
}

int main() {
  collections(), the_rest();
  crash();
}
