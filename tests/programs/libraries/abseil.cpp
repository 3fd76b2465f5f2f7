#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>
#include <absl/types/span.h>

#include "cases.hpp"

// One with a state lies beside the table's own members.
struct SeededHash {
  size_t seed = 12345;
  size_t operator()(int n) const { return (n + seed) * 0x9E3779B97F4A7C15; }
};

struct Cases {
  absl::flat_hash_map<int, std::string> flat_map, one_large, unused;
  absl::flat_hash_map<int, int> one_small, unused_small, cleared;
  absl::flat_hash_map<int, Lost*> erased;
  absl::flat_hash_set<std::string> flat_set;
  absl::flat_hash_set<int, SeededHash> seeded;
  absl::node_hash_map<std::string, Wide> node_map, one_node;
  absl::node_hash_set<int> node_set;
  absl::btree_map<int, std::string> tree_map, empty_tree;
  absl::btree_multimap<short, Wide> tree_multimap;
  absl::btree_set<int> tree_set, one_leaf;
  absl::btree_multiset<std::string> tree_multiset;
  absl::InlinedVector<std::string, 4> inlined, spilled;
  absl::InlinedVector<Lost*, 2> popped;
  absl::Span<int const> span;
} g;

int const NUMBERS[] = {3, 1, 4};

int main(int argc, char**) {
  if (argc > 1) OVERWRITE(flat_map), OVERWRITE(node_set), OVERWRITE(tree_map), OVERWRITE(spilled), crash();
  size_t const pair = sizeof(std::pair<int, std::string>);
  CASE(flat_map, fill_map(it, 60), items(it), spare(it, pair + 1));
  CASE(one_large, fill_map(it, 1), items(it), 0);
  CASE(unused, , items(it), 0);
  CASE(one_small, fill_map(it, 1), items(it), 0);
  CASE(unused_small, , items(it), 0);
  CASE(cleared, (fill_map(it, 20), it.clear()), items(it), spare(it, 9));
  CASE(erased, (it.reserve(10), it[1] = nullptr, it[2] = lose(), it.erase(2)), items(it), spare(it, 17));
  CASE(flat_set, fill_set(it, 40), items(it), spare(it, sizeof(std::string) + 1));
  CASE(seeded, fill_set(it, 40), items(it), spare(it, 5));
  CASE(node_map, fill_map(it, 40), items(it), spare(it, 9));
  CASE(one_node, fill_map(it, 1), items(it), 0);
  CASE(node_set, fill_set(it, 40), items(it), spare(it, 9));
  CASE(tree_map, fill_map(it, 120), items(it), 0);
  CASE(empty_tree, (fill_map(it, 3), it.clear()), items(it), 0);
  CASE(tree_multimap, (fill_map(it, 20), fill_map(it, 10)), items(it), 0);
  CASE(tree_set, fill_set(it, 200), items(it), 0);
  CASE(one_leaf, fill_set(it, 3), items(it), 0);
  CASE(tree_multiset, (fill_set(it, 20), fill_set(it, 10)), items(it), 0);
  CASE(inlined, fill_back(it, 4), items(it), 0);
  CASE(spilled, fill_back(it, 20), items(it), spare(it, sizeof(std::string)));
  CASE(popped, (it.resize(3), it.push_back(lose()), it.pop_back()), items(it), spare(it, 8));
  CASE(span, it = NUMBERS, items(it), 0);
  finish();
}
