// The C++ standard library's types. The truth comes from their own iterators and accessors.
#include <array>
#include <atomic>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <stack>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>
#if __cplusplus > 201703L && __has_include(<span>)
#include <span>
#define HAS_SPAN
#endif

#include "expect.hpp"
using namespace truth;

// Says that a global holds what iterating over it gives.
#define HOLDS(name) holds(#name, json(name))

struct alignas(32) Aligned { int value; };
struct Empty {};
struct Shape { virtual ~Shape() = default; int id = 1; };
struct Circle : Shape { int radius = 2; };

// An allocator and a comparison with state move a container's other members.
template <class T>
struct Stateful {
  using value_type = T;
  Stateful() = default;
  template <class U> Stateful(Stateful<U> const&) {}
  T* allocate(size_t n) { return std::allocator<T>().allocate(n); }
  void deallocate(T* p, size_t n) { std::allocator<T>().deallocate(p, n); }
  bool operator==(Stateful const&) const { return true; }
  bool operator!=(Stateful const&) const { return false; }
  int64_t state = -1;
};
struct Descending {
  bool operator()(int a, int b) const { return a > b; }
  int state = -1;
};
struct Deleter {
  void operator()(int* p) const { delete p; }
  int64_t state = -1;
};

Json json(Aligned const& a) { return object({{"value", a.value}}); }
Json json(std::string const& text) { return text; }
template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
Json json(T number) { return number; }
template <class Range, class = typename Range::const_iterator>
Json json(Range const& range);
template <class K, class V>
Json json(std::pair<K const, V> const& entry) { return list({json(entry.first), json(entry.second)}); }
template <class Range, class>
Json json(Range const& range) {
  Json array = list({});
  for (typename Range::value_type const& item : range) array.add(json(item));
  return array;
}

std::string const kLong = "a string too long to be kept inline";

std::string g_empty_string, g_short = "rook", g_long = kLong, g_with_nul("a\0b", 3);
std::string g_lengths[] = {std::string(10, 'a'), std::string(15, 'b'), std::string(16, 'c'), std::string(22, 'd'), std::string(23, 'e')};
std::wstring g_wide = L"\u70cf", g_long_wide = L"a wide string on the heap";
std::u16string g_utf16 = u"\U0001F426";
std::u32string g_utf32 = U"\U0001F426 and a few more";
std::string_view g_view = std::string_view("not all of this").substr(4, 3), g_empty_view;

void strings() {
  HOLDS(g_empty_string), HOLDS(g_short), HOLDS(g_long), HOLDS(g_with_nul);
  holds("g_lengths", each(g_lengths));
  holds("g_wide", "\u70cf"), holds("g_long_wide", "a wide string on the heap");
  holds("g_utf16", "\U0001F426"), holds("g_utf32", "\U0001F426 and a few more");
  holds("g_view", std::string(g_view)), holds("g_empty_view", "");
  shows("g_short", "\"rook\"", {});
}

std::vector<int> g_vector{1, 2, 3}, g_empty_vector;
std::vector<std::string> g_strings{"a", kLong};
std::vector<std::vector<double>> g_nested{{0.5}, {}, {1.5, 2.5}};
std::vector<short, Stateful<short>> g_stateful_vector{4, 5};
std::vector<bool> g_bits, g_no_bits;
std::array<int, 3> g_array{7, 8, 9};
std::array<std::string, 2> g_string_array{"b", kLong};
std::array<int, 0> g_empty_array;
std::deque<int> g_deque, g_empty_deque;
std::deque<std::string> g_string_deque{"c", kLong};
std::deque<std::array<int64_t, 70>> g_large_deque(20);
std::list<int> g_list{1, 2, 3}, g_empty_list;
std::list<Aligned> g_aligned_list{{1}, {2}};
std::list<std::string, Stateful<std::string>> g_string_list{"d", kLong};
std::forward_list<char16_t> g_empty_forward_list;
std::forward_list<double> g_forward_list{0.5, 1.5};
std::forward_list<Aligned> g_aligned_forward_list{{1}, {2}};
std::stack<int> g_stack;
std::queue<int, std::list<int>> g_queue;
std::priority_queue<int> g_priority_queue;

void sequences() {
  g_vector.reserve(10);
  for (int i = 0; i < 131; ++i) g_bits.push_back(i % 3 == 0);
  // The items start inside one block and end in a later one, for either library's block size.
  for (int i = 0; i < 1500; ++i) g_deque.push_back(i);
  for (int i = 0; i < 900; ++i) g_deque.pop_front();
  g_string_deque.push_front("front");
  for (size_t i = 0; i < g_large_deque.size(); ++i) g_large_deque[i].fill(i);
  for (int i : {1, 3, 2}) g_stack.push(i), g_queue.push(i), g_priority_queue.push(i);
  HOLDS(g_vector), HOLDS(g_empty_vector), HOLDS(g_strings), HOLDS(g_nested), HOLDS(g_stateful_vector);
  shows("g_vector", "size=3 capacity=" + std::to_string(g_vector.capacity()));
  HOLDS(g_bits), HOLDS(g_no_bits), HOLDS(g_array), HOLDS(g_string_array), HOLDS(g_empty_array);
  HOLDS(g_deque), HOLDS(g_empty_deque), HOLDS(g_string_deque), HOLDS(g_large_deque);
  HOLDS(g_list), HOLDS(g_empty_list), HOLDS(g_aligned_list), HOLDS(g_string_list);
  HOLDS(g_forward_list), HOLDS(g_empty_forward_list), HOLDS(g_aligned_forward_list);
  holds("g_stack", list({1, 3, 2})), holds("g_queue", list({1, 3, 2})), holds("g_priority_queue", list({3, 1, 2}));
}

#ifdef HAS_SPAN
std::span<int> g_span{g_array.data() + 1, 2}, g_empty_span;
std::span<int const, 3> g_fixed_span{g_array};

void spans() { holds("g_span", each(g_span)), holds("g_empty_span", list({})), holds("g_fixed_span", each(g_fixed_span)); }
#else
void spans() {}
#endif

std::map<int, std::string> g_map{{2, "two"}, {1, kLong}}, g_empty_map;
std::map<std::string, std::vector<int>> g_map_of_vectors{{"odd", {1, 3}}, {kLong, {}}};
std::map<int16_t, double> g_padded_map{{1, 0.5}, {2, 1.5}};
std::map<int16_t, int16_t> g_small_map{{1, 2}, {3, 4}};
std::map<int, Aligned, Descending> g_aligned_map{{1, {10}}, {2, {20}}};
std::multimap<int, int> g_multimap{{1, 1}, {1, 2}, {0, 3}};
std::set<int> g_set;
std::set<std::string> g_string_set{"x", kLong};
std::multiset<int64_t> g_multiset{5, 5, 4};
std::unordered_map<int, int> g_hash_map, g_empty_hash_map;
std::unordered_map<std::string, double> g_string_hash_map{{"half", 0.5}, {kLong, 2}};
std::unordered_map<int16_t, Aligned> g_aligned_hash_map{{1, {10}}, {2, {20}}};
std::unordered_multimap<int, int> g_hash_multimap{{1, 1}, {1, 2}};
std::unordered_set<int64_t> g_hash_set{3, 1, 2};
std::unordered_multiset<std::string> g_hash_multiset{"a", "a", kLong};

void associative() {
  for (int i = 0; i < 100; ++i) g_set.insert(i * 37 % 101), g_hash_map[i * 3] = -i;
  g_set.erase(37), g_hash_map.erase(30);
  g_hash_set.max_load_factor(8);
  for (int i = 10; i < 40; ++i) g_hash_set.insert(i);
  HOLDS(g_map), HOLDS(g_empty_map), HOLDS(g_map_of_vectors), HOLDS(g_padded_map), HOLDS(g_small_map);
  HOLDS(g_aligned_map), HOLDS(g_multimap), HOLDS(g_set), HOLDS(g_string_set), HOLDS(g_multiset);
  HOLDS(g_hash_map), HOLDS(g_empty_hash_map), HOLDS(g_string_hash_map), HOLDS(g_aligned_hash_map);
  HOLDS(g_hash_multimap), HOLDS(g_hash_set), HOLDS(g_hash_multiset);
}

std::unique_ptr<int> g_unique(new int(5)), g_null_unique;
std::unique_ptr<Shape> g_unique_shape(new Circle);
std::unique_ptr<int, Deleter> g_unique_with_deleter(new int(6));
std::unique_ptr<int[]> g_unique_array(new int[3]{1, 2, 3});
std::shared_ptr<std::string> g_shared = std::make_shared<std::string>(kLong), g_second_owner = g_shared, g_null_shared;
std::shared_ptr<Shape> g_shared_shape(new Circle);
std::shared_ptr<void> g_shared_void = std::make_shared<int>(1);
std::weak_ptr<std::string> g_weak = g_shared, g_expired = std::make_shared<std::string>(kLong), g_null_weak;

void pointers() {
  Json circle = object({{"id", 1}, {"radius", 2}});
  holds("g_unique", *g_unique), holds("g_null_unique", nullptr), holds("g_unique_shape", circle);
  holds("g_unique_with_deleter", *g_unique_with_deleter);
  holds("g_unique_array", object({{"pointer", address(g_unique_array.get())}}));
  holds("g_shared", *g_shared), holds("g_null_shared", nullptr), holds("g_shared_shape", circle);
  shows("g_shared", Json(kLong).text, {{"[strong]", std::to_string(g_shared.use_count())}, {"[weak]", "1"}});
  holds("g_shared_void", object({{"pointer", address(g_shared_void.get())}}));
  holds("g_weak", object({{"strong", g_weak.use_count()}, {"pointer", address(g_shared.get())}}));
  for (char const* name : {"g_expired", "g_null_weak"}) holds(name, object({{"strong", 0}, {"pointer", nullptr}}));
}

std::optional<int> g_optional = 4, g_no_optional;
std::optional<std::string> g_optional_string = kLong;
std::variant<int, std::string, std::vector<int>> g_variants[] = {7, kLong, std::vector<int>{1, 2}};
std::variant<std::monostate, Aligned> g_aligned_variant = Aligned{3};
std::tuple<int, std::string, double> g_tuple{1, "two", 3.5};
std::tuple<int> g_single_tuple{1};
std::tuple<> g_empty_tuple;
std::tuple<Empty, std::tuple<short, bool>, int&> g_odd_tuple{{}, {2, true}, g_array[0]};
std::atomic<int> g_atomic{-3};
std::atomic<bool> g_atomic_flag{true};
std::atomic<double> g_atomic_double{0.25};
std::atomic<int*> g_atomic_pointer{g_array.data()};
std::reference_wrapper<std::vector<int>> g_reference = g_vector;

void wrappers() {
  holds("g_optional", *g_optional), holds("g_no_optional", nullptr), holds("g_optional_string", *g_optional_string);
  holds("g_variants", list({7, kLong, list({1, 2})})), holds("g_aligned_variant", json(Aligned{3}));
  holds("g_tuple", list({1, "two", 3.5})), holds("g_single_tuple", list({1})), holds("g_empty_tuple", list({}));
  holds("g_odd_tuple", list({object({}), list({2, true}), 7}));
  holds("g_atomic", g_atomic.load()), holds("g_atomic_flag", g_atomic_flag.load());
  holds("g_atomic_double", g_atomic_double.load()), holds("g_atomic_pointer", address(g_atomic_pointer));
  holds("g_reference", json(g_vector));
}

// Overwrites whole objects, as a stray write or a missed constructor does.
void damage() {
#define FILL(name) memset((void*)&name, 0xcd, sizeof name), holds(#name, failure())
  FILL(g_long), FILL(g_view), FILL(g_vector), FILL(g_bits), FILL(g_deque), FILL(g_list), FILL(g_map);
  FILL(g_hash_map), FILL(g_unique), FILL(g_shared), FILL(g_optional), FILL(g_aligned_variant);
  HOLDS(g_strings);
}

int main(int argc, char**) {
  if (argc > 1) damage();
  else strings(), sequences(), spans(), associative(), pointers(), wrappers();
  crash();
}
