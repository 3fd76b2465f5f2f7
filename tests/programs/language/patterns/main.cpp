// Which layout a type gets, and what the pattern captures.
#include "expect.hpp"
using namespace truth;

template <class A, class B> struct Two { A a; B b; };
template <class... Types> struct Pack { int unused; };
template <class T, int N> struct Sized { T unused; };
enum class Side { Left, Right };
template <short S, unsigned long U, bool B, char C, Side E> struct Values { int unused; };
template <class T> struct Outer {
  struct iterator { T* at; };
  template <class U> struct Inner { T t; U u; };
};
template <class T> struct OneName { T value; };
template <class T> struct OtherName { T value; };
template <class T> struct Spelled { T value; };

int g_seven = 7;
Two<int, char> g_two{};
Two<Two<int, short>, Pack<char, char, char>> g_nested_commas{};
Two<int, int> g_two_ints{};
Two<double, int> g_second_int{};
Pack<> g_no_arguments{1};
Pack<short> g_one_argument{};
Pack<char, Two<int, int>, double> g_three_arguments{};
Sized<short, 12> g_sized{};
Sized<char, -3> g_negative{};
Values<-1, 8, true, 'x', Side::Right> g_values{};
Values<-2, 9, false, 'y', Side::Left> g_other_values{};
Outer<int>::iterator g_iterator{&g_seven};
Outer<short>::Inner<double> g_inner{1, 2};
OneName<int> g_one_name{1};
OtherName<int> g_other_name{2};
Spelled<unsigned long> g_unsigned_long{};
Spelled<long long> g_long_long{};
Spelled<char const*> g_const_pointer{};
Spelled<int[3]> g_array_argument{};
Spelled<int (*)(int, char)> g_function_argument{};

void captures() {
  holds("g_two", "sizes 4 1");
  holds("g_nested_commas", "sizes 8 4");
  holds("g_two_ints", "both int");
  holds("g_second_int", "second int, first 8");
  holds("g_no_arguments", object({{"unused", 1}}));
  holds("g_one_argument", "first 2");
  holds("g_three_arguments", "second 8, third 8");
  holds("g_sized", "12 of 2");
  holds("g_negative", "-3 of 1");
  holds("g_values", "spelled out");
  holds("g_other_values", "-2 9 0 121 0");
  holds("g_iterator", "at 7");
  holds("g_inner", "inner 2 8");
  holds("g_one_name", "either 1");
  holds("g_other_name", "either 2");
  holds("g_unsigned_long", "unsigned long");
  holds("g_long_long", "long long");
  holds("g_const_pointer", "text pointer");
  holds("g_array_argument", "other 12");
  holds("g_function_argument", "other " + std::to_string(sizeof(void*)));
}

namespace lib {
inline namespace v2 {
template <class T> struct Box { T value; };
}
namespace {
struct Hidden { int value; };
}
}  // namespace lib
using Alias = lib::Box<int>;
using AliasOfAlias = Alias const;
struct Subclass : lib::Box<int> {};
struct Grandchild : Subclass {};

lib::Box<int> g_box{1};
Alias g_typedef{2};
extern AliasOfAlias g_const;
// LLDB cannot read the read-only pages that a core leaves out.
[[gnu::section(".data.constant")]] AliasOfAlias g_const{3};
lib::Box<int> volatile g_volatile{4};
lib::Box<int>& g_reference = g_box;
lib::Box<int>* g_pointer = &g_box;
Subclass g_subclass{{5}};
Grandchild g_grandchild{{{6}}};
lib::Box<lib::Box<short>> g_box_of_box{{7}};
[[gnu::used]] lib::Hidden g_hidden{8};

void disguises() {
  holds("g_box", "box 1");
  holds("g_typedef", "box 2");
  holds("g_const", "box 3");
  holds("g_volatile", "box 4");
  holds("g_reference", "box 1");
  holds("*g_pointer", "box 1");
  holds("g_subclass", "box 5");
  holds("g_grandchild", "box 6");
  holds("g_box_of_box", "box in a box 7");
  holds("g_hidden", "hidden 8");
}

struct Exact { int value; };
struct NotExact : Exact {};
struct Ranked { int value; };
struct Ordered { int value; };
template <class T> struct Specific { int value; };
struct Parent { int value; };
struct Unbound : Parent {};

Exact g_exact{1};
NotExact g_not_exact{{2}};
Ranked g_ranked{};
Ordered g_ordered{};
Specific<int> g_specific{};
Specific<char> g_specific_unbound{};
Unbound g_unbound{{3}};

void choices() {
  holds("g_exact", "exact");
  holds("g_not_exact", object({{"value", 2}}));
  holds("g_ranked", "medium_high");
  holds("g_ordered", "first");
  holds("g_specific", "specific");
  holds("g_specific_unbound", "general");
  holds("g_unbound", "parent 3");
}

// g++ records no template argument for these, so it has to come from the type's name.
template <class> struct Nameless { void* data; };
template <class...> struct Variadic;
template <class T, class U> struct Variadic<T, U> { void* data; };
struct Point { int x; int y; };

Point g_point{1, 2};
Nameless<Point> g_nameless{&g_point};
Nameless<Two<int, int>> g_nameless_template{&g_point};
Nameless<int*> g_nameless_pointer{&g_iterator};
Variadic<char, Point> g_variadic{&g_point};

void missing_arguments() {
  holds("g_nameless", object({{"x", 1}, {"y", 2}}));
  holds("g_nameless_template", "both int");
  holds("g_nameless_pointer", "points at 7");
  holds("g_variadic", object({{"x", 1}, {"y", 2}}));
}

int main() {
  captures(), disguises(), choices(), missing_arguments();
  crash();
}
