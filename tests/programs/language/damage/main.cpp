// Containers as a broken program leaves them. A failure must never look like data.
#include "expect.hpp"
using namespace truth;

struct Span { int* data; int64_t size; int64_t room; };
struct Checked { int* data; int size; unsigned magic; };
struct Unbounded { int* data; int size; };
struct Text { char const* data; int length; };
struct Link { Link* next; int value; };
struct List { Link* head; };
struct SizedList { Link* head; int size; };
struct Branch { Branch* left; Branch* right; int key; };
struct Tree { Branch* root; int size; };
struct Chase { Link* head; };
struct Ratio { int a; int b; };
struct Spinning { int start; };
struct Indirect { int** pointers; int size; };
struct Friend { Friend* other; };
struct Neighbours { int before; Span wild; Span sound; };

int g_numbers[] = {10, 11, 12};
int* const kWild = reinterpret_cast<int*>(0xdead0000);

Checked g_failed_check{g_numbers, 3, 0};
Span g_negative_size{g_numbers, -1, 3};
Span g_over_capacity{g_numbers, 4, 3};
Unbounded g_two_billion{g_numbers, 2'000'000'000};
Span g_unconstructed;
Text g_negative_length{"text", -4}, g_huge_length{"text", 2'000'000'000}, g_wild_text{(char*)kWild, 4};
Neighbours g_neighbours{1, {kWild, 2, 2}, {g_numbers, 1, 3}};
int* g_pointers[] = {g_numbers, kWild, g_numbers + 2};
Indirect g_one_wild{g_pointers, 3};

Link g_loop[] = {{g_loop + 1, 1}, {g_loop + 2, 2}, {g_loop + 3, 3}, {g_loop + 1, 4}};
Link g_chain[] = {{g_chain + 1, 1}, {g_chain + 2, 2}, {nullptr, 3}};
Link g_torn{reinterpret_cast<Link*>(kWild), 1};
List g_cyclic_list{g_loop}, g_torn_list{&g_torn};
SizedList g_cyclic_sized_list{g_loop, 1000}, g_too_few{g_chain, 4}, g_too_many{g_chain, 2};
Chase g_cyclic_walk{g_loop};
Branch g_nodes[] = {{g_nodes + 1, g_nodes + 2, 2}, {nullptr, nullptr, 1}, {nullptr, g_nodes, 3}};
Branch g_leftmost{&g_leftmost, nullptr, 1};
Tree g_cyclic_tree{g_nodes, 50}, g_bottomless_tree{&g_leftmost, 1};
Ratio g_ratio{1, 0};
Spinning g_spinning{0};
Friend g_friends[] = {{g_friends + 1}, {g_friends}};

int main() {
  memset(&g_unconstructed, 0xcd, sizeof g_unconstructed);
  holds("g_failed_check", failure("not constructed"));
  shows("g_failed_check", "<corrupt: not constructed>", {});
  for (char const* name : {"g_negative_size", "g_over_capacity", "g_two_billion", "g_unconstructed", "g_negative_length"})
    holds(name, failure()), shows(name, "<corrupt: *>", {});
  holds("g_huge_length", failure());
  holds("g_wild_text", failure("dead0000"));
  shows("g_wild_text", "<unreadable at 0xdead0000>", {});
  holds("g_neighbours", object({{"before", 1}, {"wild", failure("dead0000")}, {"sound", list({10})}}));
  shows("g_neighbours.wild", "<unreadable at 0xdead000*>", {});
  holds("g_one_wild", list({10, failure("dead0000"), 12}));
  shows("g_one_wild", "size=3", {{"[0]", "10"}, {"[1]", "<unreadable at 0xdead0000>"}, {"[2]", "12"}});

  for (char const* name : {"g_cyclic_list", "g_cyclic_sized_list", "g_cyclic_walk"})
    holds(name, list({1, 2, 3, 4, failure()}));
  shows("g_too_few", "size=4*", {{"[0]", "1"}, {"[1]", "2"}, {"[2]", "3"}, {"*", "<corrupt: *>"}});
  holds("g_too_few", list({1, 2, 3, failure()}));
  holds("g_too_many", list({1, 2, failure()}));
  holds("g_cyclic_tree", list({1, 2, 3, failure()}));
  holds("g_ratio", object({{"a", 1}, {"quotient", failure("zero")}, {"remainder", failure("zero")}}));
  shows("g_ratio", "*", {{"a", "1"}, {"quotient", "<error: *>"}, {"remainder", "<error: *>"}});
  holds("g_spinning", list({0, failure()}));
  crash();
}
