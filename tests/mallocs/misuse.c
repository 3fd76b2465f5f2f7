// Misuses one block in the way that its argument names, writes the block's address, and aborts.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 300, SIZE = 72 };

char* g_blocks[COUNT];

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  FILE* truth = fopen("truth.json", "w");
  for (int index = 0; index < COUNT; ++index) g_blocks[index] = calloc(1, SIZE);
  int is_alone = strcmp(argv[1], "free-only-block-twice") == 0;
  char* victim = is_alone ? malloc(200) : g_blocks[100];
  fprintf(truth, "{\"victim\": %zu}", (size_t)victim);
  fflush(truth);
  if (strcmp(argv[1], "overrun") == 0) {
    memset(victim, 'x', SIZE + 1);
  } else if (strcmp(argv[1], "nothing") != 0) {
    free(victim);
    free(g_blocks[101]);
    if (is_alone || strcmp(argv[1], "free-twice") == 0) free(victim);
    if (strcmp(argv[1], "write-after-free") == 0) memset(victim, 'x', SIZE);
  }
  abort();
}
