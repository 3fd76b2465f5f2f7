// Lets one secret overrun everything that a report reads as a size, a pointer, a tag or a key.
#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>
#include <vector>

// Eight bytes, so that it fills any field. No word of the report contains four of them in a row.
char const kSecret[] = "ZqXjKvWy";
// Six bytes make an address that the processor accepts, so a fault reports it.
constexpr size_t kAddressBytes = 6;

struct Header {
  uint32_t magic;
  uint32_t tag;
  uint64_t size;
};
constexpr uint32_t kMagic = 0xA110CA7E;

char* tagged(uint64_t size) {
  auto* header = static_cast<Header*>(calloc(1, sizeof(Header) + size));
  *header = {kMagic, 1, size};
  return reinterpret_cast<char*>(header + 1);
}

struct Bag {
  int* data = new int[4]();
  uint64_t count = 4, room = 4;
};

template <class T>
void overrun(T& object, size_t offset, size_t bytes = 8) {
  memcpy(reinterpret_cast<char*>(&object) + offset, kSecret, bytes);
}

char *g_tag, *g_size, *g_magic, *g_before, *g_after;
Bag g_count, g_room, g_data;
std::vector<int> g_end(4), g_capacity(4);
std::string g_length(40, 'x'), g_text = std::string(kSecret) + "\xff and more";
std::list<int> g_list{1, 2, 3};
std::map<std::string, Bag> g_by_name;
std::map<uint64_t, std::vector<char>> g_by_number;

[[gnu::noinline]] void lose() {
  for (int i = 0; i < 20; ++i) {
    char* volatile lost = tagged(16);
    strcpy(lost, kSecret);
    overrun(*(lost - sizeof(Header)), offsetof(Header, tag), 4);
    lost = nullptr;
  }
}

int main(int argc, char** argv) {
  pthread_setname_np(pthread_self(), kSecret);
  lose();
  uint64_t number;
  overrun(number, 0);
  g_by_number[number].reserve(50'000), g_by_number[1].reserve(40'000);
  overrun(g_by_name[kSecret].count, 0), g_by_name["other"];
  g_tag = tagged(64), g_size = tagged(64), g_magic = tagged(64);
  g_before = static_cast<char*>(malloc(24)), g_after = static_cast<char*>(malloc(24));

  overrun(*(g_tag - sizeof(Header)), offsetof(Header, tag), 4);
  overrun(*(g_size - sizeof(Header)), offsetof(Header, size));
  overrun(*(g_magic - sizeof(Header)), offsetof(Header, magic), 4);
  overrun(g_count.count, 0), overrun(g_room.room, 0, 5), overrun(g_data.data, 0);
  overrun(g_end, 8), overrun(g_capacity, 16), overrun(g_length, 8);
  overrun(g_list, 0, kAddressBytes);

  if (argc > 2 && !strcmp(argv[2], "malloc")) overrun(*g_before, 24);
  uintptr_t address = 0;
  overrun(address, 0, kAddressBytes);
  // The next frame's return address, and then a jump that faults at the secret.
  overrun(*static_cast<char*>(__builtin_frame_address(0)), sizeof(void*), kAddressBytes);
  reinterpret_cast<void (*)()>(address)();
}
