// The standard containers. `g_NAME` is drafted, and `g_NAME_2` and so on must read right through that draft.
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "items.hpp"

std::vector<int> g_vector, g_vector_2;
std::vector<Point> g_vector_3;
std::string g_string = "a text that is too long to be inline, by a good many characters", g_string_2 = "short", g_string_3;
std::string_view g_view = "seen through a view";
std::list<int> g_list, g_list_2;
std::list<Point> g_list_3;
std::forward_list<int> g_forward{5, 3, 9, 1};
std::forward_list<double> g_forward_2{0.5};
std::set<int> g_set;
std::set<Point> g_set_2{{3, 1.5}, {1, 2.5}};
std::map<int, int> g_map;
std::map<short, double> g_map_2;
std::multimap<int, int> g_multimap{{1, 2}, {1, 3}, {0, 4}, {7, 5}, {9, 6}};
std::unordered_map<int, int> g_unordered;
std::deque<int> g_deque;
std::vector<bool> g_bits(300, true);

int main() {
  push(g_vector, 37), push_points(g_vector_3, 5), push(g_list, 9), push_points(g_list_3, 2);
  insert(g_set, 30), assign(g_map, 25), assign(g_map_2, 3), assign(g_unordered, 40), push(g_deque, 1500);
  g_vector.pop_back(), g_set.erase(number(3)), g_list.pop_front(), g_unordered.erase(number(2));
  HOLDS(g_vector), HOLDS(g_vector_2), HOLDS(g_vector_3), HOLDS(g_list), HOLDS(g_list_2), HOLDS(g_list_3);
  HOLDS_TEXT(g_string), HOLDS_TEXT(g_string_2), HOLDS_TEXT(g_string_3), HOLDS_TEXT(g_view);
  HOLDS(g_forward), HOLDS(g_forward_2), HOLDS(g_set), HOLDS(g_set_2), HOLDS(g_map), HOLDS(g_map_2);
  HOLDS(g_multimap), HOLDS(g_unordered);
  truth::crash();
}
