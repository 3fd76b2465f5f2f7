// Nothing here is called, so the linker takes nothing from this library.
