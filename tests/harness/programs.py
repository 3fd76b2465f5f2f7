"""Builds test programs, and runs them to a core or to a standstill."""

import ctypes
import json
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pytest

from .cache import cached, stamp
from .command import run
from .paths import CACHE, PROGRAMS, ROOT, SUPPORT
from .tools import missing, tool

PR_SET_PTRACER = 0x59616D61
PR_SET_PTRACER_ANY = ctypes.c_ulong(-1)


@dataclass(frozen=True)
class Build:
    """A C++ compiler and its flags."""

    compiler: str
    flags: tuple[str, ...] = ()

    def __str__(self):
        return "".join((self.compiler, *self.flags))

    def cxx(self, sources, *flags):
        return cxx(sources, *self.flags, *flags, compiler=self.compiler)


BUILDS = [Build(compiler, (level,)) for compiler in ("g++", "clang++") for level in ("-O0", "-O2")]


@dataclass(frozen=True)
class Run:
    """One run of a program, and the folder in which it wrote its files."""

    program: "Program"
    arguments: tuple[str, ...]
    folder: Path

    @property
    def exe(self):
        return self.program.exe

    @cached_property
    def truth(self):
        return json.loads((self.folder / "truth.json").read_text(encoding="utf-8"))

    @cached_property
    def looks(self):
        """From shown.json, if it wrote one: [one-line form, children] for some expressions."""
        file = self.folder / "shown.json"
        return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


@dataclass(frozen=True)
class Crash(Run):
    @property
    def core(self):
        return self.folder / "core"


@dataclass(frozen=True)
class Running(Run):
    process: subprocess.Popen

    @property
    def target(self):
        return f"pid:{self.process.pid}"


@dataclass(frozen=True)
class Program:
    exe: Path
    sources: tuple[Path, ...] = ()
    compiler: str = ""
    flags: tuple[str, ...] = ()

    def crash(self, *arguments):
        """Runs until a signal stops it. GDB writes the core, so `core_pattern` plays no part."""
        arguments = tuple(map(str, arguments))

        def dump(folder):
            commands = [
                "set disable-randomization off",
                f"run {shlex.join(arguments)}",
                "gcore core",
            ]
            options = [word for command in commands for word in ("-ex", command)]
            debugger = [tool("gdb"), "-nx", "-batch", "--readnever", "-iex", "set auto-load off"]
            done = run(*debugger, *options, self.exe, cwd=folder, status=None)
            if not (folder / "core").exists():
                pytest.fail(f"{self.exe} left no core:\n{done.stdout}{done.stderr}")

        inputs = [stamp(self.exe), stamp(tool("gdb")), arguments]
        return Crash(self, arguments, cached(f"{self.exe.name}-crash", inputs, dump))

    @contextmanager
    def running(self, folder, *arguments):
        """Starts it in `folder`, waits for the line "ready", and ends it afterwards."""
        arguments = tuple(map(str, arguments))
        prctl = ctypes.CDLL(None).prctl
        with subprocess.Popen(
            [self.exe, *arguments],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # Under Yama, a process must consent to being read by one that is not its parent.
            preexec_fn=lambda: prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0),
        ) as process:
            try:
                assert process.stdout.readline() == "ready\n"
                yield Running(self, arguments, Path(folder), process)
            finally:
                process.kill()


def _paths(sources):
    return tuple(PROGRAMS / s for s in ([sources] if isinstance(sources, str | Path) else sources))


def _beside(sources, *suffixes):
    """The files that these sources may include."""
    folders = {SUPPORT, *(source.parent for source in sources)}
    return sorted(
        file for folder in folders for file in folder.iterdir() if file.suffix in suffixes
    )


def _compile(compiler, flags, sources, includes):
    name = sources[0].parent.name if sources[0].stem == "main" else sources[0].stem
    path = tool(compiler)
    folder = cached(
        name,
        [_version(path), flags, *map(str, sources), *sources, *includes],
        lambda folder: run(path, *sources, *flags, "-o", folder / name, cwd=folder),
    )
    return Program(folder / name, sources, compiler, flags)


@cache
def _version(compiler):
    return run(compiler, "--version").stdout


@cache
def _links(compiler, flag):
    arguments = [flag, "-x", "c++", "-", "-o", "/dev/null"]
    source = "#include <new>\nint main() {}"
    return run(tool(compiler), *arguments, input=source, status=None).returncode == 0


def cxx(sources, *flags, compiler="g++"):
    """Builds one source or several, given under tests/programs or by absolute path."""
    for flag in {"-m32", "-stdlib=libc++"}.intersection(flags):
        if not _links(compiler, flag):
            missing(f"{compiler} lacks the libraries for {flag}: run scripts/test")
    sources = _paths(sources)
    flags = ("-std=c++17", "-g", "-fno-strict-aliasing", f"-I{SUPPORT}", *flags)
    return _compile(compiler, flags, sources, _beside(sources, ".h", ".hpp"))


def rustc(source, *flags):
    """Builds a Rust program that needs no crates."""
    sources = _paths(source)
    return _compile("rustc", ("--edition=2024", "-g", *flags), sources, _beside(sources, ".rs"))


@cache
def cargo(package, example, *flags):
    """Builds an example of a workspace package, with full debug info for that package's code."""
    done = run(
        *(tool("cargo"), "rustc", "--message-format=json", "-p", package, "--example", example),
        *("--config", f"profile.dev.package.{package}.debug=2", *flags),
        cwd=ROOT,
        timeout=600,
    )
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    (built,) = (Path(message["executable"]) for message in messages if message.get("executable"))
    # A copy, because the next build replaces the file that cores refer to.
    folder = cached(example, [built], lambda folder: shutil.copy(built, folder / example))
    return Program(folder / example)


@cache
def crates(name="crates", *other_sources):
    """Builds a program of tests/programs/crates. They all share its dependencies, built once."""
    target = CACHE / "crates-target"
    manifest = PROGRAMS / "crates/Cargo.toml"

    def make(folder):
        options = ["--locked", "--manifest-path", manifest, "--target-dir", target]
        run(tool("cargo"), "build", *options, "--bin", name, timeout=900)
        shutil.copy(target / "debug" / name, folder)

    sources = [*sorted((manifest.parent / "src").rglob("*.rs")), *_paths(other_sources)]
    inputs = [_version(tool("rustc")), manifest, manifest.with_suffix(".lock"), *sources]
    return Program(cached(name, [*inputs, SUPPORT / "expect.rs"], make) / name)


def engine(*flags, compiler="g++"):
    """The sample engine."""
    return cxx("engine/main.cpp", *(flags or ["-O0"]), compiler=compiler)
