// Types for layouts to be right or wrong about.
namespace lib {
template <class T> struct Vector { T* data; int count; };
template <class T> struct Box { T value; };
template <> struct Box<bool> { char bits; };
struct Header { int bytes; };
struct Arena { char* base; int used; };
enum class Mode { On, Off };
}  // namespace lib

lib::Vector<int> g_ints;
lib::Vector<float> g_floats;
lib::Box<int> g_box;
lib::Box<bool> g_flag;
lib::Header g_header;
lib::Arena g_arena;
lib::Mode g_mode;

int main(int, char**) { return 0; }
