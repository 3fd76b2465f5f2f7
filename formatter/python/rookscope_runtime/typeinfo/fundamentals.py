"""The fundamental types of C++ and Rust, which a layout may name although the program has none."""

from __future__ import annotations

# name: (kind, size, signed). A size of 0 is the pointer's.
FUNDAMENTALS = {
    "void": ("void", 1, False),
    "bool": ("bool", 1, False),
    "char": ("int", 1, True),
    "signed char": ("int", 1, True),
    "unsigned char": ("int", 1, False),
    "char8_t": ("int", 1, False),
    "char16_t": ("int", 2, False),
    "char32_t": ("int", 4, False),
    "wchar_t": ("int", 4, True),
    "short": ("int", 2, True),
    "unsigned short": ("int", 2, False),
    "int": ("int", 4, True),
    "unsigned int": ("int", 4, False),
    "long": ("int", 0, True),
    "unsigned long": ("int", 0, False),
    "long long": ("int", 8, True),
    "unsigned long long": ("int", 8, False),
    "__int128": ("int", 16, True),
    "unsigned __int128": ("int", 16, False),
    "float": ("float", 4, True),
    "double": ("float", 8, True),
}
CHARACTER_NAMES = ("char", "char8_t", "char16_t", "char32_t", "wchar_t")
INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}


def fixed_width_aliases(pointer_size: int) -> dict[str, tuple[int, bool]]:
    """The size and signedness of the integers of <stdint.h> and Rust."""
    aliases = dict.fromkeys(("size_t", "uintptr_t", "usize"), (pointer_size, False))
    aliases.update(dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t"), (pointer_size, True)))
    aliases.update(isize=(pointer_size, True), intmax_t=(8, True), uintmax_t=(8, False))
    for size in INTEGER_NAMES:
        bits = 8 * size
        aliases.update(dict.fromkeys((f"int{bits}_t", f"i{bits}", f"__int{bits}"), (size, True)))
        aliases.update(dict.fromkeys((f"uint{bits}_t", f"u{bits}"), (size, False)))
    return aliases
