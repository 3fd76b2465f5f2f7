// Allocates blocks with a tagged header in every place that glibc has for them, frees some into
// every kind of bin, and keeps its own books. Freed blocks keep their headers.
#include <malloc.h>
#include <pthread.h>

#include "expect.hpp"
using namespace truth;

enum Tag : uint32_t { Tcache, Fast, Small, Large, Mapped, Threads, Aligned, kTags };
char const* const kNames[] = {"Tcache", "Fast", "Small", "Large", "Mapped", "Threads", "Aligned"};

// glibc writes its links over the first 32 bytes of a freed block, and so not over the magic.
struct Header {
  char overwritten[32];
  uint64_t size;
  uint32_t magic;
  Tag tag;
};

struct Books { uint64_t blocks, bytes; };
Books g_books[kTags];
Header* g_blocks[4000];
int g_count;
pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t g_barrier;

// Frees every second block, so that none merges with its neighbour.
void churn(Tag tag, int count, size_t size) {
  pthread_mutex_lock(&g_mutex);
  Header** blocks = g_blocks + g_count;
  g_count += count;
  for (int i = 0; i < count; ++i) {
    size_t total = sizeof(Header) + size;
    blocks[i] = static_cast<Header*>(tag == Aligned ? memalign(4096, total) : malloc(total));
    *blocks[i] = {{}, size, 0xA110CA7E, tag};
  }
  for (int i = 0; i < count; ++i) {
    if (i % 2) free(blocks[i]), blocks[i] = nullptr;
    else g_books[tag].blocks += 1, g_books[tag].bytes += size;
  }
  pthread_mutex_unlock(&g_mutex);
}

// The threads stay alive, and so do their caches.
void* work(void*) {
  churn(Threads, 40, 8), churn(Threads, 40, 300), churn(Threads, 10, 5000);
  pthread_barrier_wait(&g_barrier);
  pthread_barrier_wait(&g_barrier);
  return nullptr;
}

int main() {
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  pthread_barrier_init(&g_barrier, nullptr, 4);
  for (int i = 0; i < 3; ++i) {
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
  }
  pthread_barrier_wait(&g_barrier);
  churn(Mapped, 5, 1 << 20), churn(Aligned, 6, 100), churn(Aligned, 3, 1 << 20);
  churn(Large, 30, 20000), churn(Small, 100, 500), churn(Tcache, 10, 200), churn(Fast, 100, 16);
  for (int tag = 0; tag < kTags; ++tag)
    holds(kNames[tag], object({{"blocks", g_books[tag].blocks}, {"bytes", g_books[tag].bytes}}));
  crash();
}
