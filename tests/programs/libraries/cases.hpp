// What the programs for other people's containers share. Each has one global, `g`, whose members
// are the cases, so that one command reads them all.
//
// Beside truth.json, a program writes heap.json: for each member, how many blocks it holds, as
// counted in malloc, and its slack, as the library's own `capacity()` gives it.
#pragma once
#include <cerrno>
#include <new>

#include "expect.hpp"
using namespace truth;

inline long g_blocks;

extern "C" {
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t), *__libc_memalign(size_t, size_t);
void __libc_free(void*);
// Blocks start as zeros, since a stale pointer in a node's padding would make it own another block.
void* malloc(size_t size) noexcept { return ++g_blocks, memset(__libc_malloc(size), 0, size); }
void* calloc(size_t count, size_t size) noexcept { return ++g_blocks, __libc_calloc(count, size); }
void* realloc(void* old, size_t size) noexcept { return g_blocks += !old, __libc_realloc(old, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return ++g_blocks, __libc_memalign(alignment, size); }
int posix_memalign(void** block, size_t alignment, size_t size) noexcept { return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM; }
void free(void* block) noexcept { g_blocks -= !!block, __libc_free(block); }
}

// Only a pointer that was erased from a container leads to one of these.
struct Lost { char bytes[1000]; };
inline int g_lost;
inline Lost* lose() { return ++g_lost, --g_blocks, new Lost(); }

// An element that needs padding after a smaller key or a node's links.
struct alignas(16) Wide {
  int number;
  bool operator==(Wide const& other) const { return number == other.number; }
  bool operator<(Wide const& other) const { return number < other.number; }
};

// The element or key with a given number. Every other string is too long to be inline.
template <class T>
struct Make {
  static T from(int n) { return T(n); }
};
template <>
struct Make<Wide> {
  static Wide from(int n) { return {n}; }
};
inline std::string text(int n) { return std::string(n % 2 * 30, 'x') + std::to_string(n); }
template <>
struct Make<std::string> {
  static std::string from(int n) { return text(n); }
};

// A program specialises this for its library's strings and pointers.
template <class T, class = void>
struct Describe {
  static Json of(T const& value) { return value; }
};
template <class T>
Json json(T const& value) { return Describe<T>::of(value); }

template <>
struct Describe<Wide> {
  static Json of(Wide const& wide) { return object({{"number", wide.number}}); }
};
template <>
struct Describe<Lost*> {
  static Json of(Lost* lost) { return lost ? address(lost) : nullptr; }
};
template <class T>
struct Describe<T, std::void_t<typename T::second_type>> {
  static Json of(T const& pair) { return list({json(pair.first), json(pair.second)}); }
};

template <class Range>
Json items(Range const& range) {
  Json array = list({});
  for (auto const& item : range) array.add(json(item));
  return array;
}

// These add `count` elements, and then erase some.
template <class Map>
void fill_map(Map& map, int count) {
  using Key = Make<typename Map::key_type>;
  for (int n = 0; n < count; ++n) map.emplace(Key::from(n), Make<typename Map::mapped_type>::from(n + 1));
  for (int n = 1; n < count; n += 3) map.erase(Key::from(n));
}

template <class Set>
void fill_set(Set& set, int count) {
  using Key = Make<typename Set::key_type>;
  for (int n = 0; n < count; ++n) set.insert(Key::from(n));
  for (int n = 1; n < count; n += 3) set.erase(Key::from(n));
}

template <class Sequence>
void fill_back(Sequence& sequence, int count) {
  for (int n = 0; n < count; ++n) sequence.push_back(Make<typename Sequence::value_type>::from(n));
  for (int n = 0; n < count / 4; ++n) sequence.pop_back();
}

template <class Sequence>
void fill_front(Sequence& sequence, int count) {
  for (int n = 0; n < count; ++n) sequence.push_front(Make<typename Sequence::value_type>::from(n));
  for (int n = 0; n < count / 4; ++n) sequence.pop_front();
}

inline Json g_members = object({}), g_heap = object({});

inline void record(char const* name, long blocks, Json const& value, Json const& slack) {
  g_members.add(name, value);
  g_heap.add(name, object({{"blocks", blocks}, {"slack", slack}}));
}

// Runs `fill` on the member, which it calls `it`. A slack of `nullptr` is not compared.
#define CASE(member, fill, value, slack) \
  [] () __attribute__((noinline)) {      \
    auto& it = g.member;                 \
    long blocks = -g_blocks;             \
    fill;                                \
    blocks += g_blocks;                  \
    record(#member, blocks, value, slack); \
  }()

// For a container whose constructor allocates: makes it again, so that those blocks are counted.
template <class Container, class... Arguments>
void renew(Container& container, Arguments... arguments) {
  long before = g_blocks;
  container.~Container();
  g_blocks = before;
  new (&container) Container(arguments...);
}

template <class Container>
size_t spare(Container const& container, size_t stride) { return (container.capacity() - container.size()) * stride; }

[[gnu::noinline]] inline void wipe_stack() {
  volatile char stale[1 << 16];
  for (auto& byte : stale) byte = 0;
}

[[noreturn]] inline void finish() {
  holds("g", g_members);
  write_file("heap.json", object({{"lost", g_lost}, {"members", g_heap}}).text);
  wipe_stack();
  crash();
}

// With the argument `damage`, a program overwrites some of its containers. Each must then fail.
template <class Container>
void overwrite(char const* expression, Container& container) {
  memset(static_cast<void*>(&container), 0xdd, sizeof container);
  holds(expression, failure());
}
#define OVERWRITE(member) overwrite("g." #member, g.member)
