"""The program's memory, through a small page cache."""

from __future__ import annotations

import struct
from typing import Any, Callable

from ..faults import Unreadable
from .dumps import Dump

PAGE = 4096
CACHED_PAGES = 4096
SCRATCH_PAGES = 4096
TOP_BYTE = 0xFF << 56
INTEGER_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
FLOAT_CODES = {2: "e", 4: "f", 8: "d"}


class Memory:
    """Reads through `fetch`, which returns exactly the bytes asked for, or None.

    A value with no address, such as a register or a string literal, is copied to scratch pages at
    addresses that no program has, so that the same compiled code can read it.
    """

    def __init__(
        self, fetch: Callable[[int, int], bytes | None], pointer_size: int, little_endian: bool
    ) -> None:
        self.fetch = fetch
        self.dump = Dump()
        self.little_endian = little_endian
        self.pages: dict[int, bytes] = {}
        self.scratch_start = 0xFEED << 48 if pointer_size == 8 else 1 << 128
        self.scratch_end = self.scratch_start
        # Pointer arithmetic wraps, but must not turn a scratch address into a real one.
        self.pointer_mask = (1 << 8 * pointer_size) - 1 | self.scratch_start
        # The bits of a pointer that are not part of the address: AArch64's tag and signature.
        self.tag_mask = 0
        self._scratch_pages: dict[int, bytes] = {}
        self._literals: dict[bytes, int] = {}
        self._literal_pages: dict[int, bytes] = {}

    def forget(self) -> None:
        self.pages.clear()

    def untagged(self, pointer: int) -> int:
        """Bit 55 is set in the kernel's addresses and in scratch addresses, which stay as is."""
        return pointer if pointer >> 55 & 1 else pointer & ~self.tag_mask

    def was_mapped(self, address: int, size: int) -> bool:
        return self.dump.was_mapped(self.untagged(address), size)

    def is_scratch(self, address: int) -> bool:
        return self.scratch_start <= address < self.scratch_end

    def to_scratch(self, data: bytes) -> int:
        """Copies bytes to scratch pages and returns their address. The oldest copies expire."""
        while len(self._scratch_pages) > SCRATCH_PAGES:
            del self._scratch_pages[next(iter(self._scratch_pages))]
        return self._append_scratch(self._scratch_pages, data)

    def literal(self, data: bytes) -> int:
        """As `to_scratch`, for a string literal. The copy never expires."""
        if data not in self._literals:
            self._literals[data] = self._append_scratch(self._literal_pages, data + b"\0")
        return self._literals[data]

    def _append_scratch(self, pages: dict[int, bytes], data: bytes) -> int:
        address = self.scratch_end
        for start in range(0, len(data) + 1, PAGE):
            pages[(address + start) // PAGE] = data[start : start + PAGE]
            # A wild read may have found nothing here.
            self.pages.pop((address + start) // PAGE, None)
            self.scratch_end += PAGE
        return address

    def page(self, number: int) -> bytes:
        """The content of a page, or nothing if the whole page cannot be read."""
        page = self.pages.get(number)
        if page is None:
            if len(self.pages) >= CACHED_PAGES:
                self.pages.clear()
            if self.is_scratch(number * PAGE):
                page = self._scratch_pages.get(number) or self._literal_pages.get(number)
            else:
                page = self._fetch(number * PAGE, PAGE)
            page = self.pages[number] = page or b""
        return page

    def _fetch(self, address: int, size: int) -> bytes | None:
        # Debuggers would wrap an address that is too wide for the program.
        if address < 0 or (address + size - 1) & ~self.pointer_mask or address >> 64:
            return None
        return self.fetch(self.untagged(address), size)

    def read(self, address: int, size: int) -> bytes:
        data = b""
        while len(data) < size:
            at = address + len(data)
            offset = at % PAGE
            wanted = min(size - len(data), PAGE - offset)
            part: bytes | None = self.page(at // PAGE)[offset : offset + wanted]
            if not part:
                # The sections of a program that is not running end in the middle of a page.
                part = self._fetch(at, wanted)
            if not part:
                raise Unreadable(
                    at,
                    None
                    if at >> 64 or self.is_scratch(at)
                    else self.dump.why_missing(self.untagged(at)),
                )
            data += part
        return data

    def require(self, address: int, size: int) -> None:
        """Raises unless both ends of an object can be read."""
        if size and address % PAGE + size > len(self.page(address // PAGE)):
            self.read(address, 1)
            self.read(address + size - 1, 1)

    def until_zero(self, address: int, width: int, most: int) -> bytes:
        """The units before the first that is zero, and no more than `most` of them."""
        data, zero, searched = bytearray(), bytes(width), 0
        while len(data) < most * width:
            at = address + len(data)
            data += self.page(at // PAGE)[at % PAGE :] or self.read(at, 1)
            end = data.find(zero, searched)
            while end > 0 and end % width:
                end = data.find(zero, end + 1)
            if end >= 0:
                del data[end:]
                break
            searched = len(data) - len(data) % width
        return bytes(data[: most * width])

    def integer(self, data: bytes, signed: bool = False) -> int:
        return int.from_bytes(data, "little" if self.little_endian else "big", signed=signed)

    def encode(self, value: int | float, size: int) -> bytes:
        if isinstance(value, float):
            return struct.pack(("<" if self.little_endian else ">") + FLOAT_CODES[size], value)
        value &= (1 << 8 * size) - 1
        return value.to_bytes(size, "little" if self.little_endian else "big")

    def reader(self, size: int, signed: bool, is_float: bool) -> Callable[[int], Any]:
        """Returns a function that reads a number at an address. Walks spend their time in these."""
        code = (FLOAT_CODES if is_float else INTEGER_CODES).get(size)
        pages, read = self.pages, self.read
        if code is None:
            return lambda address: self.integer(read(address, size), signed)
        order = "<" if self.little_endian else ">"
        unpack = struct.Struct(order + (code if signed or is_float else code.upper())).unpack_from

        def read_number(address: int) -> Any:
            try:
                return unpack(pages[address >> 12], address & 4095)[0]
            except (KeyError, struct.error):
                return unpack(read(address, size))[0]

        return read_number
