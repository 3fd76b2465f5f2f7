"""Compiles generated programs and runs them to a core."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cxx_program import CxxProgram
from rust_program import RustProgram

from harness import Crash, Program, cached, run, tool

HERE = Path(__file__).parent

# Beside a plain -g, the forms of debug info that real builds use.
DEBUG_FLAGS = {
    "g++": [[], [], [], ["-gdwarf-4"], ["-fdebug-types-section"]],
    "clang++": [[], [], ["-gdwarf-4"], ["-gsimple-template-names"], ["-fstandalone-debug"]],
}


@dataclass(frozen=True)
class Subject:
    crash: Crash
    layout: Path
    # How each global is declared, for the message of a failure.
    variables: dict[str, str]


def _built(name, files, commands):
    """A folder in which these files were written and these commands run."""

    def make(folder):
        for file, text in files.items():
            (folder / file).write_text(text)
        (folder / "commands.txt").write_text("".join(" ".join(c) + "\n" for c in commands))
        for command in commands:
            run(*command, cwd=folder)

    return cached(name, [files, commands, _version(commands[-1][0])], make)


@cache
def _version(compiler):
    return run(compiler, "--version").stdout


def _support(name):
    return {name: (HERE / name).read_text()}


def cxx_subject(seed, compiler, portable=False):
    source = CxxProgram(seed, portable)
    choice = random.Random(f"{seed} {compiler}")
    common = ["-std=c++17", "-g", "-w", "-fno-strict-aliasing"]
    library = own = [tool(compiler), *common, *choice.choice(DEBUG_FLAGS[compiler])]
    if choice.random() < 0.15:
        library = [tool(next(name for name in DEBUG_FLAGS if name != compiler)), *common]
    elif compiler == "clang++" and choice.random() < 0.2:
        library = own = [*own, "-stdlib=libc++"]
    if "string" in source.headers and library[0] == tool("clang++"):
        # Or no module at all would define libstdc++'s `std::string`.
        library = [*library, "-fstandalone-debug"]
    commands = [
        [*library, "-fPIC", "-shared", "-fvisibility=hidden", "library.cpp", "-o", "libshared.so"],
        [*own, "main.cpp", "other.cpp", "-L.", "-lshared", "-Wl,-rpath,$ORIGIN", "-o", "program"],
    ]
    if portable:
        commands = [[*own, "main.cpp", "-o", "program"]]
    folder = _built(f"seed{seed}-{compiler}", source.files | _support("support.hpp"), commands)
    sources = tuple(folder / file for file in source.files if file.endswith(".cpp"))
    crash = Program(folder / "program", sources, compiler).crash()
    return Subject(crash, folder / "program.layout", source.variables)


def rust_subject(seed):
    source = RustProgram(seed)
    # With the standard library shared, linking is quick and there is less debug info to load.
    rustc = [tool("rustc"), "--edition=2024", "-g", "-Awarnings", "-Cprefer-dynamic", "-Crpath"]
    rustc += ["-Ccodegen-units=1"]
    support = _built(
        "support", _support("support.rs"), [[*rustc, "--crate-type=rlib", "support.rs"]]
    )
    rustc += [f"-L{support}", "--extern=support"]
    commands = [
        [*rustc, f"{version}.rs", "--crate-name=dep", f"--crate-type={kind}"]
        + [f"-Cmetadata={version}", f"-Cextra-filename=-{version}"]
        for version, kind in (("old", "rlib"), ("new", "dylib"))
    ]
    dependencies = ["--extern=old=libdep-old.rlib", "--extern=new=libdep-new.so"]
    commands.append([*rustc, "main.rs", *dependencies, "-o", "program"])
    folder = _built(f"seed{seed}-rustc", source.files, commands)
    return Subject(Program(folder / "program").crash(), HERE / "support.layout", source.variables)
