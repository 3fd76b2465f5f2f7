"""Whole commands on files with seeded, random damage, under caps on time and memory."""

import mmap
import os
import random
from contextlib import contextmanager

import pytest
from subjects import SEEDS, SUBJECTS, survives

NAMED = SUBJECTS["core_file"] | SUBJECTS["debug_info"] | SUBJECTS["heap"] | SUBJECTS["values"]


@contextmanager
def changed(path, changes):
    """Writes bytes at offsets, and afterwards what was there. A failure leaves the evidence."""
    with path.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as file:
        old = {at: file[at : at + len(new)] for at, new in changes.items()}
        for step in (changes, old):
            for at, new in step.items():
                file[at : at + len(new)] = new
            if step is changes:
                yield


def damage(file, subject, dice):
    """Flips bits, and writes extremes, and other numbers of the file, which makes cycles."""
    width, bits = subject.width, 8 * subject.width

    def read(offset):
        return int.from_bytes(os.pread(file.fileno(), width, offset), "little")

    count = min(dice.choice([4, 30, 200]) * (width // 4) ** 2, len(subject.spots) // 20)
    for offset in dice.sample(subject.spots, count):
        old, other = read(offset), read(dice.choice(subject.spots))
        extreme = dice.choice([0, 2**31 - 1, 2 ** (bits - 1), 2**bits - 16, 2**bits - 1])
        flipped, byte = old ^ 1 << dice.randrange(bits), old & ~0xFF | dice.randrange(256)
        new = dice.choice([flipped, byte, other, extreme])
        yield offset, new.to_bytes(width, "little")


def commands(subject, dice):
    target = ["target", "--symbols", "symbols"]
    target += ["--exe", "exe"] * ("exe" in subject.files)
    target += ["-l", "layout"] * ("layout" in subject.files)
    expression = dice.choice(subject.expressions)
    yield ["print", *target, "--", *subject.expressions]
    yield ["export", *target, "--", expression]
    yield ["threads", *target, "--locals"]
    yield ["report", *target, "-o", "page.html"]
    # The report has done most of the work of each of these.
    yield dice.choice(
        [
            target,
            ["heap", *target, "--depth", "2"],
            ["heap", *target, "--folded"],
            ["leaks", *target, "--by", "type"],
            ["slack", *target],
            ["verify", *target],
            ["why", *target, "--", expression],
            ["diff", "target", *target],
        ]
    )


@pytest.mark.parametrize("name", NAMED)
def test_no_damage_makes_a_command_crash_hang_or_grow(name, tmp_path):
    subject = NAMED[name]()
    subject.place(tmp_path)
    victim = tmp_path / subject.victim
    for seed in range(SEEDS):
        print(f"seed {seed}")
        dice = random.Random(f"{name} {seed}")
        with victim.open("rb") as intact, changed(victim, dict(damage(intact, subject, dice))):
            for command in commands(subject, dice):
                survives(*command, cwd=tmp_path)

    # The test is void unless the victim is what gets read, and its spots matter.
    command = next(commands(subject, dice))
    with changed(victim, dict.fromkeys(subject.spots, b"\xff")):
        ruined = survives(*command, cwd=tmp_path).stdout
    assert survives(*command, cwd=tmp_path).stdout not in ("", ruined)
    victim.unlink()
