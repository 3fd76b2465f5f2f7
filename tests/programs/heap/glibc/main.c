// Uses glibc's malloc in every way that it has, and keeps its own books. It is C, so that it runs on
// any version. Each block starts with a header that names what it is for; freed blocks keep theirs.
//
// Arguments: `sbrk` and `blocked` get in malloc's way; `huge` fills more than one mapping of a
// thread's arena; `unmapped` forbids mapped blocks; `glibc.…` restarts it with these tunables.
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum Tag { Small, Large, Mapped, Aligned, Threads, Exited, Lost, TAGS };
static char const* const NAMES[] = {"Small", "Large", "Mapped", "Aligned", "Threads", "Exited", "Lost"};

// glibc writes its links over the first 32 bytes of a freed block, and so not over the magic.
struct Header {
  char overwritten[32];
  uint64_t size;
  uint32_t magic;
  enum Tag tag;
};

struct Books { unsigned long blocks, bytes; } g_books[TAGS];
struct Header* g_blocks[4000];
int g_count, g_argc;
char** g_argv;
pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t g_barrier;

static int wants(char const* word) {
  for (int i = 1; i < g_argc; ++i)
    if (!strcmp(g_argv[i], word)) return 1;
  return 0;
}

// The header claims all that malloc says is usable, so a block that is read too small is reported.
static struct Header* label(enum Tag tag, void* block) {
  struct Header* header = block;
  size_t size = malloc_usable_size(block) - sizeof *header;
  memset(block, 0, size < 8192 ? size + sizeof *header : sizeof *header);
  header->size = size, header->magic = 0xA110CA7E, header->tag = tag;
  g_books[tag].blocks += 1, g_books[tag].bytes += size;
  return header;
}

// Frees every second block, so that none merges with its neighbour.
static void churn(enum Tag tag, int count, size_t size) {
  pthread_mutex_lock(&g_mutex);
  struct Header** blocks = g_blocks + g_count;
  g_count += count;
  size += sizeof(struct Header);
  for (int i = 0; i < count; ++i) {
    void* block = tag == Aligned ? memalign(32 << i % 9, size) : malloc(size);
    blocks[i] = label(tag, tag == Aligned && i == 2 ? realloc(block, 2 * size) : block);
  }
  for (int i = 1; i < count; i += 2) {
    g_books[tag].blocks -= 1, g_books[tag].bytes -= blocks[i]->size;
    free(blocks[i]), blocks[i] = NULL;
  }
  pthread_mutex_unlock(&g_mutex);
}

// These threads stay alive, and so do their caches. The last one's stays empty.
static void* work(void* frees) {
  churn(Threads, frees ? 40 : 1, 8);
  if (frees) churn(Threads, 40, 300), churn(Threads, 10, 5000);
  pthread_barrier_wait(&g_barrier);
  pthread_barrier_wait(&g_barrier);
  return NULL;
}

// Its stack is kept for the next thread, with the only pointers to the lost blocks still on it.
static void* work_and_exit(void* unused) {
  churn(Exited, wants("huge") ? 700 : 30, 100000), churn(Exited, 30, 40);
  void* volatile lost[2000];
  for (int i = 0; i < 5; ++i) lost[i] = label(Lost, malloc(i ? 3000 : 3000000));
  churn(Exited, 1, 50000);
  return unused;
}

// GDB would write all 64 MiB that each arena reserves to the core, where the kernel writes none.
static void leave_reservations_out(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  unsigned long start, end;
  for (char access[5]; fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, access) == 3;)
    if (!strcmp(access, "---p")) madvise((void*)start, end - start, MADV_DONTDUMP);
  fclose(maps);
}

int main(int argc, char** argv) {
  g_argc = argc, g_argv = argv;
  if (argc > 1 && !strncmp(argv[argc - 1], "glibc.", 6)) {
    setenv("GLIBC_TUNABLES", argv[argc - 1], 1);
    argv[argc - 1] = NULL;
    execv(argv[0], argv);
  }
  if (wants("unmapped")) mallopt(M_MMAP_MAX, 0);
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  // Before the first free, this makes newer versions put their cache into a chunk that is too large for it.
  churn(Small, 1, 720), churn(Small, 1, 8);
  g_books[Small].blocks -= 1, g_books[Small].bytes -= g_blocks[0]->size;
  g_blocks[0] = label(Small, realloc(g_blocks[0], 5000));

  for (int i = 0; wants("sbrk") && i < 3; ++i) {
    memset(sbrk(5000), 0x21, 5000);
    churn(Large, 6, 100000);
  }
  if (wants("blocked")) {
    void* above = (void*)(((uintptr_t)sbrk(0) + 4095) & ~(uintptr_t)4095);
    mmap(above, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    churn(Large, 14, 100000), churn(Mapped, 1, 200000), churn(Large, 24, 100000);
  }

  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 256 << 10);
  // From 2.42 the guard page is part of the stack's mapping, which GDB then fails to read.
  pthread_attr_setguardsize(&small_stack, 0);
  pthread_barrier_init(&g_barrier, NULL, 4);
  pthread_t thread;
  for (uintptr_t i = 0; i < 3; ++i) pthread_create(&thread, &small_stack, work, (void*)i);
  pthread_barrier_wait(&g_barrier);
  pthread_create(&thread, &small_stack, work_and_exit, NULL);
  pthread_join(thread, NULL);

  churn(Mapped, 5, 300000), churn(Aligned, 18, 100), churn(Aligned, 9, 200000);
  churn(Large, 30, 20000), churn(Large, 10, 2000), churn(Small, 100, 500), churn(Small, 100, 16);

  leave_reservations_out();
  FILE* file = fopen("truth.json", "w");
  for (int tag = 0; tag < TAGS; ++tag)
    fprintf(file, "%c\"%s\": {\"blocks\": %lu, \"bytes\": %lu}", tag ? ',' : '{', NAMES[tag],
            g_books[tag].blocks, g_books[tag].bytes);
  fputs("}", file);
  fclose(file);
  abort();
}
