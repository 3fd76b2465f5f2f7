// What a generated C++ program fills its variables with, and how it writes down what they hold.
// It includes little, because the time to compile is most of a seed's cost.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include <new>

// The shared library hides its symbols, but has to share this state with the program.
#pragma GCC visibility push(default)
namespace truth {

// A layout gives this every variable as a field, so that one `export` reads them all.
struct Everything {};

inline unsigned long long g_random;
inline FILE* g_file;
inline bool g_needs_comma;

inline unsigned long long bits() {
  g_random = g_random * 6364136223846793005u + 1442695040888963407u;
  return g_random ^ g_random >> 29;
}
inline int below(int end) { return (bits() >> 20) % end; }
// Mostly not zero, since an empty container says nothing about its element type.
inline int count() { return below(8) ? 1 + below(3) : 0; }
inline double fraction() { return (below(4000) - 2000) / 8.0; }
inline char const* words() { return &"more text than fits inside the string itself"[below(45)]; }

// Constructs in place, so that elements need not be movable.
template <class Container>
void resize(Container& container) { new (&container) Container(count()); }

template <class T>
T plain(T);

inline FILE* next(bool needs_comma = true) {
  if (g_needs_comma) fputc(',', g_file);
  g_needs_comma = needs_comma;
  return g_file;
}
inline void open(char bracket) { fputc(bracket, next(false)); }
inline void close(char bracket) { fputc(bracket, g_file), g_needs_comma = true; }
inline void key(char const* name) { fprintf(next(false), "\"%s\":", name); }
inline void word(char const* json) { fputs(json, next()); }
inline void text(char const* string) { fprintf(next(), "\"%s\"", string); }
inline void integer(long long number) { fprintf(next(), "%lld", number); }
inline void natural(unsigned long long number) { fprintf(next(), "%llu", number); }
inline void real(double number) { fprintf(next(), "%.3f", number); }

inline void begin(int seed) { g_random = seed, g_file = fopen("truth.json", "w"), open('{'); }
inline void crash() { close('}'), fclose(g_file), abort(); }

}  // namespace truth
#pragma GCC visibility pop
