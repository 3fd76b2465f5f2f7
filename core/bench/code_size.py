#!/usr/bin/env python3
"""Prints the machine code that 50 more instantiations of a map add to a program.

Each has a key and a value type of its own, of varied sizes, and is built, filled, searched, thinned
and dropped. The code that makes the keys and calls the map is counted, for both maps alike.
"""

import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAPS = {"Map": "rookscope_core::Map", "HashMap": "std::collections::HashMap"}

INSTANCE = """
#[derive(PartialEq, Eq, Hash, rookscope_core::StableHash)]
struct Key{n}({key});
struct Value{n}([u32; {words}]);
#[inline(never)]
fn use{n}(seed: u64) -> u32 {{
    let mut map = Subject::new();
    map.insert(Key{n}(seed as {key}), Value{n}([seed as u32; {words}]));
    map.remove(&Key{n}((seed >> 8) as {key}));
    match map.get(&Key{n}((seed >> 16) as {key})) {{ Some(value) => value.0[0], None => 0 }}
}}
"""


def program(subject: str, count: int) -> str:
    keys = ["u32", "u64", "i32", "u16", "i64"]
    instances = [INSTANCE.format(n=n, key=keys[n % 5], words=1 + n // 5) for n in range(count)]
    calls = "".join(f"std::hint::black_box(use{n}(seed));" for n in range(count))
    main = f"fn main() {{ let seed = std::process::id() as u64 * 77; {calls} }}"
    return "\n".join([f"use {subject} as Subject;", *instances, main])


def text_size(source: str, profile: str) -> int:
    built = ROOT / "target" / profile
    flags = ["-Copt-level=3"] if profile == "release" else []
    with tempfile.TemporaryDirectory() as folder:
        exe = Path(folder) / "program"
        library = f"--extern=rookscope_core={built}/librookscope_core.rlib"
        command = ["rustc", "--edition=2024", *flags, library, f"-L{built}/deps", "-o", exe, "-"]
        subprocess.run(list(map(str, command)), input=source, text=True, check=True)
        sections = subprocess.check_output(["size", "-A", exe], text=True).splitlines()
    return next(int(line.split()[1]) for line in sections if line.startswith(".text"))


def main() -> None:
    for profile, flags in {"debug": [], "release": ["--release"]}.items():
        subprocess.run(["cargo", "build", "-qp", "rookscope-core", *flags], cwd=ROOT, check=True)
        added = {
            name: text_size(program(path, 51), profile) - text_size(program(path, 1), profile)
            for name, path in MAPS.items()
        }
        sizes = ", ".join(f"{name} {size:,} bytes" for name, size in added.items())
        print(f"{profile}: {sizes}, ratio {added['Map'] / added['HashMap']:.3f}")


if __name__ == "__main__":
    main()
