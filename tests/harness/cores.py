"""The segments of a little-endian ELF core, given as bytes."""

import struct
from dataclasses import dataclass

PT_LOAD = 1
WRITABLE = 2
SEGMENT = struct.Struct("<IIQQQQQQ")


@dataclass
class Segment:
    kind: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    memory_size: int
    align: int

    @property
    def end(self):
        return self.offset + self.file_size


def is_64_bit(core):
    return core[4] == 2


def segments(core):
    if is_64_bit(core):
        table, count = struct.unpack_from("<Q16xH", core, 32)
        return [Segment(*SEGMENT.unpack_from(core, table + SEGMENT.size * n)) for n in range(count)]
    table, count = struct.unpack_from("<I12xH", core, 28)
    headers = struct.iter_unpack("<8I", core[table : table + 32 * count])
    return [Segment(kind, flags, *place, align) for kind, *place, flags, align in headers]


def offset_of(core, address):
    (found,) = (
        s for s in segments(core) if 0 <= address - s.address < s.file_size and s.kind == PT_LOAD
    )
    return found.offset + address - found.address
