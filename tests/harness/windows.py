"""Builds programs for Microsoft's ABI, and runs them under Wine to a minidump."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .cache import cached, stamp
from .command import run
from .paths import PROGRAMS, ROOT, SUPPORT, TARGET
from .programs import Crash, Program
from .tools import missing, tool

TRIPLE = "x86_64-pc-windows-msvc"
HERE = PROGRAMS / "windows"
IMPORT_LIBRARIES = Path("/usr/x86_64-w64-mingw32/lib")
LIBRARIES = ["kernel32", "dbghelp", "msvcrt", "ntdll", "userenv", "ws2_32", "advapi32"]
# The stack is committed whole, so that the runtime need not probe it.
LINK = ["/debug", "/nodefaultlib", "/subsystem:console", "/stack:0x400000,0x400000"]


@dataclass(frozen=True)
class Minidump(Crash):
    @property
    def core(self):
        return self.folder / "full.dmp"

    @property
    def small(self):
        """Only the stacks."""
        return self.folder / "small.dmp"


@dataclass(frozen=True)
class WindowsProgram(Program):
    @property
    def pdb(self):
        return self.exe.with_suffix(".pdb")

    def crash(self, *arguments, full=True):
        """A full dump is 100 MB, and slow to write."""
        arguments = tuple(map(str, arguments))

        def dump(folder):
            options = {} if full else {"SMALL_DUMP_ONLY": "1"}
            _wine(_prefix(), self.exe, *arguments, cwd=folder, env=options)

        inputs = [stamp(self.exe), arguments, full]
        return Minidump(self, arguments, cached(f"{self.exe.stem}-minidump", inputs, dump))


def _wine(prefix, *command, env, **options):
    settings = {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",
    }
    # Wine's server outlives the program, and would hold a pipe open.
    quiet = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh", tool("wine")]
    run(*quiet, *command, env=settings | env, **options)


def _prefix():
    def make(folder):
        _wine(folder / "prefix", "wineboot", "--init", env={})

    return cached("wine", [stamp(tool("wine"))], make) / "prefix"


def _compile(source, output, *flags):
    common = ["-std=c++17", "-g", "-gcodeview", "-fno-exceptions", "-fno-strict-aliasing"]
    common += ["-fno-threadsafe-statics", "-nostdinc++", "-I", HERE / "include"]
    run(tool("clang++"), f"--target={TRIPLE}", *common, *flags, "-c", source, "-o", output)


def _files(*folders):
    return sorted(file for folder in folders for file in folder.rglob("*") if file.is_file())


@cache
def _runtime():
    """A folder with the start-up code, and MinGW's import libraries under Microsoft's names."""
    if not (IMPORT_LIBRARIES / "libdbghelp.a").exists():
        missing("mingw-w64-x86-64-dev is not installed: run scripts/test")

    def make(folder):
        _compile(HERE / "runtime.cpp", folder / "runtime.obj")
        for name in LIBRARIES:
            theirs = "msvcrt-os" if name == "msvcrt" else name
            (folder / f"{name}.lib").symlink_to(IMPORT_LIBRARIES / f"lib{theirs}.a")

    return cached("windows-runtime", [HERE / "runtime.cpp", *_files(HERE / "include")], make)


def _link_arguments():
    libraries = [f"{name}.lib" for name in LIBRARIES]
    return [*LINK, f"/libpath:{_runtime()}", str(_runtime() / "runtime.obj"), *libraries]


def cxx(source, *flags, link=()):
    """Builds one source under tests/programs, with the few headers of programs/windows/include."""
    source = PROGRAMS / source
    name, link = source.parent.name, [*_link_arguments(), *link]

    def make(folder):
        _compile(source, folder / "main.obj", *flags)
        run(tool("lld-link"), folder / "main.obj", *link, f"/out:{folder / name}.exe")

    folder = cached(f"{name}-windows", [flags, link, *_files(source.parent)], make)
    return WindowsProgram(folder / f"{name}.exe", (source,), "clang++", flags)


@cache
def _rust_flags():
    """rustup's target, or else the sysroot that scripts/test unpacked."""
    own = run(tool("rustc"), "--print", "sysroot").stdout.strip()
    roots = [os.environ.get("ROOKSCOPE_WINDOWS_SYSROOT", TARGET / "windows-sysroot"), own]
    sysroot = next((root for root in roots if Path(root, "lib/rustlib", TRIPLE).is_dir()), None)
    if sysroot is None:
        missing(f"Rust's library for Windows is not installed: `rustup target add {TRIPLE}`")
    linking = [f"-Clinker={tool('lld-link')}", "-Clinker-flavor=lld-link"]
    linking += [f"-Clink-arg={argument}" for argument in _link_arguments()]
    return ("--sysroot", str(sysroot), "-Cpanic=abort", *linking)


def rustc(source, *flags):
    """Builds a Rust program that needs no crates."""
    source = PROGRAMS / source
    command = [tool("rustc"), "--edition=2024", "-g", "--target", TRIPLE, *_rust_flags(), *flags]

    def make(folder):
        run(*command, source, "-o", folder / "main.exe")

    inputs = [run(tool("rustc"), "-V").stdout, command, *_files(source.parent, SUPPORT)]
    return WindowsProgram(cached("rust-windows", inputs, make) / "main.exe", (source,), "rustc")


@cache
def cargo(package, example):
    """Builds an example of a workspace package."""
    folder = TARGET / "test-programs-windows"
    run(
        *(tool("cargo"), "build", "-p", package, "--example", example, "--target", TRIPLE),
        *("--config", f"profile.dev.package.{package}.debug=2", "--target-dir", folder),
        cwd=ROOT,
        env={"CARGO_ENCODED_RUSTFLAGS": "\x1f".join(_rust_flags())},
        timeout=600,
    )
    return WindowsProgram(folder / TRIPLE / "debug/examples" / f"{example}.exe")
