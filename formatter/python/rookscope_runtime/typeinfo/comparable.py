"""Which differences between two type names do not matter."""

from __future__ import annotations

from typing import Any

from ..names import RUST_INTEGERS, Name, unscoped_name

# Inside `std`, these namespaces count as inline whatever the debug info says.
STANDARD_INLINE = ("__1", "__2", "__ndk1", "__Cr", "__cxx11", "_V2", "__fs")
RUST_SIZES = {"usize": "u64", "isize": "i64"}


def is_standard_inline(scope: Name) -> bool:
    if scope[0] != "name" or scope[2] not in STANDARD_INLINE:
        return False
    return (namespace_path(scope) or ())[:1] == ("std",)


def namespace_path(scope: Name | None) -> tuple[str, ...] | None:
    """The words of a scope, outermost first, unless template arguments show it to be a class."""
    if scope is None:
        return ()
    outer = namespace_path(scope[1]) if scope[0] == "name" and scope[3] is None else None
    return None if outer is None else (*outer, scope[2])


def unqualified(name: Name) -> Name:
    while name[0] == "const":
        name = name[1]
    return ("int", name[1]) if name[0] == "bool" else name


def comparable(name: Any, rust_as_c: bool) -> Any:
    """Removes what patterns ignore from a name: `const` and the standard inline namespaces.

    With `rust_as_c`, the names of C's numbers are also replaced by Rust's.
    """
    if not isinstance(name, tuple):
        return name
    if name and isinstance(name[0], str):
        name = unqualified(name)
        if is_standard_inline(name):
            return comparable(name[1], rust_as_c)
        if rust_as_c and name[0] == "name" and not name[1] and name[3] is None:
            word = RUST_INTEGERS.get(name[2], name[2])
            return unscoped_name(RUST_SIZES.get(word, RUST_INTEGERS.get(word, word)))
    return tuple(comparable(part, rust_as_c) for part in name)


def pointee(name: Name) -> Name | None:
    if name[0] == "name" and name[2] in ("ptr_const$", "ptr_mut$") and name[3]:
        return tuple(name[3][0])
    return name[1] if name[0] == "ptr" else None
