// Containers of Boost, Abseil, LLVM and Dear ImGui. The names are as in standard.cpp.
#define NDEBUG
#define LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING 1
#include <absl/container/fixed_array.h>
#include <absl/container/inlined_vector.h>
#include <imgui/imgui.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <boost/circular_buffer.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/list.hpp>
#include <boost/container/set.hpp>
#include <boost/container/slist.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/container/vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "items.hpp"

// ImVector needs only these of the library.
void* ImGui::MemAlloc(size_t size) { return malloc(size); }
void ImGui::MemFree(void* block) { free(block); }

struct Task {
  int id;
  boost::intrusive::list_member_hook<> hook;
};
using Hook = boost::intrusive::member_hook<Task, boost::intrusive::list_member_hook<>, &Task::hook>;

namespace bc = boost::container;
bc::vector<int> g_boost_vector;
bc::vector<Point> g_boost_vector_2;
bc::small_vector<int, 8> g_boost_small, g_boost_small_2;
bc::static_vector<int, 16> g_boost_static;
bc::static_vector<Point, 4> g_boost_static_2;
bc::flat_map<int, int> g_boost_flat;
bc::list<int> g_boost_list;
bc::slist<int> g_boost_slist{4, 8, 15, 16, 23};
bc::set<int> g_boost_set;
bc::string g_boost_string = "a text that is too long to be inline, by a good many characters", g_boost_string_2 = "short";
boost::circular_buffer<int> g_boost_ring(20), g_boost_ring_2(12);
boost::intrusive::list<Task, Hook> g_boost_intrusive;
boost::unordered_flat_map<int, int> g_boost_table;
absl::InlinedVector<int, 4> g_absl_inlined, g_absl_inlined_2;
absl::InlinedVector<Point, 2> g_absl_inlined_3;
absl::FixedArray<int, 4> g_absl_fixed(30, 7), g_absl_fixed_2(3, 9);
llvm::SmallVector<int, 4> g_llvm_small, g_llvm_small_2;
llvm::SmallVector<Point, 2> g_llvm_small_3;
llvm::ArrayRef<int> g_llvm_ref;
llvm::DenseMap<int, int> g_llvm_table;
ImVector<int> g_imgui;
ImVector<Point> g_imgui_2;

int main() {
  push(g_boost_vector, 37), push_points(g_boost_vector_2, 3), push(g_boost_small, 21), push(g_boost_small_2, 5);
  push(g_boost_static, 11), push_points(g_boost_static_2, 4), assign(g_boost_flat, 19), push(g_boost_list, 7);
  insert(g_boost_set, 25), push(g_boost_ring, 27), push(g_boost_ring_2, 5), assign(g_boost_table, 40);
  push(g_absl_inlined, 21), push(g_absl_inlined_2, 3), push_points(g_absl_inlined_3, 5);
  push(g_llvm_small, 21), push(g_llvm_small_2, 3), push_points(g_llvm_small_3, 7), assign(g_llvm_table, 40);
  push(g_imgui, 21), push_points(g_imgui_2, 3);
  g_boost_ring.pop_front(), g_boost_ring.pop_front(), g_llvm_table.erase(number(4)), g_llvm_ref = g_llvm_small;

  truth::Json tasks = truth::list({}), table = truth::list({});
  for (int id = 1; id <= 4; ++id) g_boost_intrusive.push_back(*new Task{id, {}});
  for (Task& task : g_boost_intrusive) {
    auto hook = truth::object({{"next_", truth::address(task.hook.next_)}, {"prev_", truth::address(task.hook.prev_)}});
    tasks.add(truth::object({{"id", task.id}, {"hook", hook}}));
  }
  for (auto& entry : g_llvm_table) table.add(truth::list({entry.first, entry.second}));
  truth::holds("g_boost_intrusive", tasks), truth::holds("g_llvm_table", table);

  HOLDS(g_boost_vector), HOLDS(g_boost_vector_2), HOLDS(g_boost_small), HOLDS(g_boost_small_2);
  HOLDS(g_boost_static), HOLDS(g_boost_static_2), HOLDS(g_boost_flat), HOLDS(g_boost_list), HOLDS(g_boost_slist);
  HOLDS(g_boost_set), HOLDS(g_boost_ring), HOLDS(g_boost_ring_2), HOLDS(g_boost_table);
  HOLDS_TEXT(g_boost_string), HOLDS_TEXT(g_boost_string_2);
  HOLDS(g_absl_inlined), HOLDS(g_absl_inlined_2), HOLDS(g_absl_inlined_3), HOLDS(g_absl_fixed), HOLDS(g_absl_fixed_2);
  HOLDS(g_llvm_small), HOLDS(g_llvm_small_2), HOLDS(g_llvm_small_3), HOLDS(g_llvm_ref), HOLDS(g_imgui), HOLDS(g_imgui_2);
  truth::crash();
}
