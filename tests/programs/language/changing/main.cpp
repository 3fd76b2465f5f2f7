// Stops at `checkpoint` three times, with other contents each time. With an argument, holds
// that many elements instead, and crashes.
#include <cstdlib>

struct Span { int* data; int size; };
struct Link { Link* next; int value; };
struct List { Link* head; int size; };

Span g_span;
List g_list;

[[gnu::noinline]] void checkpoint() { asm volatile("" : : : "memory"); }

static void push(int value) {
  g_span.data = static_cast<int*>(realloc(g_span.data, (g_span.size + 1) * sizeof(int)));
  g_span.data[g_span.size++] = value;
  g_list = {new Link{g_list.head, value}, g_list.size + 1};
}

static void fill(int count) {
  g_span = {new int[count], count};
  g_list = {new Link[count], count};
  for (int i = 0; i < count; ++i) {
    g_span.data[i] = i * 3;
    g_list.head[i] = {i + 1 < count ? g_list.head + i + 1 : nullptr, i * 3};
  }
}

int main(int argc, char** argv) {
  if (argc > 1) fill(atoi(argv[1])), abort();
  push(1);
  checkpoint();
  push(2), push(3);
  checkpoint();
  g_span.data[1] = g_list.head->next->value = 20;
  checkpoint();
}
