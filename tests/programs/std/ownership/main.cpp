// Leaks nothing but the `Lost` blocks, and leaves stale pointers to those in unused capacity.
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "expect.hpp"
using namespace truth;

struct Lost { char bytes[1000]; };
int g_lost;

Lost* lose() { return ++g_lost, new Lost(); }
std::string text() { return std::string(100, 'x'); }

std::vector<Lost*> g_cleared_vector, g_shortened_vector;
std::deque<Lost*> g_drained_deque;
std::optional<Lost*> g_reset_optional;
std::variant<Lost*, char> g_changed_variant;
std::weak_ptr<Lost*> g_expired;

std::string g_cleared_string;
std::vector<bool> g_cleared_bits;
std::deque<std::string> g_deque;
std::list<std::string> g_list;
std::forward_list<std::string> g_forward_list;
std::map<std::string, std::string> g_map;
std::unordered_map<std::string, std::string> g_hash_map, g_cleared_hash_map;
std::unique_ptr<std::string[]> g_array;
std::shared_ptr<std::string> g_made, g_adopted;
std::shared_ptr<void> g_erased;
std::optional<std::string> g_optional;
std::variant<int, std::string> g_variant;

[[gnu::noinline]] void leave_stale_pointers() {
  g_cleared_vector = {lose(), lose()}, g_cleared_vector.clear();
  g_shortened_vector = {nullptr, lose()}, g_shortened_vector.pop_back();
  g_drained_deque = {lose(), lose()}, g_drained_deque.pop_front(), g_drained_deque.pop_back();
  g_reset_optional = lose(), g_reset_optional.reset();
  g_changed_variant = lose(), g_changed_variant = 'x';
}

[[gnu::noinline]] void keep_blocks() {
  g_cleared_string = text(), g_cleared_string.clear();
  g_cleared_bits.resize(1000), g_cleared_bits.clear();
  // Leaves spare blocks at both ends.
  g_deque.resize(2000, "short");
  for (int i = 0; i < 900; ++i) g_deque.pop_front(), g_deque.pop_back();
  for (int i = 0; i < 20; ++i) {
    std::string key = text() + std::to_string(i);
    g_deque.push_back(key), g_list.push_back(key), g_forward_list.push_front(key);
    g_map[key] = g_hash_map[key] = g_cleared_hash_map[key] = text();
  }
  g_cleared_hash_map.clear();
  g_array.reset(new std::string[3]{text(), text(), text()});
  g_made = std::make_shared<std::string>(text()), g_adopted.reset(new std::string(text()));
  g_erased = std::make_shared<std::string>(text());
  g_expired = std::make_shared<Lost*>(nullptr);
  g_optional = text(), g_variant = text();
}

[[gnu::noinline]] void wipe_stack() {
  volatile char stale[1 << 16];
  for (auto& byte : stale) byte = 0;
}

int main() {
  leave_stale_pointers(), keep_blocks(), wipe_stack();
  holds("lost", g_lost);
  crash();
}
