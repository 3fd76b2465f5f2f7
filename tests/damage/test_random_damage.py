"""Whole commands on files with seeded, random damage, under caps on time and memory."""

import bisect
import json
import mmap
import os
import random
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from subjects import SEEDS, SUBJECTS, survives

from harness import run
from harness.paths import TARGET

FAILURES = TARGET / "damage-failures"
NAMED = SUBJECTS["core_file"] | SUBJECTS["debug_info"] | SUBJECTS["heap"] | SUBJECTS["values"]


@contextmanager
def changed(path, changes):
    """Writes bytes at offsets, and afterwards what was there."""
    with path.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as file:
        old = {at: file[at : at + len(new)] for at, new in changes.items()}
        for step in (changes, old):
            for at, new in step.items():
                file[at : at + len(new)] = new
            if step is changes:
                yield


def location_picker(subject):
    """A function that picks a location with the given dice.

    Each has a place on a circle by a hash of its address, and a throw picks the next one. So on
    a machine whose core has a few locations more or less, a seed still picks the same others.
    """
    places = (key * 0x9E3779B97F4A7C15 % 2**64 for key in subject.addresses or subject.locations)
    circle = sorted(zip(places, subject.locations, strict=True))
    return lambda dice: circle[bisect.bisect(circle, (dice.getrandbits(64),)) % len(circle)][1]


def damage(file, subject, pick, dice):
    """Flips bits, and writes extremes, and other numbers of the file, which makes cycles."""
    width, bits = subject.width, 8 * subject.width

    def read(offset):
        return int.from_bytes(os.pread(file.fileno(), width, offset), "little")

    for _ in range(
        min(dice.choice([4, 30, 200]) * (width // 4) ** 2, len(subject.locations) // 20)
    ):
        offset = pick(dice)
        old, other = read(offset), read(pick(dice))
        extreme = dice.choice([0, 2**31 - 1, 2 ** (bits - 1), 2**bits - 16, 2**bits - 1])
        flipped, byte = old ^ 1 << dice.randrange(bits), old & ~0xFF | dice.randrange(256)
        new = dice.choice([flipped, byte, other, extreme])
        yield offset, new.to_bytes(width, "little")


def keep_failure(name, folder, subject, changes, command):
    """Copies all that repeats a failure, on any machine, to a folder of its own. Returns that."""
    kept = FAILURES / name
    shutil.rmtree(kept, ignore_errors=True)
    shutil.copytree(folder, kept)
    if "exe" in subject.files:
        libraries = run("ldd", subject.files["exe"], status=None).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            shutil.copy(library, kept / "symbols")
    with subject.files[subject.victim].open("rb") as intact:
        listed = [
            {"offset": at, "old": os.pread(intact.fileno(), len(new), at).hex(), "new": new.hex()}
            for at, new in sorted(changes.items())
        ]
    (kept / "changes.json").write_text(json.dumps({subject.victim: listed}, indent=1))
    script = f'#!/bin/sh\ncd "$(dirname "$0")"\nexec "${{1:-rookscope}}" {shlex.join(command)}\n'
    (kept / "repeat").write_text(script, encoding="utf-8")
    (kept / "repeat").chmod(0o755)
    return kept


def commands(subject, dice):
    target = ["target", "--symbols", "symbols"]
    target += ["--exe", "exe"] * ("exe" in subject.files)
    target += ["-l", "layout"] * ("layout" in subject.files)
    expression = dice.choice(subject.expressions)
    if subject.is_only_heap:
        yield ["heap", *target, "--json", "--by", "size"]
    else:
        yield ["print", *target, "--", *subject.expressions]
        yield ["export", *target, "--", expression]
        yield ["threads", *target, "--locals"]
        yield ["report", *target, "-o", "page.html"]
    # The commands above have done most of the work of each of these.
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
    pick, failures = location_picker(subject), []
    for seed in SEEDS:
        with victim.open("rb") as intact:
            changes = dict(damage(intact, subject, pick, random.Random(f"{name} {seed}")))
        dice = random.Random(f"{name} {seed} commands")
        with changed(victim, changes):
            for command in commands(subject, dice):
                try:
                    survives(*command, cwd=tmp_path)
                except (AssertionError, subprocess.TimeoutExpired) as failure:
                    kept = keep_failure(f"{name}-{seed}", tmp_path, subject, changes, command)
                    failures.append(f"seed {seed}; to repeat it, run {kept}/repeat\n{failure}")
                    break
    assert not failures, "\n\n".join(failures)

    # The test is void unless the victim is what gets read, and its locations matter.
    command = next(commands(subject, dice))
    with changed(victim, dict.fromkeys(subject.locations, b"\xff")):
        ruined = survives(*command, cwd=tmp_path).stdout
    assert survives(*command, cwd=tmp_path).stdout not in ("", ruined)
    victim.unlink()
