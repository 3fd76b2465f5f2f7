// The ways to die that need no library. Each is a function that `main` calls by name.
#pragma once
#include <cstdlib>
#include <cstring>

#define NOINLINE __attribute__((noinline))
#define CASE(name) \
  void name();     \
  static Case name##_case{#name, name}; \
  NOINLINE void name()

struct Case {
  static inline Case* first;
  char const* name;
  void (*run)();
  Case* next;
  Case(char const* name, void (*run)()) : name(name), run(run), next(first) { first = this; }
};

inline int run_case(char const* name) {
  for (Case* each = Case::first; each; each = each->next)
    if (!strcmp(each->name, name)) each->run();
  return 1;
}

// Keeps the optimiser from knowing a value, and from removing the code that gives it.
template <class T> NOINLINE T hidden(T value) {
  asm volatile("" : "+r"(value) : : "memory");
  return value;
}
inline volatile long g_sink;

struct Skin {
  long id;
  int bones;
  int count() const;
};
// The null pointers beside the guilty one must not be blamed.
struct Rig { Skin* spare; Skin* skin; Skin* other; };
struct Squad { Rig* unused; Rig* rig; int size; };
NOINLINE int Skin::count() const { return bones * 3; }

NOINLINE int animate(Squad const& squad) { return squad.rig->skin->bones + squad.size; }
CASE(null_chain) {
  Squad squad{nullptr, new Rig{}, 3};
  g_sink = animate(*hidden(&squad));
}

NOINLINE void grow(Skin* spare, Skin* skin) { skin->bones = spare != nullptr; }
CASE(null_argument) { grow(hidden<Skin*>(nullptr), hidden<Skin*>(nullptr)); g_sink = 1; }

NOINLINE int count_bones(Rig* rig) { return rig->skin->count() + 1; }
CASE(null_this) { g_sink = count_bones(hidden(new Rig{})); }

Squad g_squad;
CASE(null_global) { hidden(&g_squad); g_sink = g_squad.rig->skin->id; }

NOINLINE long sum(Skin** skins, int count) {
  long total = 0;
  for (int i = 0; i < count; i++) total += skins[i]->bones;
  return total;
}
CASE(null_element) {
  static Skin skin;
  Skin* skins[] = {&skin, &skin, nullptr, &skin, nullptr};
  g_sink = sum(hidden(+skins), hidden(5));
}

struct Label { char const* spare; char const* text; };
NOINLINE long measure(Label* label) { return strlen(label->text) + hidden(label)->text[0]; }
CASE(null_in_library) { g_sink = measure(hidden(new Label{})); }

CASE(wild) {
  Rig rig{nullptr, nullptr, nullptr};
  memcpy(&rig.skin, "overflow", sizeof rig.skin);
  Squad squad{nullptr, &rig, 3};
  g_sink = animate(*hidden(&squad));
}

NOINLINE void capitalise(char* title) { title[0] = 'T'; }
CASE(read_only) { capitalise(hidden(const_cast<char*>("title"))); g_sink = 1; }

struct Button { long id; void (*on_click)(long); };
NOINLINE void click(Button* button) { button->on_click(button->id); g_sink = 1; }
CASE(null_call) { click(hidden(new Button{})); }
CASE(data_call) { click(hidden(new Button{1, reinterpret_cast<void (*)(long)>(&g_squad)})); }

NOINLINE void click_last(Button* button) { button->on_click(button->id); }
CASE(null_last_call) { click_last(hidden(new Button{})); g_sink = 1; }

struct Stats { int total; int count; };
NOINLINE int mean(Stats const* stats) { return stats->total / stats->count; }
CASE(division) { g_sink = mean(hidden(new Stats{7, 0})); }
CASE(division_overflow) { g_sink = mean(hidden(new Stats{-2147483647 - 1, -1})); }

CASE(trap) { __builtin_trap(); }

NOINLINE long pong(long depth);
NOINLINE long ping(long depth) { return hidden(pong(depth + 1)) + depth; }
NOINLINE long pong(long depth) { return hidden(depth) < 0 ? 0 : hidden(ping(depth + 1)) * 3; }
CASE(recursion) { g_sink = ping(0); }

struct Shape {
  Shape();
  virtual ~Shape() = default;
  virtual int area() const = 0;
};
NOINLINE int describe(Shape const* shape) { return shape->area() + 1; }
NOINLINE Shape::Shape() { g_sink = describe(hidden(this)); }
struct Square : Shape { int area() const override { return 4; } };
CASE(pure_virtual) { hidden(new Square); }
