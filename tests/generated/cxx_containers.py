"""The class templates that a generated C++ program can use: its own, and the standard ones.

The program's own containers keep their elements behind `void*` or in raw bytes. A reader can
only find the element's type by the name that the layout gives it, and that is what is tested.
"""

from dataclasses import dataclass

from cxx_types import FILL_EACH, WRITE_EACH, WRITE_POINTEE, Container

RESIZE = f"resize($x); {FILL_EACH}"
PUSH = "for (int n = count(); n--;) { auto& $e = $x.push(); FILL($e); }"
WRITE_INDEXED = (
    "open('['); for (int i$e = 0; i$e < $x.length(); ++i$e) { auto& $e = $x.at(i$e); WRITE($e); } "
    "close(']');"
)
INSERT = "for (int n = count(); n--;) { auto& $e = $x[100 * n + 10 + below(90)]; FILL($e); }"
WRITE_ENTRIES = (
    "open('['); for (auto& $e : $x) { open('['); integer($e.first); WRITE($e.second); close(']'); }"
    " close(']');"
)


@dataclass(frozen=True)
class Template:
    """In `spelling`, `$T` is the element, `$K` an integer type and `$V` a constant of any type.

    In `definition` and `layout`, `@Name` is the qualified name of one of these templates.
    """

    spelling: str
    filling: str
    writing: str
    items: int = 2
    definition: str = ""
    layout: str = ""

    def instance(self, name, element):
        return Container(name, element, self.filling, self.writing, self.items)


# By the header that each needs.
STANDARD = {
    "vector": [Template("std::vector<$T>", RESIZE, WRITE_EACH)],
    "list": [Template("std::list<$T>", RESIZE, WRITE_EACH)],
    "forward_list": [Template("std::forward_list<$T>", RESIZE, WRITE_EACH)],
    "deque": [Template("std::deque<$T>", RESIZE, WRITE_EACH)],
    "array": [Template("std::array<$T, 2>", FILL_EACH, WRITE_EACH)],
    "map": [Template("std::map<$K, $T>", INSERT, WRITE_ENTRIES)],
    "unordered_map": [Template("std::unordered_map<$K, $T>", INSERT, WRITE_ENTRIES)],
    "optional": [
        Template(
            "std::optional<$T>",
            "if (count()) { auto& $e = $x.emplace(); FILL($e); }",
            WRITE_POINTEE,
            items=1,
        )
    ],
    "memory": [
        Template(
            f"std::{pointer}<$T>",
            "if (count()) { $x.reset(new std::decay_t<decltype(*$x)>()); "
            "auto& $e = *$x; FILL($e); }",
            WRITE_POINTEE,
            items=1,
        )
        for pointer in ("unique_ptr", "shared_ptr")
    ],
    "tuple": [
        Template(
            "std::tuple<$K, $T>",
            "std::get<0>($x) = below(999); auto& $e = std::get<1>($x); FILL($e);",
            "open('['); integer(std::get<0>($x)); auto& $e = std::get<1>($x); WRITE($e); "
            "close(']');",
            items=1,
        )
    ],
    "variant": [
        Template(
            "std::variant<$K, $T>",
            "if (count()) { auto& $e = $x.emplace<1>(); FILL($e); }",
            "if ($x.index()) { auto& $e = std::get<1>($x); WRITE($e); } "
            "else integer(std::get<0>($x));",
            items=1,
        )
    ],
}

# Templates without a layout, of which the containers are made.
PARTS = {
    "Pair": "template <class A, class B> struct Pair { A first; B second; };",
    "Link": "template <class T> struct Link { Link* next; T value; };",
    "Slot": "template <class T, auto V> struct Slot { char gap[sizeof(V)]; T value; };",
}

# Each comes after those that it uses.
OWN = {
    # Casts to a template argument.
    "Vec": Template(
        "@Vec<$T>",
        PUSH,
        WRITE_INDEXED,
        definition="""template <class T> struct Vec {
  void* data = nullptr;
  int used = 0;
  T& push() { if (!data) data = new T[3](); return at(used++); }
  T& at(int i) { T* items = (T*)data; return items[i]; }
  int length() { return used; }
};""",
        layout="layout @Vec<$T> { size used; for i in 0..used { yield (($T*)data)[i]; } }",
    ),
    # Names a nested class.
    "Box": Template(
        "@Box<$T>",
        "auto& $e = $x.make(); FILL($e);",
        "open('{'); key(\"held\"); auto& $e = $x.get(); WRITE($e); close('}');",
        items=1,
        definition="""template <class T> struct Box {
  struct Cell { char gap; T value; };
  void* cell = nullptr;
  T& make() { Cell* made = new Cell(); cell = made; return made->value; }
  T& get() { return ((Cell*)cell)->value; }
};""",
        layout="layout @Box<*> { field held = ((Cell*)cell)->value; }",
    ),
    # Names a nested typedef, and takes a number from the type's name.
    "Small": Template(
        "@Small<$T, 3>",
        PUSH,
        WRITE_INDEXED,
        items=3,
        definition="""template <class T, unsigned long N> struct Small {
  using value_type = T;
  alignas(T) unsigned char bytes[N * sizeof(T)];
  unsigned char spare = N;
  T& push() { return *new (&at(N - spare--)) T(); }
  T& at(int i) { value_type* items = (value_type*)bytes; return items[i]; }
  int length() { return N - spare; }
};""",
        layout="""layout @Small<*, $N> {
    size $N - spare;
    capacity $N;
    for i in 0..$N - spare { yield ((value_type*)bytes)[i]; }
}""",
    ),
    # Builds the name of another template's instance.
    "List": Template(
        "@List<$T>",
        PUSH,
        WRITE_INDEXED,
        definition="""template <class T> struct List {
  void* head = nullptr;
  int used = 0;
  T& push() { auto* link = new @Link<T>(); link->next = (@Link<T>*)head; head = link; ++used; return link->value; }
  T& at(int i) { auto* link = (@Link<T>*)head; while (i--) link = link->next; return link->value; }
  int length() { return used; }
};""",  # noqa: E501
        layout="""layout @List<$T> {
    size used;
    for link in list((@Link<$T>*)head, link->next) { yield link->value; }
}""",
    ),
    # Builds a nested name, with `const`.
    "Table": Template(
        "@Table<$K, $T>",
        INSERT,
        WRITE_ENTRIES,
        definition="""template <class K, class T> struct Table {
  using Entry = @Pair<const K, T>;
  void* rows = nullptr;
  int used = 0;
  T& operator[](K key) { if (!rows) rows = calloc(3, sizeof(Entry)); Entry* row = new (begin() + used++) Entry{key, T()}; return row->second; }
  Entry* begin() { return (Entry*)rows; }
  Entry* end() { return begin() + used; }
};""",  # noqa: E501
        layout="""layout @Table<$K, $T> {
    let entries = (@Pair<const $K, $T>*)rows;
    size used;
    for i in 0..used { yield entries[i].first => entries[i].second; }
}""",
    ),
    # Passes a constant on to another template. Each compiler spells constants in its own way.
    "Tagged": Template(
        "@Tagged<$T, $V>",
        "auto& $e = $x.make(); FILL($e);",
        "open('{'); key(\"held\"); auto& $e = $x.get(); WRITE($e); close('}');",
        items=1,
        definition="""template <class T, auto V> struct Tagged {
  void* slot = nullptr;
  T& make() { auto* made = new @Slot<T, V>(); slot = made; return made->value; }
  T& get() { return ((@Slot<T, V>*)slot)->value; }
};""",
        layout="layout @Tagged<$T, $V> { field held = ((@Slot<$T, $V>*)slot)->value; }",
    ),
    # Inherits its layout.
    "Stack": Template(
        "@Stack<$T>",
        PUSH,
        WRITE_INDEXED,
        definition="template <class T> struct Stack : @Vec<T> {};",
    ),
    # Qualifies a member by a typedef of its base class.
    "Queue": Template(
        "@Queue<$T>",
        PUSH,
        WRITE_INDEXED,
        definition="""template <class T> struct Queue : @Vec<T> {
  using base_type = @Vec<T>;
  int used = -1;
  int length() { base_type& base = *this; return base.used; }
};""",
        layout="""layout @Queue<$T> {
    size base_type::used;
    for i in 0..base_type::used { yield (($T*)data)[i]; }
}""",
    ),
}

# Has the name and the members of `Vec`, in a namespace that only looks inline. No layout is for it.
DECOY = "template <class T> struct Vec { T data; int used; };"

# The shared library has the key functions, so only its debug info defines these classes.
# `Shape` has no data: LLDB's own formatting skips a base class that another module defines.
EXPORTED = {
    "Shape": "struct EXPORT Shape { virtual ~Shape(); };",
    "Store": "template <class T> struct EXPORT Store { Store(); virtual ~Store(); T kept; };",
}
EXPORTED_CODE = """@Shape::~Shape() {}
template <class T> @Store<T>::Store() {}
template <class T> @Store<T>::~Store() {}"""
STORE_LAYOUT = "layout @Store<*> { field marked = kept; }"

# Points at a `Shape`, which has to be shown as its dynamic type.
OWNER = "struct Owner { @Shape* shape; };"
OWNER_LAYOUT = "layout @Owner { field held = *shape; }"
