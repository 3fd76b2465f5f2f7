// With main.cpp: types of one name and one size, declared on the same lines.
#include "shared.hpp"

namespace { struct Item { double d; }; }
namespace { struct Impl { float theirs; }; }
namespace { struct Pimpl { const void *impl; }; }
namespace { struct Poly : Shape { int sides() const override { return part > 1; } float part = 1.5f; }; }

HOLDERS(second, Item, 1.5)
static const Impl impl{0.25f};
static Pimpl second_pimpl{&impl};
Handle second_handle{&impl};
static Poly poly;
Shape *second_poly = &poly;

const void *second() { return second_used[0] ? (const void *)&second_pimpl : nullptr; }
