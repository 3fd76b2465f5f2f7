"""Which of a program's memory a dump really holds.

The debuggers cannot be asked. GDB gives zeros for pages that a core leaves out, and for a read that
passes the end of a mapped file. LLDB gives zeros past the end of a truncated core, and does not
read mapped files. So the scripts read the core's headers themselves.
"""

from __future__ import annotations

import bisect
import itertools
import os
from typing import Iterable, Iterator, NamedTuple

from .elf import ET_CORE, FILE_ERRORS, PF_R, PF_W, PT_LOAD, PT_NOTE, ElfFile, Segment, read_file

NT_FILE, NT_ARM_PAC_MASK = 0x46494C45, 0x406
SEARCHED_BYTES = 64 << 20
# No system maps anything this low.
NULL_REGION = 1 << 16
NOT_DUMPED = "not in the dump"


class Dump:
    """The base class stands for a running program, of which no memory is missing."""

    def why_missing(self, address: int) -> str | None:
        """Why an address cannot be read, or None if the program had nothing there."""
        return None

    def was_mapped(self, address: int, size: int) -> bool:
        """Whether the program may have had all this memory, although not all can be read."""
        return False


class PartialDump(Dump):
    """A dump that does not list what it leaves out, such as a minidump."""

    def why_missing(self, address: int) -> str | None:
        return NOT_DUMPED if address >= NULL_REGION else None

    def was_mapped(self, address: int, size: int) -> bool:
        return address >= NULL_REGION


class FileMapping(NamedTuple):
    start: int
    end: int
    offset: int
    path: bytes


class ElfCore(Dump):
    """Making one raises one of `FILE_ERRORS` if `path` is no ELF core."""

    def __init__(self, path: str) -> None:
        self._file = ElfFile(path)
        if self._file.kind != ET_CORE:
            raise ValueError("not a core")
        status = os.stat(path)
        self._file_size, self._written_at = status.st_size, status.st_mtime
        segments = self._file.segments()
        self._segments = sorted(each for each in segments if each.kind == PT_LOAD)
        notes = (each for each in segments if each.kind == PT_NOTE)
        # The bits of an AArch64 pointer that may hold a signature, as the notes give them.
        self.signature_mask = 0
        self._mappings = sorted(mapping for each in notes for mapping in self._mappings_in(each))
        self._originals: dict[bytes, int | None] = {}
        self._module_segments: dict[bytes, list[Segment]] = {}
        self._ranges = joined(self._readable_ranges())
        self._stored = joined((it.address, self._end_of_stored(it)) for it in self._segments)

    def _mappings_in(self, segment: Segment) -> Iterator[FileMapping]:
        notes, at = read_file(self._file.path, segment.offset, segment.file_size), 0
        unpack, word = self._file.unpack, self._file.word_size
        while at + 12 <= len(notes):
            name_size, size, kind = unpack("III", notes, at)
            at += 12 + (name_size + 3 & ~3)
            note = notes[at : at + size]
            at += size + 3 & ~3
            if kind == NT_ARM_PAC_MASK and len(note) == 16:
                for_data, for_code = unpack("QQ", note, 0)
                self.signature_mask = for_data | for_code
            if kind == NT_FILE and len(note) == size >= 2 * word:
                count, page = unpack("WW", note, 0)
                paths = note[(2 + 3 * count) * word :].split(b"\0")[:-1]
                for index, path in enumerate(paths[:count]):
                    start, end, offset = unpack("WWW", note, (2 + 3 * index) * word)
                    yield FileMapping(start, end, offset * page, path)

    def _readable_ranges(self) -> Iterator[tuple[int, int]]:
        for segment in self._segments:
            if segment.flags & PF_R:
                yield segment.address, segment.address + segment.memory_size
        # `gcore` writes no segment for a mapped file that it leaves out.
        yield from (each[:2] for each in self._mappings if not self._segment_at(each.start))

    def _segment_at(self, address: int) -> Segment | None:
        index = bisect.bisect(self._segments, (address + 1,)) - 1
        segment = self._segments[index] if index >= 0 else None
        return segment if segment and address < segment.address + segment.memory_size else None

    def _mapping_at(self, address: int) -> FileMapping | None:
        index = bisect.bisect(self._mappings, (address + 1,)) - 1
        return self._mappings[index] if index >= 0 and address < self._mappings[index].end else None

    def holds(self, address: int, size: int) -> bool | None:
        """Whether the core has these bytes: False if they were cut off, None if left out."""
        segment = self._segment_at(address)
        if segment is None or address >= segment.address + segment.file_size:
            return None
        return address + size <= self._end_of_stored(segment)

    def _end_of_stored(self, segment: Segment) -> int:
        return segment.address + max(min(segment.file_size, self._file_size - segment.offset), 0)

    def holds_all(self, address: int, size: int) -> bool:
        """As `holds`, for bytes that may lie in several segments."""
        return covers(self._stored, address, size)

    def was_mapped(self, address: int, size: int) -> bool:
        return covers(self._ranges, address, size)

    def mapped_size(self) -> int:
        return sum(end - start for start, end in self._ranges)

    def why_missing(self, address: int) -> str | None:
        if not self.was_mapped(address, 1):
            return None
        if self.holds(address, 1) is not None:
            return "the dump is truncated"
        mapping = self._mapping_at(address)
        if mapping is None or mapping.path.startswith((b"/dev/zero", b"/memfd:", b"/SYSV")):
            return NOT_DUMPED
        if not os.path.isfile(mapping.path):
            return "the mapped file is missing"
        return "the mapped file has changed" if self._has_changed(mapping) else NOT_DUMPED

    def _has_changed(self, mapping: FileMapping) -> bool:
        try:
            return os.stat(mapping.path).st_mtime > self._written_at
        except OSError:
            return True

    def read_omitted(self, address: int, size: int) -> bytes | None:
        """Memory that the core leaves out, if its content is known from elsewhere."""
        if not self.was_mapped(address, size):
            return None
        mapping = self._mapping_at(address)
        if mapping is None:
            return bytes(size) if self._is_untouched_bss(address) else None
        if address + size > mapping.end or self._has_changed(mapping):
            return None
        # A program's file has only the initial values of its variables.
        if any(0 <= address - each.address < each.memory_size for each in self._data_of(mapping)):
            return None
        try:
            data = read_file(mapping.path, mapping.offset + address - mapping.start, size)
        except FILE_ERRORS:
            return None
        return data if len(data) == size else None

    def _data_of(self, mapping: FileMapping) -> list[Segment]:
        """If the mapped file is a program or library, its writable segments as they were loaded."""
        if mapping.path not in self._module_segments:
            try:
                loads = [each for each in ElfFile(mapping.path).segments() if each.kind == PT_LOAD]
            except FILE_ERRORS:
                loads = []
            first = next(each for each in self._mappings if each.path == mapping.path)
            bias = loads and first.start - first.offset - (loads[0].address - loads[0].offset)
            self._module_segments[mapping.path] = [
                each._replace(address=each.address + (bias or 0))
                for each in loads
                if each.flags & PF_W
            ]
        return self._module_segments[mapping.path]

    def _is_untouched_bss(self, address: int) -> bool:
        """The kernel leaves out the end of `.bss` if the program never wrote to it.

        `MADV_DONTDUMP` on a part of `.bss` looks different: it splits the segment.
        """
        segment = self._segment_at(address)
        if segment is None or not self.holds(segment.address - 1, 1):
            return False
        before, end = self._mapping_at(segment.address - 1), segment.address + segment.memory_size
        ends = [each.address + each.memory_size for each in self._data_of(before)] if before else []
        return any(address < bss_end + -bss_end % 4096 <= end for bss_end in ends)

    def original_of(self, content: bytes) -> int | None:
        """The one place in the smaller writable segments that holds these bytes."""
        if content not in self._originals:
            try:
                places = list(itertools.islice(self._places_of(content), 2))
            except FILE_ERRORS:
                places = []
            self._originals[content] = places[0] if len(places) == 1 else None
        return self._originals[content]

    def _places_of(self, content: bytes) -> Iterator[int]:
        left = SEARCHED_BYTES if any(content) else 0
        writable = (each for each in self._segments if each.flags & PF_W)
        for segment in sorted(writable, key=lambda each: each.file_size):
            left -= segment.file_size
            if left < 0:
                return
            data = read_file(self._file.path, segment.offset, segment.file_size)
            at = data.find(content)
            while at >= 0:
                yield segment.address + at
                at = data.find(content, at + 1)


def joined(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Sorts ranges, and joins those that touch."""
    found: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if found and start <= found[-1][1]:
            start, earlier_end = found.pop()
            end = max(end, earlier_end)
        found.append((start, end))
    return found


def covers(ranges: list[tuple[int, int]], address: int, size: int) -> bool:
    index = bisect.bisect(ranges, (address + 1,)) - 1
    return index >= 0 and address + size <= ranges[index][1]


def open_core(path: str) -> ElfCore | None:
    try:
        return ElfCore(path)
    except FILE_ERRORS:
        return None
