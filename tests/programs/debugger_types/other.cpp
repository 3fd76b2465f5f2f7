#include "shared.hpp"

namespace {
struct Item { double d; long e; };
struct Impl { float ratio; } impl{0.5};
struct Circle : Shape { float area = 1.5; };
Item item{1.5, 6};
}  // namespace

Box<Item> g_box_other{{1.5, 6}};
Handle<Item> g_handle_other{&item};
Opaque g_opaque_other{&impl};
Owner g_owner_other{new Circle};
const void* g_used_by_other[] = {&g_handle_other, &kScale, &s_offset};
