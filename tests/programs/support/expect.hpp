// Lets a test program say what it holds (truth.json) and how that must look (shown.json).
#pragma once
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

namespace truth {

// A value in the form that `rookscope export` has to give.
struct Json {
  std::string text;

  Json() = default;
  Json(std::nullptr_t) : text("null") {}
  Json(char const* string) : Json(std::string(string)) {}
  Json(std::string const& string) : text("\"") {
    for (unsigned char c : string) append(c < 32 || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
    text += '"';
  }
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Json(T number) {
    if constexpr (std::is_same_v<T, bool>) text = number ? "true" : "false";
    else if constexpr (std::is_unsigned_v<T>) append("%llu", (unsigned long long)number);
    else if constexpr (std::is_integral_v<T>) append("%lld", (long long)number);
    else if (std::isnan(number)) text = "\"NaN\"";
    else if (std::isinf(number)) text = number < 0 ? "\"-Infinity\"" : "\"Infinity\"";
    else append(sizeof(T) == 4 ? "%.9g" : "%.17g", double(number));
  }

  // These make an array or an object of a default-constructed Json, and then extend it.
  Json& add(Json const& item) { return extend('[', item.text, ']'); }
  Json& add(std::string const& name, Json const& value) { return extend('{', Json(name).text + ":" + value.text, '}'); }

 private:
  template <class T>
  void append(char const* format, T value) {
    char buffer[40];
    text.append(buffer, snprintf(buffer, sizeof buffer, format, value));
  }
  Json& extend(char open, std::string const& element, char close) {
    if (text.size() <= 2) text = open;
    else text.back() = ',';
    text += element + close;
    return *this;
  }
};

using Entries = std::initializer_list<std::pair<char const*, Json>>;

inline Json list(std::initializer_list<Json> items) {
  Json array;
  array.text = "[]";
  for (Json const& item : items) array.add(item);
  return array;
}

inline Json object(Entries members) {
  Json result;
  result.text = "{}";
  for (auto const& [name, value] : members) result.add(name, value);
  return result;
}

template <class Range>
Json each(Range const& range) {
  Json array = list({});
  for (auto const& item : range) array.add(item);
  return array;
}

inline Json address(void const* pointer) {
  char text[24];
  snprintf(text, sizeof text, "0x%llx", (unsigned long long)uintptr_t(pointer));
  return text;
}

// A value that cannot be shown. `pattern` is a regular expression for the reader's message.
inline Json failure(char const* pattern = "") { return object({{"$error", pattern}}); }

inline Json g_truth = object({});
inline Json g_shown = object({});

inline void holds(char const* expression, Json const& value) { g_truth.add(expression, value); }

// The one-line form and, if given, every child's name and one-line form. `*` matches anything.
inline void shows(char const* expression, std::string const& summary) { g_shown.add(expression, list({summary})); }
inline void shows(char const* expression, std::string const& summary, Entries children) {
  Json pairs = list({});
  for (auto const& [name, text] : children) pairs.add(list({name, text}));
  g_shown.add(expression, list({summary, pairs}));
}

inline void write_file(char const* name, std::string const& text) {
  FILE* file = fopen(name, "w");
  if (!file || fwrite(text.data(), 1, text.size(), file) != text.size() || fclose(file)) perror(name), exit(1);
}

[[noreturn]] inline void crash() {
  write_file("truth.json", g_truth.text);
  write_file("shown.json", g_shown.text);
  abort();
}

}  // namespace truth
