"""seeds.py TARGET FOLDER: fills FOLDER/corpus and FOLDER/samples from the tree's own programs."""

import hashlib
import importlib
import random
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/damage")]
harness, subjects = map(importlib.import_module, ("harness", "subjects"))


def tracked(pattern: str) -> list[str]:
    names = harness.run("git", "ls-files", pattern, cwd=ROOT).stdout.splitlines()
    return [(ROOT / name).read_text(encoding="utf-8") for name in names]


def one_by_one(text: str) -> Iterator[str]:
    """Each layout of a file, with the functions that it seems to call."""
    functions = re.findall(r"^(fn (\w+).*\n)", text, re.MULTILINE)
    for part in re.split(r"\n(?=layout |allocator |fn )", text):
        called = [line for line, name in functions if f"{name}(" in part and line[:-1] not in part]
        yield "".join(called) + part


def layouts() -> Iterator[str]:
    for text in tracked("*.layout"):
        yield from one_by_one(text)


def expressions() -> Iterator[str]:
    for text in tracked("*.layout"):
        yield from re.findall(r"\b(?:size|yield|if|let \w+ =) ([^;{\n]+)", text)
    for text in tracked("tests/programs/language/expressions/*"):
        yield from re.findall(r"SAME\((.*)\)", text)


def type_names() -> Iterator[str]:
    for program in (harness.cxx("std/cxx/main.cpp"), harness.rustc("std/rust/main.rs")):
        strings = harness.run(harness.tool("readelf"), "-p", ".debug_str", program.exe).stdout
        names = re.findall(r"\]  (.*[<(\[&*].*)", strings)
        yield from random.Random(0).sample(names, 500)


def natvis() -> Iterator[str]:
    for text in tracked("*.natvis"):
        start = text[: text.index(">", text.index("<AutoVisualizer")) + 1]
        for entry in re.findall(r"<Type .*?</Type>", text, re.DOTALL):
            yield f"{start}{entry}</AutoVisualizer>"


def own_layouts(samples: list[Path]) -> Iterator[bytes]:
    """A sample, and a layout for one of its types."""
    for sample, folder in enumerate(samples):
        for text in one_by_one((folder / "layout").read_text(encoding="utf-8")):
            yield bytes([sample]) + text.encode()


def changes(samples: list[Path]) -> Iterator[bytes]:
    """A sample, a command or a value, and some changes of eight bytes each."""
    dice = random.Random(0)
    for sample in range(len(samples)):
        for choice in range(32):
            yield bytes([sample, choice]) + dice.randbytes(8 * dice.choice([1, 4, 16]))


def lay_out(target: str, home: Path) -> list[Path]:
    """Returns the samples' folders, in the order in which the targets number them."""
    shutil.rmtree(home, ignore_errors=True)
    chosen = subjects.SUBJECTS.get(target, {})
    for name, make in chosen.items():
        subject, folder = make(), home / name
        subject.place(folder)
        (folder / "victim").symlink_to(subject.victim)
        (folder / "intact").symlink_to(subject.files[subject.victim])
        (folder / "width").write_text(str(subject.width))
        (folder / "locations").write_text("\n".join(map(str, subject.locations)))
        (folder / "expressions").write_text("\n".join(subject.expressions), encoding="utf-8")
    return sorted(home / name for name in chosen)


TEXTS = {"layout": layouts, "expression": expressions, "type_name": type_names, "natvis": natvis}


def main(target: str, folder: str) -> None:
    corpus = Path(folder, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    samples = lay_out(target, Path(folder, "samples"))
    seeds = own_layouts(samples) if target == "evaluation" else changes(samples)
    if target in TEXTS:
        seeds = map(str.encode, TEXTS[target]())
    for seed in seeds:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
