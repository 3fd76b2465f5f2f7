"""Whole commands on cores whose heap and globals were damaged at random, with fixed seeds."""

import os
import random
import struct

import pytest

from harness import ENGINE_LAYOUT, engine, rookscope

SEEDS = int(os.environ.get("ROOKSCOPE_DAMAGE_SEEDS", 6))
COMMANDS = [("heap", "--depth", "2"), ("leaks",), ("verify",), ("export", "g_world")]
PT_LOAD, WRITABLE = 1, 2


def words_in_use(core):
    """The file offset of each word of writable memory that is not zero."""
    (table,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    for index in range(count):
        kind, flags, offset, _, _, size = struct.unpack_from("<IIQQQQ", core, table + 56 * index)
        if kind == PT_LOAD and flags & WRITABLE:
            words = memoryview(core)[offset : offset + size].cast("Q")
            yield from (offset + 8 * at for at, word in enumerate(words) if word)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_damage_makes_a_command_crash_or_hang(seed, tmp_path):
    crash = engine("-O0").crash()
    core = bytearray(crash.core.read_bytes())
    offsets = list(words_in_use(core))
    dice = random.Random(seed)
    for offset in dice.sample(offsets, dice.choice([20, 100, 600])):
        old, other = (
            struct.unpack_from("<Q", core, at)[0] for at in (offset, dice.choice(offsets))
        )
        extremes = [0, 2**31 - 1, 2**63, 2**64 - 16, 2**64 - 1]
        new = dice.choice([old ^ 1 << dice.randrange(64), other, dice.choice(extremes)])
        struct.pack_into("<Q", core, offset, new)
    damaged = tmp_path / "core"
    damaged.write_bytes(core)
    for command, *rest in COMMANDS:
        options = ("-l", ENGINE_LAYOUT, "--exe", crash.exe)
        result = rookscope(command, *options, damaged, *rest, status=None)
        assert result.returncode in (0, 1, 2), (command, result.stderr)
        assert "panicked" not in result.stderr
