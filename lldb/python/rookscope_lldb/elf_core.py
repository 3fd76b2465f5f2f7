"""What an ELF core lacks. LLDB reads zeros past the end of a truncated one, and does not look in
a mapped file for the pages that were left out."""

from __future__ import annotations

import bisect
import itertools
import os
import struct
from typing import BinaryIO, Iterator

PT_LOAD, PT_NOTE, NT_FILE, PN_XNUM = 1, 4, 0x46494C45, 0xFFFF
PF_W = 2
SEARCHED_BYTES = 64 << 20
LARGEST_TABLE = 1 << 28


class ElfCore:
    """Raises `OSError`, `ValueError` or `struct.error` if `path` is no ELF core."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._found: dict[bytes, int | None] = {}
        self._writable: list[tuple[int, int, int]] = []
        # Each is (start, end, ...) in memory, sorted.
        self._written: list[tuple[int, int, int]] = []
        self._mapped: list[tuple[int, int, int, bytes]] = []
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            header = file.read(64)
            if header[:4] != b"\x7fELF":
                raise ValueError("not ELF")
            self._order = "<" if header[5] == 1 else ">"
            self._word = "Q" if header[4] == 2 else "I"
            for kind, flags, offset, address, length in list(self._segments(file, header)):
                if kind == PT_LOAD and length:
                    if flags & PF_W:
                        self._writable.append((length, offset, address))
                    self._written.append((address, address + length, address + size - offset))
                elif kind == PT_NOTE:
                    self._read_notes(read_at(file, offset, length))
        self._written.sort()
        self._mapped.sort()

    def _unpack(self, form: str, data: bytes, offset: int) -> tuple[int, ...]:
        return struct.unpack_from(self._order + form.replace("W", self._word), data, offset)

    def _segments(self, file: BinaryIO, header: bytes) -> Iterator[tuple[int, ...]]:
        table, sections, _, _, entry, count = self._unpack("WWWIHHH", header, 24)[1:]
        is_wide = self._word == "Q"
        if count == PN_XNUM:
            count = self._unpack("I", read_at(file, sections + (44 if is_wide else 28), 4), 0)[0]
        data = read_at(file, table, entry * count)
        for start in range(0, len(data) - entry + 1, entry):
            if is_wide:
                yield self._unpack("IIQQ8xQ", data, start)
            else:
                kind, *rest, flags = self._unpack("III4xI4xI", data, start)
                yield (kind, flags, *rest)

    def _read_notes(self, notes: bytes) -> None:
        at = 0
        while at + 12 <= len(notes):
            name_size, size, kind = self._unpack("III", notes, at)
            at += 12 + (name_size + 3 & ~3)
            if kind == NT_FILE:
                self._read_mappings(notes[at : at + size])
            at += size + 3 & ~3

    def _read_mappings(self, note: bytes) -> None:
        word = struct.calcsize(self._word)
        count, page = self._unpack("WW", note, 0)
        paths = note[(2 + 3 * count) * word :].split(b"\0")
        for index, path in enumerate(paths[:count]):
            start, end, offset = self._unpack("WWW", note, (2 + 3 * index) * word)
            self._mapped.append((start, end, offset * page, path))

    def holds(self, address: int, size: int) -> bool | None:
        """Whether the core has these bytes: False if they were cut off, None if left out."""
        index = bisect.bisect(self._written, (address + 1,)) - 1
        if index < 0 or address >= self._written[index][1]:
            return None
        return address + size <= min(self._written[index][1:])

    def original_of(self, content: bytes) -> int | None:
        """The one place in the smaller writable segments that holds these bytes."""
        if content not in self._found:
            try:
                with open(self._path, "rb") as file:
                    places = list(itertools.islice(self._places(file, content), 2))
            except OSError:
                places = []
            self._found[content] = places[0] if len(places) == 1 else None
        return self._found[content]

    def _places(self, file: BinaryIO, content: bytes) -> Iterator[int]:
        left = SEARCHED_BYTES if any(content) else 0
        for length, offset, address in sorted(self._writable):
            left -= length
            if left < 0:
                return
            data = read_at(file, offset, length)
            at = data.find(content)
            while at >= 0:
                yield address + at
                at = data.find(content, at + 1)

    def read_mapped(self, address: int, size: int) -> bytes | None:
        index = bisect.bisect(self._mapped, (address + 1,)) - 1
        if index < 0 or address + size > self._mapped[index][1]:
            return None
        start, _, offset, path = self._mapped[index]
        try:
            # Opening a FIFO or a device could block.
            if not os.path.isfile(path):
                return None
            with open(path, "rb") as file:
                data = read_at(file, offset + address - start, size)
        except (OSError, ValueError):
            return None
        return data if len(data) == size else None


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    if offset >> 62:
        return b""
    file.seek(offset)
    return file.read(min(size, LARGEST_TABLE))
