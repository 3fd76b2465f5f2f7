// What a debugger does for a Natvis file: it formats values and survives bad reads.
#pragma once
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include <bitset>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <map>
#include <string>
#include <type_traits>
#include <typeindex>
#include <vector>

#define __int64 long long
#define stricmp strcasecmp
#define wcsicmp wcscasecmp
#define strnicmp strncasecmp
#define wcsnicmp wcsncasecmp
#define NATVIS_TRY(...) natvis::value_or_fault([&]() -> natvis::Shown { return __VA_ARGS__; })
#define NATVIS_CLASS(T)                                      \
  template <>                                                \
  struct natvis::Class<T> {                                  \
    static constexpr bool known = true;                      \
    static bool visualize(T&, Shown&, Format, bool);         \
    static void members(T&, Shown&, Format);                 \
  };                                                         \
  static bool T##_registered = natvis::register_class<T>();

namespace natvis {

constexpr int kMaxDepth = 24;
constexpr long long kMaxText = 1 << 20;

inline long long g_limit;
inline int g_depth;
inline sigjmp_buf* g_recovery;
inline char g_fault[64];

// Runs `code`, and tells whether it ended without a fault. What a fault skips is leaked.
template <class Code>
bool survives(Code code) {
  sigjmp_buf recovery;
  sigjmp_buf* const outer = g_recovery;
  int const depth = g_depth;
  bool const faulted = sigsetjmp(recovery, 0);
  if (!faulted) g_recovery = &recovery, code();
  g_recovery = outer, g_depth = depth;
  return !faulted;
}

struct Format {
  std::string style, view;
  long long length = -1;
  bool bare = false, raw = false, no_address = false, static_type = false, deep = true;

  std::string style_or(std::string own) const { return own.empty() ? style : own; }
  bool admits(std::string only, std::string except) const {
    auto has = [&](std::string list) { return !view.empty() && (";" + list + ";").find(";" + view + ";") != list.npos; };
    return (only.empty() || has(only)) && !has(except);
  }
};

struct Shown {
  std::string summary;
  std::vector<std::pair<std::string, Shown>> children;
  bool deep = true, has_summary = false;

  void summarise(std::string text) { summary = text, has_summary = true; }
  void add(std::string name, Shown child) { children.emplace_back(name, std::move(child)); }
  void absorb(Shown other) { children.insert(children.end(), other.children.begin(), other.children.end()); }
  template <class Code>
  void attempt(bool is_summary, Code code) {
    if (!survives(code)) is_summary ? summarise(g_fault) : add("[error]", {g_fault});
  }
};

template <class Code>
Shown value_or_fault(Code code) {
  Shown shown;
  return survives([&] { shown = code(); }) ? shown : Shown{g_fault};
}

// The items of one collection. A loop runs to its own end; only the first items are looked at.
struct Items {
  Shown& out;
  long long size, count = 0;

  bool full() const { return size >= 0 && count >= size; }
  bool next() { return !full() && count++ < g_limit; }
  std::string label() const { return "[" + std::to_string(count - 1) + "]"; }
  void add(std::string name, Shown item) { out.add(name, std::move(item)); }
};

template <class OnNode>
void LinkedListItems(OnNode* node, Items& items, Format format) {
  for (; node && !items.full(); node = (OnNode*)node->natvis_NextPointer()) node->natvis_visit(items, format, items.out);
}

template <class OnNode>
void TreeItems(OnNode* node, Items& items, Format format, int depth = 0) {
  if (!node || items.full() || depth > 1000 || !node->natvis_is_node()) return;
  TreeItems((OnNode*)node->natvis_LeftPointer(), items, format, depth + 1);
  node->natvis_visit(items, format, items.out);
  TreeItems((OnNode*)node->natvis_RightPointer(), items, format, depth + 1);
}

inline int log2(unsigned long long n) { return 63 - __builtin_clzll(n); }
template <class T>
int findNonNull(T const* array, int length) {
  for (int i = 0; i < length; ++i)
    if (array[i]) return i;
  return -1;
}

template <class... Arguments>
std::string print(char const* format, Arguments... arguments) {
  char buffer[64];
  return {buffer, size_t(snprintf(buffer, sizeof buffer, format, arguments...))};
}

inline std::string quoted(std::string const& text) {
  std::string out = "\"";
  for (unsigned char c : text) out += print(c < 32 || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
  return out + '"';
}

template <class Unit>
std::string decode(Unit const* units, long long length) {
  std::string text;
  for (long long i = 0; i < kMaxText && (length < 0 ? units[i] != 0 : i < length); ++i) {
    char32_t c = units[i];
    if (sizeof(Unit) == 2 && c >> 10 == 0x36) c = 0x10000 + (c % 1024 << 10) + units[++i] % 1024;
    int more = sizeof(Unit) == 1 ? 0 : (c > 0x7f) + (c > 0x7ff) + (c > 0xffff);
    text += char(more ? 0xff80 >> more | c >> 6 * more : c);
    while (more--) text += char(0x80 | (c >> 6 * more & 63));
  }
  return text;
}

template <class T>
struct Class {
  static constexpr bool known = false;
};

template <class T>
Shown show(T const& value, Format format);

inline std::map<std::type_index, Shown (*)(void const*, Format)> g_dynamic_types;

template <class T>
bool register_class() {
  if constexpr (std::is_polymorphic_v<T>)
    g_dynamic_types[typeid(T)] = [](void const* object, Format format) { return show(*(T const*)object, format); };
  return true;
}

template <class T>
Shown show_elements(T const* first, long long length, Format format) {
  using Plain = std::remove_cv_t<T>;
  bool is_character = std::is_same_v<Plain, char> || std::is_same_v<Plain, char16_t> || std::is_same_v<Plain, char32_t>;
  if (format.style[0] == 's' || is_character) {
    size_t width = format.style == "su" ? 2 : format.style == "s32" ? 4 : 1;
    if constexpr (!std::is_void_v<T>) width = format.style[0] == 's' ? width : sizeof(T);
    std::string text = width == 1   ? decode((unsigned char const*)first, format.length)
                       : width == 2 ? decode((char16_t const*)first, format.length)
                                    : decode((char32_t const*)first, format.length);
    return {format.bare ? text : quoted(text)};
  }
  Shown out;
  if constexpr (!std::is_void_v<T>) {
    if (length < 0) return format.no_address ? show(*first, format) : Shown{print("%#llx", first)};
    Items items{out, format.deep ? length : 0};
    for (long long i = 0; items.next(); ++i) items.add(items.label(), NATVIS_TRY(show(first[i], {format.style})));
  }
  return out;
}

template <class T>
std::string integer(T value, Format const& format) {
  unsigned long long bits = (std::make_unsigned_t<T>)value;
  if (format.style == "x" || format.style == "X") return (format.bare ? "" : "0x") + print(("%ll" + format.style).c_str(), bits);
  if (format.style == "o") return print("%#llo", bits);
  if (format.style == "b") return "0b" + std::bitset<64>(bits).to_string().substr(63 - log2(bits | 1));
  return std::is_signed_v<T> ? print("%lld", (long long)value) : print("%llu", bits);
}

template <class T>
Shown show(T const& value, Format format) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<Plain, bool>) {
    return {value ? "true" : "false"};
  } else if constexpr (std::is_integral_v<T>) {
    return {integer<Plain>(value, format)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {print(sizeof(T) == 4 ? "%.9g" : "%.17g", double(value))};
  } else if constexpr (std::is_enum_v<T>) {
    return {std::to_string((long long)value)};
  } else if constexpr (std::is_array_v<T>) {
    return show_elements(&value[0], format.length < 0 ? std::extent_v<T> : format.length, format);
  } else if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
    return value || format.length == 0 ? show_elements(value, format.length, format) : Shown{"0x0"};
  } else if constexpr (Class<Plain>::known) {
    if (g_depth == kMaxDepth) return {"{...}"};
    if constexpr (std::is_polymorphic_v<T>) {
      if (!format.static_type && typeid(value) != typeid(T))
        return g_dynamic_types.at(typeid(value))(dynamic_cast<void const*>(&value), format);
    }
    ++g_depth;
    Shown out;
    out.deep = format.deep;
    Plain& object = const_cast<Plain&>(value);
    if (format.raw || !Class<Plain>::visualize(object, out, format, false)) Class<Plain>::members(object, out, format);
    --g_depth;
    return out;
  } else {
    return {"{...}"};
  }
}

std::vector<Shown> roots();

inline void write(FILE* file, Shown const& shown) {
  fprintf(file, "[%s,[", quoted(shown.summary).c_str());
  for (auto const& child : shown.children) {
    fprintf(file, "%s[%s,", &child == &shown.children[0] ? "" : ",", quoted(child.first).c_str());
    write(file, child.second), fputc(']', file);
  }
  fputs("]]", file);
}

inline void on_fault(int number, siginfo_t* info, void*) {
  if (!g_recovery) _exit(70);
  snprintf(g_fault, sizeof g_fault, number == SIGFPE ? "<error: division by zero>" : "<unreadable at %p>", info->si_addr);
  siglongjmp(*g_recovery, 1);
}

inline void on_abort(int) {
  struct sigaction action = {};
  action.sa_sigaction = on_fault, action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(number, &action, nullptr);
  g_limit = atoll(getenv("NATVIS_LIMIT"));
  FILE* file = fopen("natvis.json", "w");
  char separator = '[';
  for (Shown const& root : roots()) fputc(separator, file), write(file, root), separator = ',';
  fputc(']', file);
  _exit(fclose(file));
}

inline auto const g_installed = signal(SIGABRT, on_abort);

}  // namespace natvis
