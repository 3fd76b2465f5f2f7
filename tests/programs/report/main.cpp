// Has markup wherever the report shows the program's text: values, keys, leaks and arguments.
#include <map>
#include <vector>

#include "expect.hpp"

char const* const kMarkup = "</script><img id=SECRET src=x onerror=alert(1)><!--";
std::string g_text = kMarkup;
std::map<std::string, std::vector<char>> g_files;

[[gnu::noinline]] void lose() {
  for (int i = 0; i < 20; ++i) {
    char* volatile lost = strdup("<b id=SECRET>lost</b>");
    lost = nullptr;
  }
}

int main() {
  lose();
  g_files[kMarkup].resize(90'000), g_files["small"].reserve(30'000);
  std::string local = kMarkup;
  truth::holds("markup", local);
  truth::crash();
}
