"""Reads the headers of an ELF file: a core, a program or a debug file."""

from __future__ import annotations

import os
import struct
import zlib
from typing import NamedTuple

PT_LOAD, PT_NOTE = 1, 4
PF_W, PF_R = 2, 4
ET_CORE = 4
SHT_NOBITS, SHF_COMPRESSED, ELFCOMPRESS_ZLIB = 8, 0x800, 1
# A count of this value says that the real one is in the first section header.
EXTENDED_COUNT = 0xFFFF
LARGEST_READ = 1 << 29
# What reading a file that is missing, damaged or of another format raises.
FILE_ERRORS = (OSError, ValueError, LookupError, OverflowError, struct.error, zlib.error)


class Segment(NamedTuple):
    address: int
    memory_size: int
    file_size: int
    offset: int
    flags: int
    kind: int


class Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class ElfFile:
    """Every method may raise one of `FILE_ERRORS`. The file is open only while it is read."""

    def __init__(self, path: str | bytes) -> None:
        self.path = path
        header = read_file(path, 0, 64)
        if header[:4] != b"\x7fELF":
            raise ValueError("not an ELF file")
        self.order = "<" if header[5] == 1 else ">"
        self.word_size = 8 if header[4] == 2 else 4
        fields = self.unpack("H6xWWW6xHHHHH", header, 16)
        self.kind, _, self._segment_table, self._section_table = fields[:4]
        self._segment_size, self._segment_count = fields[4:6]
        self._section_size, self._section_count, self._names_index = fields[6:]
        self._decompressed: dict[Section, bytes] = {}

    def unpack(self, form: str, data: bytes, offset: int) -> tuple[int, ...]:
        """As `struct.unpack_from` in the file's byte order. `W` stands for a word."""
        word = "Q" if self.word_size == 8 else "I"
        return struct.unpack_from(self.order + form.replace("W", word), data, offset)

    def segments(self) -> list[Segment]:
        count = self._segment_count
        if count == EXTENDED_COUNT:
            count = self._section(0).info
        table = read_file(self.path, self._segment_table, self._segment_size * count)
        segments = []
        for at in range(0, len(table) - self._segment_size + 1, self._segment_size):
            if self.word_size == 8:
                kind, flags, offset, address, stored, size = self.unpack("IIQQ8xQQ", table, at)
            else:
                kind, offset, address, stored, size, flags = self.unpack("III4xIII", table, at)
            segments.append(Segment(address, size, stored, offset, flags, kind))
        return segments

    def sections(self) -> dict[str, Section]:
        count = self._section_count or self._section(0).size
        table = read_file(self.path, self._section_table, self._section_size * count)
        starts = range(0, len(table) - self._section_size + 1, self._section_size)
        sections = [Section(*self.unpack("IIWWWWII", table, at)) for at in starts]
        is_extended = self._names_index == EXTENDED_COUNT
        names = self.read(sections[sections[0].link if is_extended else self._names_index])
        return {text_at(names, each.name_offset).decode("latin-1"): each for each in sections}

    def _section(self, index: int) -> Section:
        header = read_file(self.path, self._section_table + index * self._section_size, 64)
        return Section(*self.unpack("IIWWWWII", header, 0))

    def read(self, section: Section, start: int = 0, size: int = LARGEST_READ) -> bytes:
        """Part of a section's content. It is shorter than `size` at the section's end."""
        if section.kind == SHT_NOBITS:
            return b""
        if not section.flags & SHF_COMPRESSED:
            return read_file(self.path, section.offset + start, min(size, section.size - start))
        if section not in self._decompressed:
            data = read_file(self.path, section.offset, section.size)
            if self.unpack("I", data, 0)[0] != ELFCOMPRESS_ZLIB:
                raise ValueError("a section is not compressed with zlib")
            content = zlib.decompressobj().decompress(data[3 * self.word_size :], LARGEST_READ)
            self._decompressed[section] = content
        return self._decompressed[section][start : start + size]


def read_file(path: str | bytes, offset: int, size: int) -> bytes:
    # Opening a FIFO or a device could block.
    if not os.path.isfile(path):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        size = min(size, LARGEST_READ, os.fstat(file.fileno()).st_size - offset)
        if size <= 0:
            return b""
        file.seek(offset)
        return file.read(size)


def text_at(data: bytes, offset: int) -> bytes:
    return data[offset : data.index(b"\0", offset)]
