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

int main(int, char** arguments) { return run_case(arguments[1]) + g_sink; }
