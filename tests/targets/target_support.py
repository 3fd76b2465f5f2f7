"""What the tests of targets share."""

import json
import struct
from dataclasses import dataclass

from harness import cxx, rookscope

PT_LOAD = 1
SEGMENT = struct.Struct("<IIQQQQQQ")


def program(*flags, **options):
    return cxx("targets/main.cpp", "-pthread", *flags, **options)


def export(target, expression, *options, status=0):
    return json.loads(rookscope("export", *options, target, expression, status=status).stdout)


def assert_holds(target, truth, *options):
    assert {name: export(target, name, *options) for name in truth} == truth


def truth_in(folder):
    return json.loads((folder / "truth.json").read_text())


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


def segments(core):
    """The program headers of a 64-bit core, given as bytes."""
    (table,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    return [Segment(*SEGMENT.unpack_from(core, table + SEGMENT.size * n)) for n in range(count)]


def offset_of(core, address):
    (found,) = (
        s for s in segments(core) if 0 <= address - s.address < s.file_size and s.kind == PT_LOAD
    )
    return found.offset + address - found.address
