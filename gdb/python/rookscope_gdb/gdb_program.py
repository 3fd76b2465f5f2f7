"""The program that GDB has open: its memory and objects."""

from __future__ import annotations

import bisect
import os
import re
import sys
from typing import Any, NamedTuple

from rookscope_runtime.debuggee.debug_facts import DebugFacts
from rookscope_runtime.debuggee.dumps import Dump, open_core
from rookscope_runtime.debuggee.target import VTABLE_PREFIX, LocalVariable
from rookscope_runtime.display.views import ForeignFormatters, View
from rookscope_runtime.faults import failed
from rookscope_runtime.limits import MAX_TEXT
from rookscope_runtime.typeinfo.catalog import Catalog
from rookscope_runtime.typeinfo.fundamentals import INTEGER_NAMES
from rookscope_runtime.typeinfo.model import Member, Type
from rookscope_runtime.typeinfo.typed_value import TypedValue

import gdb

from .gdb_foreign import foreign_view_of
from .gdb_frames import StackSearch
from .gdb_natives import is_c_library, named_type, object_at
from .gdb_types import GdbTypes

# GDB's Python interface lacks these facts, so they are taken from the output of commands.
CORE_IN_LISTING = re.compile(r"^Local core dump file:\s+`(.*)',\s+file type", re.MULTILINE)
SECTION_IN_LISTING = re.compile(
    r"^\s*(0x\w+) - (0x\w+) is (\.(?!reg|t[bd])\S+)(?: in (.*))?$", re.MULTILINE
)
MAPPING = re.compile(r"^\s*(0x\w+)\s+(0x\w+)\s", re.MULTILINE)
SYMBOL_PLACE = re.compile(r"(.*?)(?: \+ (\d+))? in section ")
CONSTANT_SECTIONS = (".text", ".rodata")


class LoadedSection(NamedTuple):
    start: int
    end: int
    name: str
    # Empty for the program itself.
    file: str


class GdbProgram(GdbTypes, ForeignFormatters):
    def __init__(self, catalog: Catalog) -> None:
        self.void = named_type("void")
        if self.void is None or self.void.code != gdb.TYPE_CODE_VOID:
            self.void = gdb.Value(0).type
        little_endian = "big" not in gdb.execute("show endian", to_string=True)
        windows = '"Windows"' in gdb.execute("show osabi", to_string=True).splitlines()[0]
        super().__init__(catalog, self.void.pointer().sizeof, little_endian, windows)
        self.byte = self.basic("unsigned char").native
        architecture = gdb.selected_inferior().architecture().name()
        self.is_arm = architecture.startswith(("arm", "aarch64"))
        self._has_tags = architecture.startswith("aarch64") and self.pointer_size == 8
        self._target: Any = None
        self._stack = StackSearch()
        self._sections: list[LoadedSection] = []
        self.follow_target()

    def follow_target(self) -> None:
        """Notes which core is open. GDB has no event for that."""
        inferior = gdb.selected_inferior()
        target = inferior.pid, getattr(inferior, "connection_num", None)
        if target != self._target:
            self._target = target
            listing = gdb.execute("info files", to_string=True)
            core = CORE_IN_LISTING.search(listing)
            self.use_dump((core and open_core(core[1])) or Dump())
            if self._has_tags:
                self.ignore_pointer_tags(signature_mask())
            self._sections = sorted(
                LoadedSection(int(start, 16), int(end, 16), name, file)
                for start, end, name, file in SECTION_IN_LISTING.findall(listing)
            )

    def _section_at(self, address: int) -> LoadedSection | None:
        index = bisect.bisect(self._sections, (address + 1,)) - 1
        return self._sections[index] if index >= 0 and address < self._sections[index].end else None

    def read_memory(self, address: int, size: int) -> bytes | None:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except (gdb.error, OverflowError):
            return None

    def read_constants(self, address: int, size: int) -> bytes | None:
        section = self._section_at(address)
        if section and section.name.startswith(CONSTANT_SECTIONS) and address + size <= section.end:
            return self.read_memory(address, size)
        return None

    def measure_memory(self) -> int | None:
        try:
            listing = gdb.execute("info proc mappings", to_string=True)
        except gdb.error:
            return None
        return sum(int(end, 16) - int(start, 16) for start, end in MAPPING.findall(listing))

    def debug_facts_at(self, address: int) -> tuple[DebugFacts, int] | None:
        section = self._section_at(address)
        if section is None:
            return None
        path = os.path.realpath(section.file or gdb.current_progspace().filename or "")
        objfiles = (
            it for it in gdb.objfiles() if os.path.realpath((it.owner or it).filename) == path
        )
        # A separate debug file is the one with an owner.
        objfile = max(objfiles, key=lambda each: each.owner is not None, default=None)
        if objfile is None:
            return None
        facts = self.debug_facts(objfile.filename)
        start = facts.section_address(section.name)
        return (facts, start + address - section.start) if start else None

    def all_debug_facts(self) -> list[DebugFacts]:
        return [
            self.debug_facts(each.filename) for each in gdb.objfiles() if not is_c_library(each)
        ]

    def _symbol_at(self, address: int) -> re.Match[str] | None:
        try:
            return SYMBOL_PLACE.match(gdb.execute(f"info symbol {address:#x}", to_string=True))
        except gdb.error:
            return None

    def symbol_name(self, address: int) -> str | None:
        found = self._symbol_at(address)
        return found[1] if found else None

    def symbol_start(self, address: int) -> int | None:
        found = self._symbol_at(address) if self._section_at(address) else None
        return address - int(found[2] or 0) if found else None

    def local_variable_at(self, address: int) -> LocalVariable | None:
        return self._stack.variable_at(address)

    def vtable_of(self, type: Type) -> int | None:
        try:
            answer = gdb.execute(f"info address {VTABLE_PREFIX}{type.name}", to_string=True)
        except gdb.error:
            return None
        found = re.search(r" at (?:address )?(0x[0-9a-f]+)", answer)
        return int(found[1], 16) if found else None

    def type_of_this(self, code_address: int) -> Type | None:
        this = self.first_parameter(code_address)
        return this.target if this and this.kind == "pointer" else None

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

    def native_value(self, shown: TypedValue) -> Any:
        type = shown.type
        if shown.address is None:
            return gdb.Value(self.memory.encode(shown.value, type.size), type.native)
        address = self.memory.encode(self.memory.untagged(shown.address), self.pointer_size)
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

    def foreign_view(self, shown: TypedValue) -> View | None:
        if shown.type.native is None:
            return None
        try:
            if shown.address is not None and self.memory.is_scratch(shown.address):
                value = gdb.Value(
                    self.memory.read(shown.address, shown.type.size), shown.type.native
                )
            else:
                value = self.native_value(shown)
            return foreign_view_of(value, shown.type.kind != "class" or shown.type.has_variants)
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


def signature_mask() -> int:
    """GDB has these registers where an AArch64 program can sign its pointers."""
    try:
        frame = gdb.newest_frame()
        masks = [int(frame.read_register(name)) for name in ("pauth_dmask", "pauth_cmask")]
    except (gdb.error, ValueError):
        return 0
    return masks[0] | masks[1]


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
