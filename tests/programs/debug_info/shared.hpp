// Types that several units and a library have in common.
#pragma once
#include <cstdint>

namespace app {
inline namespace v2 {
enum Color { Red = -1, Green = 200 };
enum class Mode : uint8_t { Idle, Busy = 250 };

template <class T, int N, Color C = Green>
struct Ring {
  struct Slot {
    T value;
  };
  static int instances;
  Slot slots[N];
};
template <class T, int N, Color C>
int Ring<T, N, C>::instances = 40 + N;
}  // namespace v2

struct Bits {
  static constexpr int count = 4;
  unsigned low : 3;
  int negative : 9;
  uint64_t wide : 40;
  union {
    uint16_t word;
    uint8_t bytes[2];
  };
};

struct Shape {
  virtual ~Shape();
  int id = 1;
};
struct Label {
  virtual int length() const;
  short letters = 2;
};
struct Left : virtual Shape {
  int left = 3;
};
struct Right : virtual Shape {
  int right = 4;
};
struct Diamond : Label, Left, Right {
  int own = 5;
};
template <class T, Color C>
struct Tinted : Shape {
  virtual int tint() const { return C; }
  T shade = 6;
};

struct Opaque;
Opaque* make_opaque();
Shape* make_other_private();

extern int library_counter;
extern thread_local int library_local;
void use_library();
}  // namespace app
