// Containers whose members' names say nothing or mislead, and types that only look like containers.
#include <vector>

#include "items.hpp"

template <class T>
T* zeroed(size_t count) { return static_cast<T*>(calloc(count, sizeof(T))); }

// The names of the size and the capacity are swapped.
template <class T>
struct Swapped {
  T* data = nullptr;
  unsigned size = 0, capacity = 0;
  void fill(unsigned count, unsigned room) {
    data = zeroed<T>(room), size = room, capacity = count;
    for (unsigned i = 0; i < count; ++i) data[i] = number(i);
  }
  T const* begin() const { return data; }
  T const* end() const { return data + capacity; }
};

template <class T>
struct Erased {
  size_t a;
  void* b;
  size_t c;
  Erased(size_t count, size_t room) : a(room), b(zeroed<T>(room)), c(count) {
    for (size_t i = 0; i < count; ++i) static_cast<T*>(b)[i] = number(i);
  }
  T const* begin() const { return static_cast<T*>(b); }
  T const* end() const { return begin() + c; }
};

// As C would have it: the type has only a typedef's name, and its elements only a size.
typedef struct {
  void* bytes;
  size_t count, capacity, element_size;
} Untyped;

typedef struct {
  char* p;
  int a, b;
} Buffer;

struct Packet {
  int count, capacity;
  long items[];
};

struct Ring {
  int* p;
  int a, b, c;
};

struct Counters {
  short slots[16];
  unsigned x, y;
};

// No instance has moved its front yet.
template <class T>
struct NewRing {
  T* data;
  size_t head, count, capacity;
};

struct Chain {
  struct Node { Node* p; long v; } * a = nullptr;
  int b = 0;
};

template <class K, class V>
struct Tree {
  struct Node { Node* x; K k; V v; Node* y; } * r = nullptr;
  V& operator[](K key) {
    Node** at = &r;
    while (*at) at = key < (*at)->k ? &(*at)->y : &(*at)->x;
    return (*at = new Node{nullptr, key, {}, nullptr})->v;
  }
  void add_to(truth::Json& array, Node* node) {
    if (node) add_to(array, node->y), array.add(truth::list({node->k, node->v})), add_to(array, node->x);
  }
};

// The head is a node without an item, on the heap.
template <class T>
struct Headed {
  struct Node { Node *prev, *next; T value; } * head = new Node{};
  size_t count = 0;
  Headed() { head->prev = head->next = head; }
  void push_back(T value) { head->prev = head->prev->next = new Node{head->prev, head, value}, ++count; }
};

struct Circle {
  struct Node { Node* next; int value; } * current = nullptr;
  int length = 0;
};

struct OpenTable {
  struct Entry { int key, value; } * entries = zeroed<Entry>(64);
  size_t size = 0, capacity = 64;
};

struct ChainedTable {
  struct Node { Node* next; int key; }** buckets = zeroed<Node*>(32);
  size_t size = 0, capacity = 32;
};

// It points at its own type, and no member's name says that it is a count.
struct Scope {
  OpenTable::Entry* entries;
  size_t usedslots, allslots;
  Scope* parent;
};

struct Player { char* name; int health, level; };
struct Sprite { Point* origin; float x, y; };
struct World { std::vector<int> ids; int frame; };
struct Mesh { Point* vertices; int vertex_count, material; };

template <class T>
struct Damaged { T* data; size_t size, capacity; };

Swapped<int> g_swapped;
Swapped<double> g_swapped_2;
Erased<short> g_erased(30, 50);
Erased<double> g_erased_2(9, 16);
Untyped g_untyped{zeroed<char>(20 * 3), 2, 20, 3};
Buffer g_buffer{zeroed<char>(100), 100, 11};
Packet* g_packet = static_cast<Packet*>(calloc(1, sizeof(Packet) + 20 * sizeof(long)));
Ring g_ring{zeroed<int>(20), 6, 20, 17};
Counters g_counters{{}, 1010, 1005};
NewRing<int> g_new_ring{zeroed<int>(32), 0, 3, 32};
Chain g_chain;
Tree<int, int> g_tree;
Headed<int> g_headed, g_headed_2;
Circle g_circle;
OpenTable g_open_table;
ChainedTable g_chained_table;
Scope g_scope{g_open_table.entries, 20, 64, nullptr};
Player g_player{strdup("ada"), 10, 3};
Sprite g_sprite{new Point{1, 2}, 3, 4};
World g_world{{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, 7};
Mesh g_mesh{zeroed<Point>(12), 12, 3};
std::vector<Damaged<long>> g_damaged;

int main() {
  using truth::holds, truth::list;
  g_swapped.fill(21, 32), g_swapped_2.fill(3, 10);
  HOLDS(g_swapped), HOLDS(g_swapped_2), HOLDS(g_erased), HOLDS(g_erased_2);

  memcpy(g_untyped.bytes, "\1\2\3\4\5\6", 6), holds("g_untyped", list({list({1, 2, 3}), list({4, 5, 6})}));
  strcpy(g_buffer.p, "hello there"), holds("g_buffer", "hello there");
  *g_packet = {2, 20}, g_packet->items[0] = 5, g_packet->items[1] = 6, holds("*g_packet", list({5, 6}));
  for (int i = 0; i < 6; ++i) g_ring.p[(17 + i) % 20] = i + 1;
  holds("g_ring", list({1, 2, 3, 4, 5, 6}));

  for (int i = 0; i < 5; ++i) g_counters.slots[(1005 + i) % 16] = i + 1;
  holds("g_counters", list({1, 2, 3, 4, 5}));
  for (int i = 0; i < 3; ++i) g_new_ring.data[i] = i + 1;
  holds("g_new_ring", list({1, 2, 3}));

  for (long value : {4, 3, 2, 1}) g_chain.a = new Chain::Node{g_chain.a, value}, ++g_chain.b;
  holds("g_chain", list({1, 2, 3, 4}));
  truth::Json entries = list({});
  assign(g_tree, 20), g_tree.add_to(entries, g_tree.r), holds("g_tree", entries);
  for (int value : {7, 8, 9, 10}) g_headed.push_back(value);
  holds("g_headed", list({7, 8, 9, 10})), holds("g_headed_2", list({}));
  g_circle = {new Circle::Node{new Circle::Node{new Circle::Node{nullptr, 3}, 2}, 1}, 3};
  g_circle.current->next->next->next = g_circle.current, holds("g_circle", list({1, 2, 3}));

  for (int i = 0; i < 20; ++i) {
    int at = number(i) % 64;
    while (g_open_table.entries[at].key) at = (at + 1) % 64;
    g_open_table.entries[at] = {number(i), i}, ++g_open_table.size;
    auto& bucket = g_chained_table.buckets[number(i) % 32];
    bucket = new ChainedTable::Node{bucket, number(i)}, ++g_chained_table.size;
  }
  for (int i = 0; i < 12; ++i) g_mesh.vertices[i] = {i + 1, 0.5};
  holds("g_mesh", items(std::vector(g_mesh.vertices, g_mesh.vertices + 12)));
  for (size_t i = 0; i < 12; ++i) g_damaged.push_back({zeroed<long>(20 + i), i == 7 ? 99 : i, 20 + i});
  holds("address of the damaged one", truth::address(&g_damaged[7]));
  truth::crash();
}
