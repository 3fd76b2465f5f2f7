"""The program that GDB has open: its memory and objects."""

from __future__ import annotations

import sys
from typing import Any

from rookscope_runtime.catalog import Catalog
from rookscope_runtime.faults import failed
from rookscope_runtime.limits import MAX_TEXT
from rookscope_runtime.model import Item, Member, Type
from rookscope_runtime.program import INTEGER_NAMES
from rookscope_runtime.views import View

import gdb

from .gdb_foreign import foreign_view_of
from .gdb_types import GdbTypes, named_type, object_at


class GdbProgram(GdbTypes):
    def __init__(self, catalog: Catalog) -> None:
        self.void = named_type("void")
        if self.void is None or self.void.code != gdb.TYPE_CODE_VOID:
            self.void = gdb.Value(0).type
        little_endian = "big" not in gdb.execute("show endian", to_string=True)
        windows = '"Windows"' in gdb.execute("show osabi", to_string=True).splitlines()[0]
        super().__init__(catalog, self.void.pointer().sizeof, little_endian, windows)
        self.byte = self.basic("unsigned char").native

    def fetch(self, address: int, size: int) -> bytes | None:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except (gdb.error, OverflowError):
            return None

    def native_fundamental(self, type: Type) -> Any:
        """Which names GDB knows depends on the frame's language."""
        rust = f"{'f' if type.kind == 'float' else 'i' if type.signed else 'u'}{8 * type.size}"
        for name in (type.name, rust if type.is_number else "()"):
            native = named_type(name)
            if native is not None and (native.sizeof == type.size or type.kind == "void"):
                return native
        architecture = gdb.selected_inferior().architecture()
        if (
            type.kind == "int"
            and type.size in INTEGER_NAMES
            and hasattr(architecture, "integer_type")
        ):
            return architecture.integer_type(8 * type.size, type.signed)
        return None

    def native_pointer(self, native: Any) -> Any:
        return native.pointer()

    def native_value(self, item: Item) -> Any:
        type = item.type
        if item.address is None:
            return gdb.Value(self.memory.encode(item.value, type.size), type.native)
        address = self.memory.encode(item.address, self.pointer_size)
        return gdb.Value(address, type.pointer().native).dereference()

    def bytes_of(self, value: Any) -> bytes:
        if hasattr(value, "bytes"):
            return bytes(value.bytes)
        size = value.type.strip_typedefs().sizeof
        if not size:
            return b""
        array = value.cast(self.byte.array(size - 1))
        return bytes(int(array[index]) for index in range(size))

    def find_dynamic_type(self, type: Type, address: int) -> tuple[Type, int] | None:
        try:
            whole = self.type(object_at(type.native, address).dynamic_type)
        except gdb.error:
            return None
        if whole.same(type):
            return None
        # The Itanium ABI keeps the offset to the whole object two words before the functions.
        slot = self.read_pointer(address) - 2 * self.pointer_size
        return whole, address + self.memory.integer(self.memory.read(slot, self.pointer_size), True)

    def find_virtual_base(self, type: Type, base: Member, address: int) -> int | None:
        try:
            return int(
                gdb.Value(address).cast(type.native.pointer()).cast(base.type.native.pointer())
            )
        except gdb.error:
            return None

    def first_parameter(self, code_address: int) -> Type | None:
        try:
            block = gdb.current_progspace().block_for_pc(code_address)
        except RuntimeError:
            return None
        while block is not None and block.superblock and not block.superblock.is_static:
            block = block.superblock
        parameters = block.function.type.fields() if block and block.function else []
        return self.type(parameters[0].type) if parameters else None

    def foreign_view(self, item: Item) -> View | None:
        if item.type.native is None:
            return None
        try:
            if item.address is not None and self.memory.is_lodged(item.address):
                value = gdb.Value(self.memory.read(item.address, item.type.size), item.type.native)
            else:
                value = self.native_value(item)
            return foreign_view_of(value, item.type.kind != "class" or item.type.has_variants)
        except Exception as error:  # Another author's printer may raise anything.
            raise failed(f"GDB cannot show this value: {error!r}") from error

    def text_limit(self) -> int:
        limit = gdb.parameter("print elements")
        try:
            characters = gdb.parameter("print characters")
        except RuntimeError:
            characters = "elements"
        limit = limit if characters == "elements" else characters
        return limit if isinstance(limit, int) and 0 < limit < MAX_TEXT else MAX_TEXT

    def warn(self, message: str) -> None:
        print(f"warning: {encodable(message)}", file=sys.stderr)


def encodable(text: str) -> str:
    """GDB raises on a character that the program's or the terminal's character set lacks."""
    if text.isascii():
        return text
    for charset in ("target_charset", "host_charset"):
        try:
            name = getattr(gdb, charset)()
            text = text.encode(name, "backslashreplace").decode(name)
        except (AttributeError, LookupError):
            pass
    return text
