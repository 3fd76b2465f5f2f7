// Memory that is held in all the ways that a type does not plainly say. Only `lost` is leaked.
#include <unistd.h>

#include <any>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

struct Ring {
  Ring* next;
  Ring* previous;
  std::string name;
};

struct State {
  std::function<size_t()> closure;
  std::any anything;
  std::deque<std::string> log;
  Ring* ring;
  uintptr_t tagged;
  char** names;
  std::vector<int> numbers;
};

State* g_state;
thread_local std::vector<int> t_scratch;

[[gnu::noinline]] static void lose(int count) {
  for (int i = 0; i < count; ++i) {
    void* volatile lost = calloc(1, 600);
    lost = nullptr;
  }
  volatile char stale[1 << 14];
  for (auto& byte : stale) byte = 0;
}

int main(int argc, char**) {
  State& state = *(g_state = new State());
  state.closure = [text = std::string(100, 'c')] { return text.size(); };
  state.anything = std::string(300, 'a');
  for (int i = 0; i < 100; ++i) state.log.emplace_back(50, 'l');
  Ring* head = state.ring = new Ring{nullptr, nullptr, ""};
  head->next = head->previous = head;
  for (int i = 0; i < 500; ++i) head->next = head->next->previous = new Ring{head->next, head, std::string(40, 'n')};
  state.tagged = uintptr_t(malloc(999)) | 1;
  state.names = new char*[10];
  for (int i = 0; i < 10; ++i) state.names[i] = strdup("a name");
  state.numbers.resize(1000);
  std::thread([] {
    t_scratch.resize(5000);
    std::vector<long> local(7777);
    pause();
  }).detach();
  lose(3);
  usleep(200'000);
  FILE* truth = fopen("truth.json", "w");
  fputs("{\"lost\": 3}", truth);
  fclose(truth);
  if (argc > 1) free(state.numbers.data());
  abort();
}
