// Plants a seeded set of blocks and leaks with any malloc, and writes their numbers to truth.json.
//
//   planted BLOCKS [exit|--wait]
//
// The main thread and two others allocate BLOCKS blocks each. One of those two exits, and a fourth
// thread only frees. With 0 the same threads run, so what is left is the C library's own blocks.
// It aborts at the end, or with `exit` returns, so that LeakSanitizer can report. With `--wait` it
// prints "ready" and stands still.
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAIN, STAYS, EXITS, OWNERS };
enum { MAX_BLOCKS = 20000, SPECIAL = 10, KIB = 1024, MIB = KIB * KIB };

struct Owner {
  uint64_t random;
  // What the blocks are aligned to, in sum: no malloc adds more than that to align them.
  size_t alignments;
  size_t leaked_blocks, leaked_bytes, leaked_requested;
  void* blocks[MAX_BLOCKS];
  void* special[SPECIAL];
};

struct Owner g_owners[OWNERS];
static size_t g_count;
static pthread_barrier_t g_allocated;
static sem_t g_may_free, g_done;

static uint64_t draw(struct Owner* owner, uint64_t below) {
  owner->random = owner->random * 6364136223846793005u + 1442695040888963407u;
  return (owner->random >> 33) % below;
}

static size_t draw_size(struct Owner* owner) {
  uint64_t kind = draw(owner, 200);
  return 1 + draw(owner, kind == 0 ? 300 * KIB : kind < 4 ? 40 * KIB : kind < 40 ? 2 * KIB : 160);
}

// What an earlier use left in a block could point at a leak, and hide it.
static void* cleared(void* block) { return memset(block, 0, malloc_usable_size(block)); }

static void* leak(struct Owner* owner, size_t size) {
  void* block = cleared(malloc(size));
  owner->leaked_blocks += 1;
  owner->leaked_bytes += malloc_usable_size(block);
  owner->leaked_requested += size;
  return block;
}

static void allocate_special(struct Owner* owner) {
  const size_t alignments[] = {64, 256, 4 * KIB, 64 * KIB, 2 * MIB, 32 * MIB};
  size_t count = owner == &g_owners[MAIN] ? 6 : 5, next = 0;
  for (; next < count; ++next) {
    // Early versions of mimalloc 2 refuse the largest alignments.
    if (posix_memalign(&owner->special[next], alignments[next], 3000 + 100 * next)) continue;
    cleared(owner->special[next]);
    owner->alignments += alignments[next];
  }
  owner->special[next++] = calloc(1, 3 * MIB + 5);
  if (owner == &g_owners[EXITS]) owner->special[next++] = calloc(1, 20 * MIB);
  owner->special[SPECIAL - 1] = calloc(1, 5 * MIB);
}

static void release(void** block) {
  free(*block);
  *block = NULL;
}

static void allocate(struct Owner* owner) {
  owner->random = 2024 + (uint64_t)(owner - g_owners);
  free(cleared(malloc(1)));
  if (g_count > 0) allocate_special(owner);
  for (size_t index = 0; index < g_count; ++index) {
    if (index % 48 != 0) {
      owner->blocks[index] = cleared(malloc(draw_size(owner)));
      continue;
    }
    // One leak points at another, and only a block that will be freed points at the first.
    void** first = leak(owner, 16 + draw_size(owner));
    first[1] = leak(owner, draw_size(owner));
    void** doomed = owner->blocks[index] = cleared(malloc(96));
    doomed[6] = first;
  }
}

// Frees one block in four, then a stretch long enough to empty whole pages, and uses some again.
static void churn(struct Owner* owner) {
  if (g_count == 0) return;
  release(&owner->special[SPECIAL - 1]);
  for (size_t index = 0; index < g_count; index += 4) release(&owner->blocks[index]);
  for (size_t index = g_count / 2; index < g_count * 3 / 4; ++index) release(&owner->blocks[index]);
  for (size_t index = 3; index < g_count; index += 16)
    owner->blocks[index] = cleared(realloc(owner->blocks[index], draw_size(owner)));
}

// Overwrites the pointers that earlier calls left on the stack.
static void scrub_stack(void) {
  char below[32 * KIB];
  memset(below, 0, sizeof below);
}

// The threads take turns, because glibc 2.17 counts its large blocks without a lock.
static void alone(void (*step)(struct Owner*), struct Owner* owner) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  step(owner);
  pthread_mutex_unlock(&turn);
}

static void work(struct Owner* owner) {
  alone(allocate, owner);
  pthread_barrier_wait(&g_allocated);
  alone(churn, owner);
}

static void rest(void) {
  sem_post(&g_done);
  for (;;) pause();
}

static void* run_owner(void* owner) {
  work(owner);
  scrub_stack();
  if (owner == &g_owners[STAYS]) rest();
  return NULL;
}

static void free_others_blocks(void) {
  free(cleared(malloc(1)));
  for (size_t index = 1; index < g_count; index += 4)
    for (int owner = 0; owner < OWNERS; ++owner) release(&g_owners[owner].blocks[index]);
}

static void* run_freer(void* unused) {
  sem_wait(&g_may_free);
  free_others_blocks();
  scrub_stack();
  rest();
  return unused;
}

static void write_truth(void) {
  size_t blocks = 0, bytes = 0, alignments = 0, leaks = 0, leaked = 0, requested = 0;
  for (struct Owner* owner = g_owners; owner < g_owners + OWNERS; ++owner) {
    for (size_t index = 0; index < g_count + SPECIAL; ++index) {
      void* block = index < g_count ? owner->blocks[index] : owner->special[index - g_count];
      if (block) blocks += 1, bytes += malloc_usable_size(block);
    }
    alignments += owner->alignments;
    leaks += owner->leaked_blocks, leaked += owner->leaked_bytes;
    requested += owner->leaked_requested;
  }
  // A FILE would be one more block.
  char text[400];
  int length = snprintf(text, sizeof text,
                        "{\"blocks\": %zu, \"bytes\": %zu, \"alignments\": %zu, \"sample\": %zu,"
                        " \"of_exited_thread\": %zu, \"leaks\": {\"blocks\": %zu, \"bytes\": %zu}, \"leaks_requested\": %zu}",
                        blocks + leaks, bytes + leaked, alignments,
                        (size_t)g_owners[MAIN].blocks[2], (size_t)g_owners[EXITS].blocks[2],
                        leaks, leaked, requested);
  int file = open("truth.json", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  if (write(file, text, (size_t)length) != length) _exit(2);
}

int main(int argc, char** argv) {
  if (argc < 2 || (g_count = strtoul(argv[1], NULL, 10)) > MAX_BLOCKS) return 2;
  pthread_barrier_init(&g_allocated, NULL, OWNERS);
  sem_init(&g_may_free, 0, 0);
  sem_init(&g_done, 0, 0);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 512 * KIB);
  pthread_t stays, exits, freer;
  pthread_create(&stays, &small, run_owner, &g_owners[STAYS]);
  pthread_create(&exits, &small, run_owner, &g_owners[EXITS]);
  pthread_create(&freer, &small, run_freer, NULL);
  work(&g_owners[MAIN]);
  pthread_join(exits, NULL);
  sem_wait(&g_done);
  sem_post(&g_may_free);
  sem_wait(&g_done);
  write_truth();
  scrub_stack();
  if (argc == 2) abort();
  if (strcmp(argv[2], "--wait") == 0 && write(STDOUT_FILENO, "ready\n", 6) == 6) rest();
  return 0;
}
