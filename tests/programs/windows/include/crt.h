// As much of the C library as the test programs use, for Microsoft's ABI without Microsoft's headers.
// msvcrt.dll has most of it, and runtime.cpp the rest.
#pragma once
#include <stddef.h>
#include <stdint.h>

using ssize_t = intptr_t;
struct FILE;

extern "C" {
void* malloc(size_t);
void* calloc(size_t, size_t);
void free(void*);
int atoi(char const*);
[[noreturn]] void exit(int);
[[noreturn]] void _exit(int);
[[noreturn]] void crash();

void* memcpy(void*, void const*, size_t);
void* memset(void*, int, size_t);
int memcmp(void const*, void const*, size_t);
int strcmp(char const*, char const*);
size_t strlen(char const*);

FILE* fopen(char const*, char const*);
int fclose(FILE*);
int fflush(FILE*);
int fputc(int, FILE*);
int fputs(char const*, FILE*);
int fprintf(FILE*, char const*, ...);
int _snprintf(char*, size_t, char const*, ...);
int puts(char const*);
int getchar();
void perror(char const*);
char* __iob_func();

int _open(char const*, int, ...);
int _write(int, void const*, unsigned);
void* mmap(void*, size_t, int protection, int flags, int file, long long offset);
}

#define abort crash
#define snprintf _snprintf
#define EOF (-1)
#define stdout reinterpret_cast<FILE*>(__iob_func() + 48)
#define stderr reinterpret_cast<FILE*>(__iob_func() + 96)

enum { O_RDWR = 2, O_CREAT = 0x100, O_TRUNC = 0x200, O_BINARY = 0x8000 };
enum { PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE = 2, MAP_ANONYMOUS = 0x20 };

inline int open(char const* path, int flags, int mode) { return _open(path, flags | O_BINARY, mode); }
inline ssize_t write(int file, void const* bytes, size_t size) { return _write(file, bytes, unsigned(size)); }
