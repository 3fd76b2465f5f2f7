// Makes a row of blocks and writes over a header in the middle: malloc's or, with an argument, its own.
#include "expect.hpp"
using namespace truth;

struct Header { uint64_t size; uint32_t magic; uint32_t tag; };
constexpr int kBlocks = 100, kVictim = 50, kSize = 2000;
Header* g_blocks[kBlocks];

int main(int argc, char**) {
  for (Header*& block : g_blocks) {
    block = static_cast<Header*>(calloc(1, sizeof(Header) + kSize));
    *block = {kSize, 0xA110CA7E, 7};
  }
  holds("blocks", kBlocks);
  for (auto [name, at] : {std::pair{"before", kVictim - 1}, {"victim", kVictim}, {"after", kVictim + 1}})
    holds(name, uintptr_t(g_blocks[at]));
  if (argc > 1) g_blocks[kVictim]->size = 0x4141414141;
  else memset(reinterpret_cast<size_t*>(g_blocks[kVictim]) - 1, 0x41, sizeof(size_t));
  crash();
}
