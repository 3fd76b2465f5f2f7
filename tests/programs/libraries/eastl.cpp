#include <EASTL/array.h>
#include <EASTL/bonus/ring_buffer.h>
#include <EASTL/deque.h>
#include <EASTL/fixed_hash_map.h>
#include <EASTL/fixed_list.h>
#include <EASTL/fixed_set.h>
#include <EASTL/fixed_string.h>
#include <EASTL/fixed_vector.h>
#include <EASTL/hash_map.h>
#include <EASTL/hash_set.h>
#include <EASTL/intrusive_list.h>
#include <EASTL/list.h>
#include <EASTL/map.h>
#include <EASTL/optional.h>
#include <EASTL/set.h>
#include <EASTL/shared_ptr.h>
#include <EASTL/slist.h>
#include <EASTL/span.h>
#include <EASTL/string.h>
#include <EASTL/unique_ptr.h>
#include <EASTL/vector.h>
#include <EASTL/vector_map.h>
#include <EASTL/vector_set.h>

#include "cases.hpp"

// EASTL leaves these to the program.
void* operator new[](size_t size, char const*, int, unsigned, char const*, int) { return malloc(size); }
void* operator new[](size_t size, size_t alignment, size_t, char const*, int, unsigned, char const*, int) { return aligned_alloc(alignment, size); }

template <>
struct Make<eastl::string> {
  static eastl::string from(int n) { return text(n).c_str(); }
};
template <>
struct Describe<eastl::string> {
  static Json of(eastl::string const& string) { return string.c_str(); }
};

struct Named { long id; };
struct Job : Named, eastl::intrusive_list_node {} g_jobs[3];
template <>
struct Describe<Job> {
  static Json of(Job const& job) { return job.id; }
};

struct Cases {
  eastl::string short_string, full_string, long_string;
  eastl::u16string wide_string;
  eastl::fixed_string<char, 64> fixed_string, spilled_string;
  eastl::string_view view;
  eastl::vector<eastl::string> vector, unused_vector;
  eastl::vector<Lost*> popped;
  eastl::fixed_vector<int, 4> fixed_vector, spilled_vector;
  eastl::vector_map<int, eastl::string> vector_map;
  eastl::vector_set<int> vector_set;
  eastl::array<int, 3> array;
  eastl::span<int> span;
  eastl::deque<eastl::string> deque;
  eastl::ring_buffer<int> ring;
  eastl::list<Wide> list;
  eastl::fixed_list<int, 4> fixed_list;
  eastl::slist<int> slist;
  eastl::intrusive_list<Job> jobs;
  eastl::map<int, eastl::string> map;
  eastl::multiset<short> multiset;
  eastl::fixed_set<int, 8> fixed_set;
  eastl::hash_map<eastl::string, Wide> hash_map, unused_hash_map;
  eastl::hash_set<int> hash_set;
  eastl::fixed_hash_map<int, int, 16> fixed_hash_map;
  eastl::unique_ptr<Wide> unique, null_unique;
  eastl::shared_ptr<int> shared;
  eastl::optional<int> engaged, disengaged;
} g;

template <class Table>
size_t spare_buckets(Table const& table) { return (table.bucket_count() - table.size()) * 8; }

int main(int argc, char**) {
  if (argc > 1) OVERWRITE(long_string), OVERWRITE(vector), OVERWRITE(deque), OVERWRITE(map), OVERWRITE(hash_map), crash();
  CASE(short_string, it = "short", json(it), 0);
  CASE(full_string, it.assign(23, 'f'), json(it), 0);
  CASE(long_string, (it.reserve(100), it = text(1).c_str()), json(it), spare(it, 1));
  CASE(wide_string, it = u"wide", "wide", 0);
  CASE(fixed_string, it.assign(40, 'a'), it.c_str(), 0);
  CASE(spilled_string, it.assign(80, 'b'), it.c_str(), spare(it, 1));
  CASE(view, it = eastl::string_view("a view of this", 6), "a view", 0);
  CASE(vector, fill_back(it, 20), items(it), spare(it, sizeof(eastl::string)));
  CASE(unused_vector, , items(it), 0);
  CASE(popped, (it.resize(3), it.push_back(lose()), it.pop_back()), items(it), spare(it, 8));
  CASE(fixed_vector, fill_back(it, 4), items(it), 0);
  CASE(spilled_vector, fill_back(it, 20), items(it), spare(it, 4));
  CASE(vector_map, fill_map(it, 20), items(it), spare(it, 32));
  CASE(vector_set, fill_set(it, 20), items(it), spare(it, 4));
  CASE(array, (it = {3, 1, 4}), items(it), 0);
  CASE(span, it = eastl::span<int>(g.array.data(), 2), items(it), 0);
  CASE(deque, (renew(it), fill_back(it, 40), fill_front(it, 40)), items(it), nullptr);
  CASE(ring, (renew(it, 10), fill_back(it, 15)), items(it), spare(it, 4));
  CASE(list, (fill_back(it, 5), fill_front(it, 5)), items(it), 0);
  CASE(fixed_list, fill_back(it, 9), items(it), 0);
  CASE(slist, fill_front(it, 9), items(it), 0);
  CASE(jobs, for (Job& job : g_jobs) (job.id = &job - g_jobs + 100, it.push_front(job)), items(it), 0);
  CASE(map, fill_map(it, 30), items(it), 0);
  CASE(multiset, (fill_set(it, 20), fill_set(it, 10)), items(it), 0);
  CASE(fixed_set, fill_set(it, 20), items(it), 0);
  CASE(hash_map, fill_map(it, 40), items(it), spare_buckets(it));
  CASE(unused_hash_map, , items(it), 0);
  CASE(hash_set, fill_set(it, 40), items(it), spare_buckets(it));
  CASE(fixed_hash_map, fill_map(it, 12), items(it), 0);
  CASE(unique, it.reset(new Wide{7}), json(*it), 0);
  CASE(null_unique, , nullptr, 0);
  CASE(shared, it = eastl::make_shared<int>(8), *it, 0);
  CASE(engaged, it = 9, *it, 0);
  CASE(disengaged, , nullptr, 0);
  finish();
}
