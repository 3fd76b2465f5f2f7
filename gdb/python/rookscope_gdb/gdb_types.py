"""GDB's types and symbols in the runtime's model."""

from __future__ import annotations

from typing import Any

from rookscope_runtime.faults import failed
from rookscope_runtime.model import Member, Symbol, Type
from rookscope_runtime.names import Name
from rookscope_runtime.program import C_LIBRARY, CHARACTER_NAMES, Program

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
}
TYPE_DOMAINS = (gdb.SYMBOL_STRUCT_DOMAIN, getattr(gdb, "SYMBOL_TYPE_DOMAIN", gdb.SYMBOL_VAR_DOMAIN))
MOST_ARGUMENTS = 64


class GdbTypes(Program):
    """Gives each GDB type one `Type`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._named: dict[tuple[str, int], list[Type]] = {}

    def type(self, native: Any, of_value: bool = False) -> Type:
        alias, native = native.name, native.strip_typedefs().unqualified()
        is_class = KINDS.get(native.code) in ("class", "enum")
        name = native.name or (alias or "" if is_class else None)
        if name is None:
            if native.code == gdb.TYPE_CODE_PTR and native.target().name:
                return self.type(native.target()).pointer()
            return GdbType(self, native, str(native))
        known = self._named.setdefault((name, native.sizeof), [])
        # Two units or functions may each have a private type of one name.
        is_unique = not is_class or ("::" in name and "(anonymous" not in name)
        for type in known:
            if is_unique or type.native == native:
                return type
        if of_value and holds_variants(native):
            # A value's type has only the variants that this value holds.
            native = named_type(name) or native
        known.append(GdbType(self, native, name or str(native)))
        return known[-1]

    def find_type(self, spelling: str) -> Type | None:
        native = named_type(spelling)
        if native is not None and is_c_library(native.objfile):
            symbols = (programs_own(spelling, domain) for domain in TYPE_DOMAINS)
            types = (each for each in symbols if each and each.addr_class == gdb.SYMBOL_LOC_TYPEDEF)
            native = next((symbol.type for symbol in types), None)
        return None if native is None else self.type(native)

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        def look_up() -> Any:
            symbol = gdb.lookup_global_symbol(scope + name) or gdb.lookup_static_symbol(
                scope + name
            )
            if symbol and symbol.symtab and is_c_library(symbol.symtab.objfile):
                return programs_own(scope + name, gdb.SYMBOL_VAR_DOMAIN)
            return symbol

        try:
            symbol = look_up()
            if symbol is None or not (symbol.is_variable or symbol.is_constant):
                return None
            return self.symbol(lambda: current_value(look_up()))
        except gdb.error:
            return None

    def symbol(self, value_of: Any) -> Symbol | None:
        def locate() -> int:
            try:
                return int(value_of().address)
            except (gdb.error, TypeError, AttributeError):
                raise failed("a global variable has no address now") from None

        value = value_of()
        type = self.type(value.type, of_value=True)
        if value.address is not None:
            return Symbol(type, None, locate)
        if not type.is_scalar or value.is_optimized_out:
            return None
        return Symbol(type, float(value) if type.kind == "float" else int(value))


def is_c_library(objfile: Any) -> bool:
    return objfile is not None and bool(C_LIBRARY.match((objfile.owner or objfile).filename or ""))


def programs_own(name: str, domain: int) -> Any:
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


def is_rust_enum(native: Any) -> bool:
    """Its discriminant is a nameless artificial field."""
    if native.code != gdb.TYPE_CODE_STRUCT:
        return False
    return any(field.artificial and not field.name for field in native.fields()[:1])


def holds_variants(native: Any) -> bool:
    if native.code != gdb.TYPE_CODE_STRUCT:
        return False
    return is_rust_enum(native) or any(
        hasattr(field, "bitpos") and holds_variants(field.type) for field in native.fields()
    )


def object_at(native: Any, address: int) -> Any:
    return gdb.Value(address).cast(native.pointer()).dereference()


class GdbType(Type):
    program: GdbTypes

    def __init__(self, program: GdbTypes, native: Any, name: str) -> None:
        kind = KINDS.get(native.code, "other")
        super().__init__(program, kind, name, native.sizeof or 0, native)
        if self.is_integer and not self.size:
            self.kind = "other"
        elif kind in ("int", "enum"):
            signed = getattr(native, "is_signed", None)
            self.signed = int(gdb.Value(-1).cast(native)) < 0 if signed is None else signed
            self.is_character = self.name in CHARACTER_NAMES
        elif kind == "array":
            self.length = max(native.range()[1] + 1, 0)
        elif kind == "class":
            self.has_variants = is_rust_enum(native)

    def load_target(self) -> Type:
        return self.program.type(self.native.target())

    def load_members(self) -> list[Member]:
        members = []
        for field in self.native.fields():
            if field.artificial or not hasattr(field, "bitpos"):
                continue
            offset = field.bitpos
            if field.is_base_class and offset is not None and offset < 0:
                offset = None
            type = self.program.type(field.type)
            members.append(
                Member(field.name or "", type, offset, field.bitsize, field.is_base_class)
            )
        return members

    def load_enumerators(self) -> dict[str, int]:
        mask = -1 if self.signed else (1 << 8 * self.size) - 1
        return {field.name.split("::")[-1]: field.enumval & mask for field in self.native.fields()}

    def declares_vtable(self) -> bool:
        return any((field.name or "").startswith("_vptr") for field in self.native.fields())

    def is_complete(self) -> bool:
        if self.size or self.kind != "class" or self.native.fields():
            return True
        # An empty Rust struct has no size either.
        return "incomplete" not in object_at(self.native, 0).format_string(raw=True)

    def is_in_inline(self, namespace: Name) -> bool:
        if super().is_in_inline(namespace):
            return True
        # In a unit that has the namespace, GDB finds the type without it.
        try:
            found = gdb.lookup_type(self.name.replace(f"{namespace[2]}::", "", 1), self._block())
        except RuntimeError:
            return False
        return bool(found.name == self.name)

    def _block(self) -> Any:
        symbol = gdb.lookup_global_symbol(self.name, gdb.SYMBOL_STRUCT_DOMAIN)
        symbol = symbol or gdb.lookup_static_symbol(self.name, gdb.SYMBOL_STRUCT_DOMAIN)
        return symbol.symtab.static_block() if symbol else gdb.selected_frame().block()

    def declared_alignment(self) -> int | None:
        return int(self.native.alignof)

    def argument_types(self) -> list[Type]:
        found = []
        for index in range(MOST_ARGUMENTS if self.kind == "class" and "<" in self.name else 0):
            try:
                argument = self.native.template_argument(index)
            except RuntimeError:
                break
            found.append(self.program.type(getattr(argument, "type", argument)))
        return found

    def static_member(self, name: str) -> Symbol | None:
        for field in self.native.fields() if self.kind == "class" else ():
            if field.name == name and not hasattr(field, "bitpos"):
                try:
                    return self.program.symbol(lambda: object_at(self.native, 0)[name])
                except gdb.error:
                    return None
        return None
