// Defines malloc itself, and loses 100 blocks. With FORWARD, it only counts the calls to glibc's.
// Without, it has a pool of its own, although glibc's malloc is in use too.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#ifdef FORWARD
void* __libc_malloc(size_t);
int g_calls;
void* malloc(size_t size) { return ++g_calls, __libc_malloc(size); }
#else
static _Alignas(16) char g_pool[1 << 16];
static size_t g_used;
void* malloc(size_t size) { return g_used += (size + 15) & ~15ul, g_pool + sizeof g_pool - g_used; }
void free(void* block) { (void)block; }
#endif

void* g_aligned;

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) g_aligned = memalign(64, 100);
  for (int i = 0; i < 100; ++i) memset(malloc(300), 1, 300);
  abort();
}
