// Types that hide what they hold, so that only the identity of their arguments tells.
#pragma once

template <class T> struct Node { T value; };

template <class T> struct Box {
    struct Cell { T value; };
    struct Cursor { const void *at; };
    typedef T Value;
    static const int SIZE = sizeof(T);
    const void *held;
};

// Both files have an Impl of their own.
struct Handle { const void *impl; };

struct Shape { virtual int sides() const { return 0; } };

namespace lib {
inline namespace debian3 { template <class T> struct Vec { T only; }; }
struct Buf { int n; };
namespace v2 { struct Buf { int n; }; }
}  // namespace lib
namespace other { namespace debian3 { template <class T> struct Vec { T only; }; } }

// Every way for a layout to reach T. All three structs hold one T and nothing else.
#define HOLDERS(name, T, ...)                                          \
    static const T name##_item{__VA_ARGS__};                           \
    static const Node<T> name##_node{name##_item};                     \
    static const Box<T>::Cell name##_cell{name##_item};                \
    static const Box<T>::Value *volatile name##_value = &name##_item;  \
    static volatile int name##_size = Box<T>::SIZE;                    \
    static Box<T> name##_box{&name##_item};                            \
    static Box<T>::Cursor name##_cursor{&name##_item};                 \
    static const void *volatile name##_used[] = {                      \
        &name##_node, &name##_cell, (void *)&name##_value, (void *)&name##_size, &name##_box, &name##_cursor};
