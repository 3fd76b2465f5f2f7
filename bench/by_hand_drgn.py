"""Exports one container of stl.cpp as fast as drgn can: from raw bytes, at libstdc++'s offsets.

drgn -q -c core by_hand_drgn.py g_vector|g_hash|g_tree
"""

from __future__ import annotations

import json
import sys
from struct import Struct, unpack
from typing import Any, Iterator

PROGRAM: Any = globals()["prog"]
read, word = PROGRAM.read, PROGRAM.read_u64


def g_vector(address: int) -> tuple[int, ...]:
    size = word(address + 8) - word(address)
    return unpack(f"<{size // 4}i", read(word(address), size))


def g_hash(address: int) -> Iterator[list[int]]:
    layout, link = Struct("<Qii"), word(address + 16)
    while link:
        link, *entry = layout.unpack(read(link, layout.size))
        yield entry


def g_tree(address: int) -> Iterator[tuple[int, str]]:
    layout, link = Struct("<16xQQi4xQQ"), word(address + 16)
    waiting: list[tuple[int, ...]] = []
    while link or waiting:
        if link:
            waiting.append(layout.unpack(read(link, layout.size)))
            link = waiting[-1][0]
        else:
            _, link, key, text, length = waiting.pop()
            yield key, read(text, length).decode()


NAME = sys.argv[1]
print(json.dumps(list(globals()[NAME](PROGRAM[NAME].address_))))
