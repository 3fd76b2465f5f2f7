// One type or more for each statement and prefix of the language.
#include "expect.hpp"
using namespace truth;

int g_numbers[] = {10, 11, 12, 13, 14, 15};

struct Span { int* data; int size; int room; };
struct Counted { int* data; int slots; };
struct Limited { int* data; int wanted; };
struct Lazy { int* pointer; };
struct Summarised { int state; };
struct Braces { int value; };
struct Fields { int a; int b; };
struct Quoted { int size; int text; };
struct KeepsMembers { int a; int b; };
struct Grouped { int* data; int count; int id; };
struct Maybe { bool present; Span value; };
struct MaybeWithFields { bool present; Span value; int reason; };
struct Mixed { int* data; int id; };
struct Pointer { Fields* target; };
struct Branching { int kind; int* data; };
struct Owner { int* data; int* end; };

Span g_span{g_numbers, 3, 6}, g_empty_span{nullptr, 0, 0};
Counted g_counted{g_numbers, 6};
Limited g_limited{g_numbers, 2};
Lazy g_lazy_null{nullptr}, g_lazy{g_numbers + 1};
Summarised g_states[] = {{0}, {1}, {7}};
Braces g_braces{4};
Fields g_fields{1, 2};
Quoted g_quoted{3, 4};
KeepsMembers g_keeps{5, 6};
Grouped g_grouped{g_numbers, 2, 9};
Maybe g_some{true, g_span}, g_none{false, {}};
MaybeWithFields g_refused{false, {}, 404};
Mixed g_mixed{g_numbers, 8};
Pointer g_pointer{&g_fields};
Branching g_branches[] = {{0, g_numbers}, {1, g_numbers}, {2, g_numbers}};
Owner g_owner{g_numbers, g_numbers + 2};

void values() {
  holds("g_span", list({10, 11, 12}));
  shows("g_span", "size=3 capacity=6", {{"[0]", "10"}, {"[1]", "11"}, {"[2]", "12"}});
  holds("g_empty_span", list({}));
  shows("g_empty_span", "size=0", {});
  holds("g_counted", list({10, 12, 14}));
  shows("g_counted", "size=3");
  holds("g_limited", list({10, 11}));
  holds("g_lazy_null", "nothing");
  holds("g_lazy", "11");
  holds("g_states", list({"idle", "busy", "state 7"}));
  shows("g_braces", "{4} }{");
  holds("g_fields", object({{"sum", 3}, {"a", 1}}));
  shows("g_fields", "{sum = 3, a = 1}", {{"sum", "3"}, {"a", "1"}});
  shows("g_quoted", "*", {{"[size]", "3"}, {"a <b> & \"c\"", "4"}});
  shows("g_keeps", "11 in all", {{"a", "5"}, {"b", "6"}});
  holds("g_grouped", object({{"id", 9}, {"items", list({10, 11})}, {"about", object({{"count", 2}})}}));
  shows("g_grouped", "*", {{"id", "9"}, {"items", "size=2"}, {"about", "2 of them"}});
  holds("g_some", list({10, 11, 12}));
  shows("g_some", "size=3 capacity=6", {{"[0]", "10"}, {"[1]", "11"}, {"[2]", "12"}});
  holds("g_none", nullptr);
  holds("g_refused", object({{"reason", 404}}));
  holds("g_mixed", list({10, 11, 15}));
  shows("g_mixed", "size=3", {{"id", "8"}, {"[0]", "10"}, {"[1]", "11"}, {"twice", "16"}, {"[2]", "15"}});
  holds("g_pointer", object({{"sum", 3}, {"a", 1}}));
  holds("g_branches", list({object({{"none", true}}), object({{"one", 10}}), object({{"two", 11}})}));
  holds("g_owner", list({10, 11}));
}

template <class Char>
struct Text { Char const* data; int length; };
struct Terminated { char const* data; };
struct Named { Text<char> name; };

Text<char> g_utf8{"Zo\u00eb and more", 4}, g_with_nul{"a\0b", 3}, g_no_text{nullptr, 0};
Text<char16_t> g_utf16{u"\u70cf\U0001F426!", 3};
Text<char32_t> g_utf32{U"\u70cf\U0001F426!", 2};
Terminated g_terminated{"up to the NUL\0not this"};
Named g_named{{"rook", 4}};

void texts() {
  holds("g_utf8", "Zo\u00eb");
  shows("g_utf8", "\"Zo\u00eb\"", {});
  holds("g_with_nul", std::string("a\0b", 3));
  holds("g_no_text", "");
  holds("g_utf16", "\u70cf\U0001F426");
  holds("g_utf32", "\u70cf\U0001F426");
  holds("g_terminated", "up to the NUL");
  holds("g_named", "rook");
}

struct Link { Link* next; int value; };
struct List { Link* head; };
struct Ring { Link end; };
struct Branch { Branch* left; Branch* right; int key; };
struct Tree { Branch* root; };
struct NilTree { Branch* root; Branch* nil; };
struct Keyed { Text<char>* keys; int* values; int count; };
struct Labelled { int* data; int rows; };
struct Matrix { int* data; int rows; int columns; };
struct Signed { int from; int to; };
struct Bits { uint32_t word; };
struct Wrapping { uint8_t start; };
struct Breaking { int* data; };
struct Buckets { Link** heads; int slots; int count; };

Link g_links[] = {{g_links + 1, 1}, {g_links + 2, 2}, {nullptr, 3}};
List g_list{g_links}, g_empty_list{nullptr};
extern Ring g_ring;
Link g_ring_links[] = {{g_ring_links + 1, 4}, {&g_ring.end, 5}};
Ring g_ring{{g_ring_links, 0}}, g_empty_ring{{&g_empty_ring.end, 0}};
Branch g_nodes[] = {{g_nodes + 1, g_nodes + 3, 3}, {nullptr, g_nodes + 2, 1}, {nullptr, nullptr, 2}, {nullptr, nullptr, 4}};
Tree g_tree{g_nodes}, g_empty_tree{nullptr};
Branch g_nil{&g_nil, &g_nil, -1};
Branch g_nil_nodes[] = {{g_nil_nodes + 1, &g_nil, 6}, {&g_nil, &g_nil, 5}};
NilTree g_nil_tree{g_nil_nodes, &g_nil};
Text<char> g_keys[] = {{"one", 3}, {"two", 3}};
Keyed g_keyed{g_keys, g_numbers, 2};
Labelled g_labelled{g_numbers, 2};
Matrix g_matrix{g_numbers, 2, 3};
Signed g_signed{-2, 1}, g_backwards{3, 1};
Bits g_bits{0x80000105};
Wrapping g_wrapping{254};
Breaking g_breaking{g_numbers};
Link* g_heads[] = {nullptr, g_links + 1, nullptr, g_links + 2};
Buckets g_buckets{g_heads, 4, 3};

void walks() {
  holds("g_list", list({1, 2, 3}));
  holds("g_empty_list", list({}));
  holds("g_ring", list({4, 5}));
  holds("g_empty_ring", list({}));
  holds("g_tree", list({1, 2, 3, 4}));
  holds("g_empty_tree", list({}));
  holds("g_nil_tree", list({5, 6}));
  holds("g_keyed", list({list({"one", 10}), list({"two", 11})}));
  shows("g_keyed", "size=2", {{"[\"one\"]", "10"}, {"[\"two\"]", "11"}});
  shows("g_labelled", "size=2", {{"row 0", "10"}, {"row 1", "11"}});
  holds("g_matrix", list({10, 13, 11, 14, 12, 15}));
  holds("g_signed", list({-2, -1, 0}));
  holds("g_backwards", list({}));
  holds("g_bits", list({0, 2, 8, 31}));
  holds("g_wrapping", list({254, 255, 0, 1}));
  holds("g_breaking", list({10, 11, 10, 11}));
  holds("g_buckets", list({2, 3, 3}));
}

struct Versioned { int new_name; };
struct FallsBack { int second; };
struct Viewed { int a; int b; };
struct ViewedWhole { int a; };
struct Views { Viewed parts; ViewedWhole whole; };
struct Measured { int width; int height; };
struct Caller { Measured box; };

Versioned g_versioned{2};
FallsBack g_falls_back{3};
Views g_views{{1, 2}, {3}};
Measured g_measured{3, 4};
Caller g_caller{{5, 6}};

void prefixes_and_functions() {
  holds("g_versioned", object({{"new", 2}, {"either", 2}}));
  holds("g_falls_back", "second 3");
  shows("g_views.parts", "full", {{"a", "1"}, {"b", "2"}});
  shows("g_views", "*", {{"brief", "short"}, {"tiny", "short"}, {"other", "full"}, {"whole", "default 3"}, {"whole_brief", "brief 3"}});
  holds("g_measured", object({{"area", 12}, {"scaled", 24}, {"last", 2}, {"kept", 3}, {"by_reference", true}}));
  holds("g_caller", object({{"area", 30}}));
}

struct SameSpan : Span {};
struct NamedSpan : Span { int id; };
struct Shape { virtual void draw() {} int id = 1; };
struct Circle : Shape { void draw() override {} int radius = 2; };
struct Padding { virtual void pad() {} int filler = 3; };
struct Square : Padding, Shape { void draw() override {} int side = 4; };
struct Handle { Shape* shape; };

SameSpan g_same_span{g_span};
NamedSpan g_named_span{g_span, 7};
Handle g_circle{new Circle}, g_square{new Square}, g_shape{new Shape};

void inheritance() {
  holds("g_same_span", list({10, 11, 12}));
  holds("g_named_span", object({{"id", 7}, {"$base", list({10, 11, 12})}}));
  shows("g_named_span", "*", {{"id", "7"}, {"[0]", "10"}, {"[1]", "11"}, {"[2]", "12"}});
  holds("g_shape", object({{"id", 1}}));
  holds("g_circle", object({{"id", 1}, {"radius", 2}}));
  holds("g_square", object({{"filler", 3}, {"id", 1}, {"side", 4}}));
}

int main() {
  values(), texts(), walks(), prefixes_and_functions(), inheritance();
  crash();
}
