"""Prints one container of stl.cpp as JSON: `drgn -q -c core stl_drgn.py vector|hash|tree`.

drgn does not see members of C++ base classes, so the offsets are libstdc++'s on x86-64.
It reads raw memory, which is the fastest way that drgn offers.
"""

from __future__ import annotations

import json
import struct
import sys
from typing import Any, Callable, Iterable

prog: Any = globals()["prog"]


def vector() -> Iterable[int]:
    begin, end = struct.unpack("QQ", prog.read(prog["g_vector"].address_, 16))
    return struct.unpack(f"{(end - begin) // 4}i", prog.read(begin, end - begin))


def hash_map() -> Iterable[tuple[int, int]]:
    node = prog.read_u64(prog["g_hash"].address_ + 16)
    while node:
        node, key, value = struct.unpack("Qii", prog.read(node, 16))
        yield key, value


def tree() -> Iterable[tuple[int, str]]:
    node = prog.read_u64(prog["g_tree"].address_ + 16)
    path: list[int] = []
    while node or path:
        while node:
            path.append(node)
            node = prog.read_u64(node + 16)
        node, key, text, length = struct.unpack("Qi4xQQ", prog.read(path.pop() + 24, 32))
        yield key, prog.read(text, length).decode()


READERS: dict[str, Callable[[], Iterable[Any]]] = {"vector": vector, "hash": hash_map, "tree": tree}
print(json.dumps(list(READERS[sys.argv[1]]())))
