// A heap with `argv[2]` of whatever `argv[1]` names.
#include <cstdlib>
#include <string_view>
#include <thread>

struct Link {
  Link* next;
};
Link* g_list;

// Block `n` is `n` bytes into `bytes`, under the tag `n`.
struct Pool {
  char* bytes;
  long count;
} g_pool;

struct Header {
  long magic, size;
} g_no_header;
struct Damaged {
  long count;
} g_damaged;

struct Broken {
  int is_sound;
};
struct Shelf {
  Broken* items;
  long count;
} g_shelf;

long* g_referrers[100];
void** g_blocks;

void fill(std::string_view what, long count) {
  if (what == "links") {
    for (long i = 0; i < count; ++i) g_list = new Link{g_list};
  } else if (what == "tags") {
    g_pool = {(char*)calloc(count, 1), count};
  } else if (what == "values") {
    g_shelf = {new Broken[count]{}, count};
  } else if (what == "referrers") {
    g_referrers[0] = new long;
    for (long i = 1; i < count; ++i) g_referrers[i] = g_referrers[0];
  } else if (what == "pool headers") {
    g_damaged.count = count;
  } else if (what == "headers") {
    for (long i = 0; i < count; ++i) new Header{0x600dc0de, 4096};
  } else if (what == "chunks") {
    // Far enough apart for the walk to find its way again after each.
    g_blocks = new void*[10 * count + 10];
    for (long i = 0; i < 10 * count + 10; ++i) g_blocks[i] = calloc(24, 1);
    for (long i = 1; i <= count; ++i) ((long*)g_blocks[10 * i])[-1] = -1;
  }
}

int main(int, char** arguments) {
  // On a thread that ends, so that no register or stack points at a block.
  std::thread(fill, arguments[1], atol(arguments[2])).join();
  __builtin_trap();
}
