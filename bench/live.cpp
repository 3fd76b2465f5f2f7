// Holds argv[1] strings of 200 characters, and answers each line with its longest pause, in seconds,
// since the line before.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

std::vector<std::string> g_strings;

int main(int, char** argv) {
  using Clock = std::chrono::steady_clock;
  g_strings.assign(atol(argv[1]), std::string(200, 'x'));
  dprintf(1, "ready\n");
  double longest = 0;
  for (auto last = Clock::now();;) {
    pollfd input = {0, POLLIN, 0};
    bool is_asked = poll(&input, 1, 1) > 0;
    auto now = Clock::now();
    longest = std::max(longest, std::chrono::duration<double>(now - last).count());
    last = now;
    if (!is_asked) continue;
    char line;
    if (read(0, &line, 1) != 1) return 0;
    dprintf(1, "%f\n", longest);
    longest = 0;
  }
}
