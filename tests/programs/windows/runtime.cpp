// Stands in for Microsoft's start-up code, for C++ and for Rust. When the program crashes, it writes
// small.dmp and, unless SMALL_DUMP_ONLY is set, full.dmp.
#include <crt.h>

using Handle = void*;
using Initializer = void (*)();

extern "C" {
int main(int, char**);
int __getmainargs(int*, char***, char***, int, void*);
char* getenv(char const*);
Handle _get_osfhandle(int);
Handle GetCurrentProcess();
unsigned GetCurrentProcessId();
unsigned GetCurrentThreadId();
Handle CreateFileA(char const*, unsigned, unsigned, void*, unsigned, unsigned, Handle);
Handle CreateFileMappingA(Handle, void*, unsigned, unsigned, unsigned, char const*);
void* MapViewOfFile(Handle, unsigned, unsigned, unsigned, size_t);
void* VirtualAlloc(void*, size_t, unsigned, unsigned);
void* SetUnhandledExceptionFilter(long (*)(void*));
int MiniDumpWriteDump(Handle, unsigned, Handle, int type, void* exception, void*, void*);
[[noreturn]] void ExitProcess(unsigned);

int _fltused;
int atexit(void (*)()) { return 0; }
int _purecall() { crash(); }
int __CxxFrameHandler3() { return 1; }  // Catches nothing: the search goes on.
// The tests commit the whole stack, so there is nothing to probe.
[[gnu::naked]] void __chkstk() { asm("ret"); }
void* type_info_vtable[1] __asm__("??_7type_info@@6B@");

// Rust's standard library imports this, and Wine 8 lacks it.
static int fill_with_noise(unsigned char* bytes, size_t size) {
  while (size--) *bytes++ = static_cast<unsigned char>(size * 37 + 11);
  return 1;
}
auto __imp_ProcessPrng = fill_with_noise;

void crash() {
  for (;;) *reinterpret_cast<volatile int*>(0x10) = 1;
}

void* mmap(void*, size_t size, int, int flags, int file, long long) {
  constexpr unsigned kCommitAndReserve = 0x3000, kReadOnly = 2, kReadWrite = 4, kMapRead = 4;
  if (flags & MAP_ANONYMOUS) return VirtualAlloc(nullptr, size, kCommitAndReserve, kReadWrite);
  return MapViewOfFile(CreateFileMappingA(_get_osfhandle(file), nullptr, kReadOnly, 0, 0, nullptr), kMapRead, 0, 0, size);
}

// The linker sorts these sections by name, and so puts the program's own entries between ours.
[[gnu::section(".CRT$XCA")]] extern Initializer const first_initializer = nullptr;
[[gnu::section(".CRT$XCZ")]] extern Initializer const last_initializer = nullptr;
[[gnu::section(".CRT$XLA")]] extern Initializer const first_tls_callback = nullptr;
[[gnu::section(".CRT$XLZ")]] extern Initializer const last_tls_callback = nullptr;
[[gnu::section(".tls")]] char _tls_start;
[[gnu::section(".tls$ZZZ")]] char _tls_end;
unsigned _tls_index;
extern struct TlsDirectory {
  void *start, *end, *index;
  void const* callbacks;
  unsigned zero_fill, flags;
} const _tls_used = {&_tls_start, &_tls_end, &_tls_index, &first_tls_callback + 1, 0, 0};
}

void* operator new(size_t size) { return malloc(size); }
void* operator new[](size_t size) { return malloc(size); }
void operator delete(void* block) noexcept { free(block); }
void operator delete(void* block, size_t) noexcept { free(block); }
void operator delete[](void* block) noexcept { free(block); }

static bool write_dump(char const* path, int type, void* pointers) {
#pragma pack(push, 4)
  struct { unsigned thread; void* pointers; int client; } exception{GetCurrentThreadId(), pointers, 0};
#pragma pack(pop)
  constexpr unsigned kWrite = 0x40000000, kCreateAlways = 2, kNormal = 0x80;
  Handle file = CreateFileA(path, kWrite, 0, nullptr, kCreateAlways, kNormal, nullptr);
  return MiniDumpWriteDump(GetCurrentProcess(), GetCurrentProcessId(), file, type, &exception, nullptr, nullptr);
}

static long on_crash(void* pointers) {
  constexpr int kNormal = 0, kFullMemory = 2;
  bool written = write_dump("small.dmp", kNormal, pointers);
  ExitProcess(!(written && (getenv("SMALL_DUMP_ONLY") || write_dump("full.dmp", kFullMemory, pointers))));
}

extern "C" void mainCRTStartup() {
  SetUnhandledExceptionFilter(on_crash);
  Initializer const* volatile entry = &first_initializer;
  for (; entry != &last_initializer; entry = entry + 1)
    if (*entry) (*entry)();
  int count, mode = 0;
  char **arguments, **environment;
  __getmainargs(&count, &arguments, &environment, 0, &mode);
  exit(main(count, arguments));
}
