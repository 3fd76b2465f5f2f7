"""Questions about GDB's own types and symbols, before they enter the runtime's model."""

from __future__ import annotations

import re
from typing import Any, Iterator

from rookscope_runtime.debuggee.target import C_LIBRARY
from rookscope_runtime.typeinfo.model import INDIRECT_KINDS

import gdb

KINDS = {
    gdb.TYPE_CODE_VOID: "void",
    gdb.TYPE_CODE_BOOL: "bool",
    gdb.TYPE_CODE_INT: "int",
    gdb.TYPE_CODE_CHAR: "int",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_ENUM: "enum",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_REF: "reference",
    gdb.TYPE_CODE_RVALUE_REF: "reference",
    gdb.TYPE_CODE_ARRAY: "array",
    gdb.TYPE_CODE_STRUCT: "class",
    gdb.TYPE_CODE_UNION: "class",
    gdb.TYPE_CODE_FUNC: "function",
    gdb.TYPE_CODE_MEMBERPTR: "member_pointer",
    gdb.TYPE_CODE_METHODPTR: "member_pointer",
}
MOST_ARGUMENTS = 64
DEEPEST_ARGUMENT = 6
REPEATING_ARGUMENT = re.compile(r"std::(__\w+::)?(allocator|char_traits|less|hash|equal_to)<")


def is_c_library(objfile: Any) -> bool:
    return objfile is not None and bool(C_LIBRARY.match((objfile.owner or objfile).filename or ""))


def programs_own(name: str, domain: int) -> Any:
    """Looks a symbol up in every object file except the C library."""
    for objfile in gdb.objfiles():
        if not is_c_library(objfile):
            symbol = objfile.lookup_global_symbol(name, domain)
            symbol = symbol or objfile.lookup_static_symbol(name, domain)
            if symbol:
                return symbol
    return None


def current_value(symbol: Any) -> Any:
    return symbol.value(gdb.selected_frame()) if symbol.needs_frame else symbol.value()


def named_type(name: str) -> Any:
    try:
        return gdb.lookup_type(name)
    except RuntimeError:
        pass
    # In a C frame, `lookup_type` knows no classes.
    for keyword in ("struct", "union", "enum"):
        try:
            return gdb.lookup_type(f"{keyword} {name}")
        except RuntimeError:
            pass
    return None


def starts_with_tag(fields: list[Any]) -> bool:
    """GDB shows the discriminant of a Rust enum as a first field that is artificial and has no
    name.
    """
    return bool(fields and fields[0].artificial and not fields[0].name)


def holds_variants(native: Any) -> bool:
    if native.code != gdb.TYPE_CODE_STRUCT:
        return False
    fields = native.fields()
    return starts_with_tag(fields) or any(
        hasattr(field, "bitpos") and holds_variants(field.type) for field in fields
    )


def native_arguments(native: Any, block: Any) -> list[Any]:
    """The types of a template's arguments. Those that are not listed are looked up in `block`."""
    found = []
    for index in range(MOST_ARGUMENTS if "<" in (native.name or "") else 0):
        try:
            argument = native.template_argument(index, *([block] if block else []))
        except RuntimeError:
            break
        found.append(getattr(argument, "type", argument))
    return found


def innermost(native: Any) -> Any:
    """Without pointers, references and arrays."""
    native = native.strip_typedefs()
    while KINDS.get(native.code) in INDIRECT_KINDS:
        native = native.target().strip_typedefs()
    return native


def class_arguments(
    native: Any, block: Any = None, path: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], Any]]:
    """The classes and enums among the arguments, at any depth, with the indices of each.

    The default arguments of the standard containers are left out, as they repeat the others.
    """
    arguments = native_arguments(native, block) if len(path) < DEEPEST_ARGUMENT else []
    for index, argument in enumerate(map(innermost, arguments)):
        name = argument.name or ""
        if REPEATING_ARGUMENT.match(name) or KINDS.get(argument.code) not in ("class", "enum"):
            continue
        if name.endswith(">"):
            yield from class_arguments(argument, block, (*path, index))
        else:
            yield (*path, index), argument


def argument_at(native: Any, path: tuple[int, ...]) -> Any:
    try:
        for index in path:
            argument = native.template_argument(index)
            native = innermost(getattr(argument, "type", argument))
    except RuntimeError:
        return None
    return native


def object_at(native: Any, address: int) -> Any:
    return gdb.Value(address).cast(native.pointer()).dereference()


def static_variables(name: str) -> list[tuple[str, object]]:
    """The program's `static` variables of this name, as `require_one_variable` takes them."""
    found: list[tuple[str, object]] = []
    for symbol in gdb.lookup_static_symbols(name):
        if symbol.is_variable and not (symbol.symtab and is_c_library(symbol.symtab.objfile)):
            value, type = current_value(symbol), symbol.type.strip_typedefs()
            if value.is_optimized_out:
                continue
            is_constant = value.address is None or str(type).startswith("const ")
            key = value.format_string(raw=True) if is_constant else int(value.address)
            found.append((str(type), key))
    return found
