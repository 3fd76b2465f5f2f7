// A second unit: it alone defines Opaque, and its private names are also used by main.cpp.
#include "shared.hpp"

namespace {
struct Private : app::Shape {
  double theirs = 2.5;
  ~Private() override { theirs = 0; }
};
}  // namespace

namespace app {
struct Opaque {
  long secret = 77;
  Ring<short, 2> ring{{{8}, {9}}};
};
Opaque* make_opaque() { return new Opaque; }
Shape* make_other_private() { return new Private; }
Shape::~Shape() {}
int Label::length() const { return letters; }
}  // namespace app
