// Parameters that the optimiser keeps in registers, where they have no address.
#include <array>
#include <optional>
#include <variant>

#include "expect.hpp"
using namespace truth;

int* volatile g_nowhere;

[[gnu::noinline]] void fault(std::optional<int> maybe, std::array<short, 2> pair, std::variant<int, float> either) {
  *g_nowhere = 1;
  asm volatile("" : : "r"(*maybe), "r"(maybe.has_value()), "r"(pair[0]),
               "r"(pair[1]), "r"(either.index()), "r"(*std::get_if<int>(&either)) : "memory");
}

int main(int argc, char**) {
  holds("maybe", argc), holds("pair", list({argc, 2})), holds("either", argc + 2);
  write_file("truth.json", g_truth.text);
  auto* volatile call = fault;
  call(argc, {short(argc), 2}, argc + 2);
}
