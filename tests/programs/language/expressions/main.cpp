// The compiler is the oracle: each expression is compiled, and also written as a field of
// written.layout. GIVES is for what C++ leaves undefined or does not have.
#include <stddef.h>
#include <wchar.h>

#include "expect.hpp"
using namespace truth;

struct Cases {
  std::string layout;
  Json fields;

  void add(std::string const& expression, Json const& value) {
    layout += "    field " + Json(label(expression)).text + " = " + expression + ";\n";
    fields.add(label(expression), value);
  }
  static std::string label(std::string text) {
    for (char& c : text) c = c == '"' || c == '\\' ? '\'' : c;
    return text;
  }
};
#define SAME(...) cases.add(#__VA_ARGS__, (__VA_ARGS__))
#define GIVES(expression, value) cases.add(expression, value)

struct Arithmetic {
  uint8_t u8 = 200;
  int8_t i8 = -100;
  uint16_t u16 = 65535;
  int16_t i16 = -32768;
  uint32_t u32 = 4000000000u;
  int32_t i32 = -7;
  int32_t most = INT32_MAX;
  uint64_t u64 = 18000000000000000000ull;
  int64_t i64 = -9000000000000000000ll;
  bool yes = true;
  float single = 0.1f;
  double twice = -2.75;
  int zero = 0;

  void describe(Cases& cases) {
    SAME(u8 + u8); SAME(u8 + i8); SAME(-u8); SAME(~u8); SAME(+i8); SAME(u16 + 1); SAME(-i16); SAME(yes + yes);
    SAME(u8 << 8); SAME(u32 + u32); SAME(u32 * 3); SAME(-u32); SAME(~u32); SAME(0u - 1); SAME(u32 + i32);
    SAME(u32 + i64); SAME(u64 + u64); SAME(u64 + i32); SAME(u64 * u64); SAME(u64 / 7); SAME(i64 / 7);
    SAME(i32 < u32); SAME(i32 < u8); SAME(i64 < u32); SAME(i32 < u64); SAME(-1 < 0u); SAME(u8 == 200);
    SAME(i32 != -7); SAME(i32 <= -7); SAME(i32 >= 0); SAME(u32 > 0);
    SAME(i32 / 2); SAME(i32 % 2); SAME(7 % -2); SAME(-7 / -2); SAME(i32 / 2u); SAME(i32 >> 1); SAME(u32 >> 31);
    SAME(u32 << 1); SAME(1u << 31); SAME(1ull << 63); SAME(u8 >> 1ull); SAME(i32 & 0xff); SAME(i32 | 2); SAME(i32 ^ u8);
    SAME(!i32); SAME(!zero); SAME(i32 && u8); SAME(zero || zero); SAME(zero && 1 / zero); SAME(yes || 1 / zero);
    SAME(yes ? i32 : u32); SAME(zero ? 1 / zero : 5); SAME(yes ? 1 : 2.5); SAME(zero ? 1 : yes ? 2 : 3);
    SAME(1 + 2 * 3 - 4); SAME(1 << 2 + 1); SAME(6 & 3 == 3); SAME(1 | 2 ^ 3 & 4); SAME(20 - 5 - 3); SAME(100 / 10 / 5);
    SAME(0x10 + 010 + 0b10); SAME(1'000'000); SAME(4294967295 + 1); SAME(0xffffffff + 1); SAME(-2147483648 < 0);
    SAME('a' + 1); SAME('\n' + 0); SAME(true); SAME(1e3); SAME(1.5f * 2); SAME(.5);
    SAME(single * 3); SAME(single == 0.1); SAME(single == 0.1f); SAME(twice / 2); SAME(i32 / 2.0); SAME(-twice);
    SAME((int)twice); SAME((int)(uint8_t)i32); SAME((int)(int8_t)u8); SAME((short)u16); SAME((unsigned)i8);
    SAME((uint64_t)i32); SAME((int64_t)u32); SAME((bool)256); SAME((bool)0.5); SAME((float)16777217 == 16777216);
    SAME((unsigned long long)i8); SAME((long unsigned int)u8); SAME((size_t)-1); SAME((ptrdiff_t)-1); SAME((double)u64);
    SAME(static_cast<int>(twice)); SAME((decltype(u16))-1); SAME((decltype(u8 + u8))-1);
    SAME(sizeof(u8 + u8)); SAME(sizeof(long)); SAME(sizeof u16); SAME(sizeof(*this)); SAME(sizeof(1 / zero));
    SAME(sizeof(char*)); SAME(alignof(int16_t)); SAME(alignof(Arithmetic));
  }
};

struct BeyondCxx {
  int32_t most = INT32_MAX;
  int32_t least = INT32_MIN;
  int32_t negative = -8;
  uint32_t word = 0x500;
  int width = 32;
  void* slots[4] = {nullptr, nullptr, this, this};

  void describe(Cases& cases) {
    GIVES("most + 1", INT32_MIN); GIVES("-least", INT32_MIN); GIVES("most * 2", -2);
    GIVES("word << width", 0); GIVES("word >> width", 0); GIVES("negative >> width", -1);
    GIVES("__log2(word)", 10); GIVES("__findNonNull(slots, 4)", 2); GIVES("__findNonNull(slots, 2)", -1);
    GIVES("either(absent, absent.too, width)", 32); GIVES("either(width, word)", 32);
    GIVES("(u16)negative", 65528); GIVES("(i64)negative", -8); GIVES("sizeof(usize)", sizeof(size_t));
  }
};

enum Plain { kFirst = 1, kSecond = 2 };
enum class Scoped : int8_t { Down = -1, Up = 1 };
namespace config {
int g_limit = 99;
enum Level { kLow = 3, kHigh = 4 };
Level g_level = kHigh;
}  // namespace config
int g_table[2][3] = {{1, 2, 3}, {4, 5, 6}};
int shadowed = 1;

struct Members {
  using Small = int16_t;
  struct Inner { using Wide = uint64_t; Wide value; };
  enum Mode { kOff, kOn = 5 };
  static constexpr int kConstant = 42;
  static int counter;

  unsigned flag : 1;
  int narrow : 5;
  unsigned three : 3;
  uint64_t wide : 40;
  int64_t signed_wide : 23;
  Mode packed_mode : 4;
  union {
    uint32_t whole;
    struct { uint16_t low, high; };
  };
  Small small = -3;
  Inner inner{77};
  Inner& reference = inner;
  Mode mode = kOn;
  Plain plain = kSecond;
  Scoped scoped = Scoped::Down;
  int array[4] = {5, 6, 7, 8};
  int* pointer = array + 1;
  int* null = nullptr;
  void* untyped = array;
  int size = 3;
  int shadowed = 2;
  char const* name = "rookery";
  wchar_t const* wide_name = L"rookery";
  wchar_t const* other_wide_name = L"rooks";

  void describe(Cases& cases) {
    flag = 1, narrow = -9, three = 7, wide = 0xfedcba9876, signed_wide = -5, packed_mode = kOn, whole = 0x00020001;
    SAME(flag + 0); SAME(narrow + 0); SAME(three - 8); SAME(-flag); SAME((uint64_t)wide); SAME((int64_t)signed_wide);
    SAME(packed_mode == kOn); SAME(whole); SAME(low); SAME(this->high);
    SAME(kConstant); SAME(Members::kConstant + 1); SAME(counter); SAME(this->counter); SAME(Members::counter);
    SAME(mode == kOn); SAME(kOn + 1); SAME(Members::kOn * 2); SAME(plain | kFirst); SAME(scoped == Scoped::Down);
    SAME((int)scoped); SAME((int)Scoped::Up); SAME((Plain)2 == kSecond); SAME(config::kLow + 0);
    SAME(config::g_limit); SAME(g_table[1][2]); SAME(sizeof(g_table[0])); SAME(**g_table); SAME(shadowed); SAME(::shadowed);
    SAME((Small)65535); SAME((Members::Small)65535); SAME((Inner::Wide)small); SAME(sizeof(Inner)); SAME(reference.value);
    SAME((size)-1); SAME((Small)-1); SAME((size)*size); SAME((Small)*pointer); SAME((size) & 2); SAME((size)+size);
    SAME(array[2]); SAME(*array); SAME(pointer[-1]); SAME(*(pointer + 2)); SAME(*(1 + pointer)); SAME(*(pointer - 1));
    SAME(pointer - array); SAME(array - pointer); SAME(&array[3] - pointer); SAME((char*)pointer - (char*)array);
    SAME(pointer > array); SAME(null == nullptr); SAME(!null); SAME(null != 0); SAME(*&size); SAME((&inner)->value);
    SAME(((int*)untyped)[1]); SAME(*reinterpret_cast<uint16_t*>(&whole)); SAME(((int const*)untyped)[3]);
    SAME(*(int*)((uintptr_t)pointer + 4)); SAME(*(null ? null : pointer)); SAME(sizeof(array) / sizeof(array[0]));
    SAME((char*)&((Members*)0)->array - (char*)0); SAME((*this).size); SAME(*(decltype(pointer))untyped);
    SAME(name[1] == 'o'); SAME(strlen(name)); SAME(strnlen(name, 4)); SAME(strnlen(name, 40));
    SAME(strcmp(name, "rookery") == 0); SAME(strcmp(name, "rooks") < 0); SAME(strncmp(name, "rooks", 4) == 0);
    SAME(wcslen(wide_name)); SAME(wcsnlen(wide_name, 2)); SAME(wcscmp(wide_name, other_wide_name) < 0);
    SAME(wcsncmp(wide_name, other_wide_name, 4) == 0);
  }
};
int Members::counter = 17;

struct Root { int root = 1; };
struct Left : virtual Root { int left = 2; int twin = 20; };
struct Right : virtual Root { int right = 3; int twin = 30; };
struct First { int first = 4; int hidden = 40; };
struct Second { using Unit = uint8_t; static constexpr int kInherited = 6; Unit unit = 1; int second = 5; };
struct Flat : First, Second { int hidden = 41; };
struct Diamond : Left, Right { double own = 6; };

struct Bases : Flat {
  Diamond diamond;
  Right* right_part = &diamond;
  Second* second_part = this;

  void describe(Cases& cases) {
    SAME(first); SAME(second); SAME(hidden); SAME(First::hidden); SAME(kInherited); SAME((Unit)257 + 0);
    SAME(((First*)this)->hidden); SAME(((Second*)this)->second); SAME((char*)(Second*)this - (char*)this);
    SAME(((Flat*)second_part)->first); SAME(static_cast<Flat*>(second_part)->hidden); SAME((Second*)(Flat*)0 == nullptr);
    SAME(reinterpret_cast<First*>(second_part)->hidden); SAME(second_part == this);
    SAME(diamond.root); SAME(diamond.left); SAME(diamond.right); SAME(right_part->root); SAME(right_part->twin);
    SAME(((Left*)&diamond)->twin); SAME(((Root*)right_part)->root); SAME(((Diamond*)right_part)->own);
    GIVES("base(diamond, 0).twin", 20); GIVES("base(diamond, 1).twin", 30); GIVES("base(base(*this, 0), 1).second", 5);
  }
};

Arithmetic g_arithmetic;
BeyondCxx g_beyond_cxx;
Members g_members;
Bases g_bases;

template <class T>
std::string layout(char const* type, char const* variable, T& value) {
  Cases cases;
  value.describe(cases);
  holds(variable, cases.fields);
  return std::string("layout ") + type + " {\n" + cases.layout + "}\n";
}
#define LAYOUT(Type, variable) layout(#Type, #variable, variable)

int main() {
  write_file("written.layout", LAYOUT(Arithmetic, g_arithmetic) + LAYOUT(BeyondCxx, g_beyond_cxx) +
                                   LAYOUT(Members, g_members) + LAYOUT(Bases, g_bases));
  crash();
}
