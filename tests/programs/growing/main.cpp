// Takes another megabyte or so for each line of its input.
#include <cstdio>
#include <vector>

int g_rounds;
std::vector<std::vector<char>> g_chunks;

int main() {
  puts("ready"), fflush(stdout);
  while (getchar() != EOF) {
    g_chunks.emplace_back(1500000, char(++g_rounds));
    puts("grown"), fflush(stdout);
  }
}
