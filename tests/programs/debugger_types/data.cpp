// A unit with no code at all.
#include "shared.hpp"

namespace {
struct Item { short s; };
const Link<Item> link{nullptr, {11}};
}  // namespace

View<Item> g_view_data{&link};
void* g_keeps_the_view = &g_view_data;
