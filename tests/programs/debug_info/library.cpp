// Linked in, or built as a shared library.
#include "shared.hpp"

int app::library_counter = 1;
thread_local int app::library_local = 2;

void app::use_library() { library_counter += 10, library_local += 20; }
