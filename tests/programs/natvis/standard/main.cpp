// Types whose Natvis reaches into Microsoft's standard library.
#include <array>
#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "expect.hpp"
using namespace truth;

struct Stack { std::vector<int> items; };
struct Room { std::vector<int> items; };
struct Derived : std::vector<int> {};
struct Name { std::string text; };
struct WideName { std::u16string text; };
struct Triple { std::array<int, 3> values; };
struct Counting { int calls; void operator()(int* pointer) { delete pointer; } };
struct Owner { std::unique_ptr<int> plain; std::unique_ptr<int, Counting> counting; };
struct Sharer { std::shared_ptr<int> shared; };
struct Atomics { std::atomic<int> number; std::atomic<bool> flag; std::atomic<int*> pointer; };
struct Failure : std::logic_error { using logic_error::logic_error; };

int g_seven = 7;
Stack g_stack{{1, 2, 3}};
Room g_room;
Derived g_derived{{4, 5}};
Name g_names[] = {{"short"}, {"a name that is too long for any library to keep inline"}};
WideName g_wide_names[] = {{u"wide"}, {u"a wide name that is not inline"}};
Triple g_triple{{6, 7, 8}};
Owner g_owner{std::make_unique<int>(9), {new int(10), Counting{3}}};
Sharer g_sharer{std::make_shared<int>(11)}, g_second_sharer = g_sharer;
Atomics g_atomics{{12}, {true}, {&g_seven}};
Failure g_failure{"out of order"};

int main() {
  g_room.items.reserve(20);
  holds("g_stack", each(g_stack.items));
  holds("g_room", object({{"room", g_room.items.capacity()}}));
  holds("g_derived", each(g_derived));
  Json names = list({});
  for (Name const& name : g_names) names.add(object({{"text", name.text}, {"room", name.text.capacity()}}));
  holds("g_names", names);
  holds("g_wide_names", list({"wide", "a wide name that is not inline"}));
  holds("g_triple", each(g_triple.values));
  holds("g_owner", object({{"plain", *g_owner.plain}, {"counting", *g_owner.counting}}));
  holds("g_sharer", object({{"value", *g_sharer.shared}, {"owners", g_sharer.shared.use_count()}}));
  holds("g_atomics", object({{"number", 12}, {"flag", true}, {"pointee", g_seven}}));
  holds("g_failure", g_failure.what());
  crash();
}
