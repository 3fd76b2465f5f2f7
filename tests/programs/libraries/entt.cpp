#include <entt/container/dense_map.hpp>
#include <entt/container/dense_set.hpp>
#include <entt/entity/registry.hpp>

#include "cases.hpp"

struct Position { int x; };
struct Name {
  static constexpr size_t page_size = 8;
  static constexpr bool in_place_delete = true;
  std::string text;
};
struct Tag {};

template <>
struct Describe<Position> {
  static Json of(Position const& position) { return object({{"x", position.x}}); }
};
template <>
struct Describe<Name> {
  static Json of(Name const& name) { return object({{"text", name.text}}); }
};

struct Cases {
  entt::storage<Position> positions, unused;
  entt::storage<Name> names, drained;
  entt::storage<Tag> tags;
  entt::storage<entt::entity> entities;
  entt::dense_map<int, std::string> map;
  entt::dense_set<int> set;
} g;

entt::registry g_registry;

// The entities lie on two pages of the sparse array, with an unused one between them.
template <class Storage, class Emplace>
void fill_storage(Storage& storage, int count, Emplace emplace) {
  for (int n = 0; n < count; ++n) emplace(entt::entity(n % 2 * 9000 + n), n);
  for (int n = 1; n < count; n += 3) storage.erase(entt::entity(n % 2 * 9000 + n));
}

template <class Storage>
Json components(Storage const& storage) {
  Json array = list({});
  for (auto [entity, component] : storage.each())
    if (entity != entt::tombstone) array.add(list({entt::to_integral(entity), json(component)}));
  return array;
}

template <class Storage>
Json members(Storage const& storage) {
  Json array = list({});
  for (auto [entity] : storage.each()) array.add(entt::to_integral(entity));
  return array;
}

void fill_names(entt::storage<Name>& names) {
  fill_storage(names, 30, [&](auto entity, int n) { names.emplace(entity, text(n)); });
}

int main(int argc, char**) {
  if (argc > 1) OVERWRITE(positions), OVERWRITE(tags), crash();
  CASE(positions, fill_storage(it, 30, [&](auto entity, int n) { it.emplace(entity, n); }), components(it), spare(it, 4));
  CASE(unused, , components(it), 0);
  CASE(names, fill_names(it), components(it), (it.capacity() - 20) * sizeof(Name));
  // It keeps its pages, which hold only destroyed strings.
  CASE(drained, (fill_names(it), it.clear()), components(it), it.capacity() * sizeof(Name));
  CASE(tags, fill_storage(it, 9, [&](auto entity, int) { it.emplace(entity); }), members(it), nullptr);
  CASE(entities, for (int n = 0; n < 9; ++n) it.generate(); it.erase(entt::entity(2)); it.erase(entt::entity(5)); it.generate(), members(it), nullptr);
  CASE(map, (renew(it), fill_map(it, 20)), items(it), nullptr);
  CASE(set, (renew(it), fill_set(it, 20)), items(it), nullptr);

  for (int n = 0; n < 5; ++n) g_registry.emplace<Position>(g_registry.create(), n * n);
  g_registry.destroy(entt::entity(1));
  holds("g_registry.pools", list({list({entt::type_hash<Position>::value(), components(g_registry.storage<Position>())})}));
  holds("g_registry.entities", members(g_registry.storage<entt::entity>()));
  finish();
}
