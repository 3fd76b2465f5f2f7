// The zoo for Microsoft's ABI.
#include "faults.hpp"

// As Microsoft's library lays them out.
namespace std {
struct exception {
  virtual ~exception() = default;
  char const* text;
  bool owns_text = false;
};
struct runtime_error : exception {};
struct bad_alloc : exception {};
}

template <class Error> NOINLINE Error error(char const* text) {
  Error made;
  made.text = text;
  return made;
}
CASE(runtime_error) { throw error<std::runtime_error>("missing asset: hero.mesh"); }
CASE(bad_alloc) { throw error<std::bad_alloc>("bad allocation"); }
CASE(thrown_text) { throw "just text"; }

using Filter = long (*)(void*);
extern "C" Filter SetUnhandledExceptionFilter(Filter);

// After an overflow, too little of the stack is left to write a dump. The filter never returns.
static Filter g_write_dump;
alignas(16) static char g_spare_stack[1 << 20];
static long on_spare_stack(void* exception) {
  asm volatile("mov %0, %%rsp; call *%1" : : "r"(g_spare_stack + sizeof g_spare_stack - 64), "r"(g_write_dump), "c"(exception));
  return 0;
}

int main(int, char** arguments) {
  if (!strcmp(arguments[1], "recursion")) g_write_dump = SetUnhandledExceptionFilter(on_spare_stack);
  return run_case(arguments[1]) + g_sink;
}
