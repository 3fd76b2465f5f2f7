// Each container holds a `void*`, so that its layout has to find a type by name.
#pragma once
#include <cstdlib>

template <class A, class B> struct Pair { A first; B second; };
template <class T> struct Link { void* next; T value; };

template <class T> struct Box {
    struct Cell { T value; };
    void* cell;
    Box(T value) { Cell* made = new Cell{value}; cell = made; }
};

template <class T> struct Chain {
    void* head;
    Chain(T value) { Link<T>* made = new Link<T>{nullptr, value}; head = made; }
};

template <class T> struct View { const void* item; };
// GDB is not told the arguments of a pack, and nothing else in this type mentions them.
template <class... T> struct Handle { const void* item; };
// Every unit has its own `Impl`.
struct Opaque { void* impl; };

struct Shape { virtual ~Shape() {} };
struct Owner { Shape* shape; };

template <class T> struct Store { Store(); virtual ~Store(); T value; };
extern template struct __attribute__((visibility("default"))) Store<short>;
__attribute__((visibility("default"))) Store<short>* make_store();

// Each file has its own copy of both. The constant is the same in all of them.
static const int kScale = 3;
static int s_offset = 1;
struct Scaled { int n; };
struct Shifted { int n; };
