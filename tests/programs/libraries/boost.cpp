#include <boost/circular_buffer.hpp>
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <boost/container/list.hpp>
#include <boost/container/map.hpp>
#include <boost/container/set.hpp>
#include <boost/container/slist.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/stable_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/container/vector.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/slist.hpp>
#include <boost/unordered_map.hpp>
#include <boost/unordered_set.hpp>
#include <boost/version.hpp>
#include <vector>
#if BOOST_VERSION >= 108100
#include <boost/container/devector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#endif
#if BOOST_VERSION >= 108200
#include <boost/unordered/unordered_node_map.hpp>
#include <boost/unordered/unordered_node_set.hpp>
#endif

#include "cases.hpp"
namespace container = boost::container;
namespace intrusive = boost::intrusive;

// No hook is at its start.
struct Named { long id; };
struct Waiting;
struct Job : Named, intrusive::list_base_hook<>, intrusive::list_base_hook<intrusive::tag<Waiting>>, intrusive::slist_base_hook<> {
  intrusive::list_member_hook<> hook;
};
Job g_jobs[6];

struct Cases {
  boost::unordered_map<int, std::string> map, unused_map;
  boost::unordered_multiset<short> multiset;
#if BOOST_VERSION >= 108100
  boost::unordered_flat_map<int, std::string> flat_map, unused_flat_map;
  boost::unordered_flat_map<int, Lost*> erased;
  boost::unordered_flat_set<int> flat_set;
  container::devector<int> devector;
#endif
#if BOOST_VERSION >= 108200
  boost::unordered_node_map<std::string, Wide> node_map;
  boost::unordered_node_set<int> node_set;
#endif
  container::vector<std::string> vector;
  container::small_vector<int, 4> small, spilled;
  container::static_vector<Wide, 8> fixed;
  container::stable_vector<int> stable;
  container::flat_map<int, std::string> sorted_map;
  container::flat_map<int, int, std::less<int>, std::vector<std::pair<int, int>>> adapted_map;
  container::flat_set<int> sorted_set;
  container::deque<std::string> deque, unused_deque;
  container::list<Wide> list;
  container::slist<int> slist;
  container::map<int, std::string> tree_map;
  container::multiset<int> tree_set;
  container::string short_string, long_string;
  boost::circular_buffer<std::string> ring, unused_ring;
  intrusive::list<Job> by_base;
  intrusive::list<Job, intrusive::base_hook<intrusive::list_base_hook<intrusive::tag<Waiting>>>> by_tag;
  intrusive::list<Job, intrusive::member_hook<Job, intrusive::list_member_hook<>, &Job::hook>, intrusive::constant_time_size<false>> by_member;
  intrusive::slist<Job> single;
} g;

template <class Table>
size_t spare_buckets(Table const& table) { return table.bucket_count() > table.size() ? (table.bucket_count() - table.size()) * 8 : 0; }

template <class Table>
size_t spare_slots(Table const& table, size_t bytes) { return (table.bucket_count() - table.size()) * (bytes + 1); }

template <class List>
Json ids(List const& jobs) {
  Json array = list({});
  for (Job const& job : jobs) array.add(job.id);
  return array;
}

int main(int argc, char**) {
  if (argc > 1) OVERWRITE(map), OVERWRITE(vector), OVERWRITE(deque), OVERWRITE(tree_map), OVERWRITE(ring), crash();
  size_t const pair = sizeof(std::pair<int, std::string>);
  CASE(map, fill_map(it, 120), items(it), spare_buckets(it));
  CASE(unused_map, , items(it), 0);
  CASE(multiset, (fill_set(it, 20), fill_set(it, 10)), items(it), spare_buckets(it));
#if BOOST_VERSION >= 108100
  CASE(flat_map, fill_map(it, 60), items(it), spare_slots(it, pair));
  CASE(unused_flat_map, , items(it), 0);
  CASE(erased, (it[1] = nullptr, it[2] = lose(), it.erase(2)), items(it), spare_slots(it, 16));
  CASE(flat_set, for (int n = 0; n < 29; ++n) it.insert(n), items(it), spare_slots(it, 4));
  CASE(devector, (fill_back(it, 9), fill_front(it, 9)), items(it), nullptr);
#endif
#if BOOST_VERSION >= 108200
  CASE(node_map, fill_map(it, 40), items(it), spare_slots(it, 8));
  CASE(node_set, fill_set(it, 40), items(it), spare_slots(it, 8));
#endif
  CASE(vector, fill_back(it, 20), items(it), spare(it, sizeof(std::string)));
  CASE(small, fill_back(it, 4), items(it), 0);
  CASE(spilled, fill_back(it, 20), items(it), spare(it, 4));
  CASE(fixed, fill_back(it, 8), items(it), 0);
  CASE(stable, fill_back(it, 12), items(it), nullptr);
  CASE(sorted_map, fill_map(it, 20), items(it), spare(it, pair));
  CASE(adapted_map, fill_map(it, 9), items(it), spare(it, 8));
  CASE(sorted_set, fill_set(it, 20), items(it), spare(it, 4));
  CASE(deque, (fill_back(it, 60), fill_front(it, 50)), items(it), nullptr);
  CASE(unused_deque, , items(it), 0);
  CASE(list, (fill_back(it, 5), fill_front(it, 5)), items(it), 0);
  CASE(slist, fill_front(it, 9), items(it), 0);
  CASE(tree_map, fill_map(it, 30), items(it), 0);
  CASE(tree_set, (fill_set(it, 20), fill_set(it, 10)), items(it), 0);
  CASE(short_string, it = "short", it.c_str(), 0);
  CASE(long_string, (it.reserve(100), it = text(1).c_str()), it.c_str(), spare(it, 1));
  CASE(ring, (it.set_capacity(10), fill_back(it, 15)), items(it), spare(it, sizeof(std::string)));
  CASE(unused_ring, , items(it), 0);
  for (int n = 0; n < 6; ++n) g_jobs[n].id = 100 + n;
  CASE(by_base, (it.insert(it.end(), g_jobs, g_jobs + 4), it.pop_front()), ids(it), 0);
  CASE(by_tag, (it.insert(it.end(), g_jobs + 1, g_jobs + 6), it.reverse()), ids(it), 0);
  CASE(by_member, (it.insert(it.end(), g_jobs + 2, g_jobs + 6), it.pop_back()), ids(it), 0);
  CASE(single, (it.push_front(g_jobs[0]), it.push_front(g_jobs[5])), ids(it), 0);
  finish();
}
