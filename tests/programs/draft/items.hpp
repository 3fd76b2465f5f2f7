// Records a container's items, in its own order of iteration, as what a drafted layout has to give.
#pragma once
#include "expect.hpp"

struct Point {
  int x;
  double y;
  bool operator<(Point const& other) const { return x < other.x; }
};

template <class T>
truth::Json json(T const& value) { return value; }
inline truth::Json json(Point const& point) { return truth::object({{"x", point.x}, {"y", point.y}}); }
template <class K, class V>
truth::Json json(std::pair<K, V> const& pair) { return truth::list({json(pair.first), json(pair.second)}); }

template <class Range>
truth::Json items(Range const& range) {
  truth::Json array = truth::list({});
  for (auto const& item : range) array.add(json(item));
  return array;
}

#define HOLDS(name) truth::holds(#name, items(name))
#define HOLDS_TEXT(name) truth::holds(#name, std::string(name.data(), name.size()))

// Numbers in no order, so that a wrong reading cannot pass for the right one.
inline int number(int i) { return (i * 7919 + 13) % 1009 + 1; }

template <class Container>
void push(Container& container, int count) {
  for (int i = 0; i < count; ++i) container.push_back(number(i));
}

template <class Container>
void push_points(Container& container, int count) {
  for (int i = 0; i < count; ++i) container.push_back(Point{number(i), i + 0.5});
}

template <class Set>
void insert(Set& set, int count) {
  for (int i = 0; i < count; ++i) set.insert(number(i));
}

template <class Map>
void assign(Map& map, int count) {
  for (int i = 0; i < count; ++i) map[number(i)] = i + 1;
}
