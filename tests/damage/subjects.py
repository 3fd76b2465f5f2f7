"""Real crashes, each with one file to be damaged. The fuzzers take the same ones."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mallocs.malloc_builds import MALLOCS
from platforms.foreign_dumps import user_dump, wow64_minidump
from platforms.foreign_programs import APPLE_SILICON, ARM64, MAC, X64, X86
from platforms.platform_support import STATIC_DATA, mach_o_core, plain_minidump, written

from harness import (
    ENGINE_LAYOUT,
    PROGRAMS,
    Program,
    cached,
    cargo,
    cxx,
    engine,
    lldb,
    rookscope,
    run,
    rustc,
    tool,
    windows,
)
from harness.cache import stamp
from harness.command import capped
from harness.cores import PT_LOAD, WRITABLE, is_64_bit, segments

# A number of seeds, as in 100, or a range of them, as in 40:41.
SEEDS = range(*map(int, os.environ.get("ROOKSCOPE_DAMAGE_SEEDS", "2").split(":")))
SECTION = re.compile(r"\] (\.\S+) +\w+ +\w+ (\w+) (\w+)")
# Long runs of like entries, of which the first stand for the rest.
UNIFORM = {".debug_str", ".debug_line_str", ".eh_frame", ".eh_frame_hdr", ".symtab"}


def survives(*command, **options):
    """Runs rookscope under caps on time and memory. It has to give an answer or an error."""
    done = rookscope(*command, preexec_fn=capped, status=None, **options)
    said = f"{command} {options}\n{done.stderr[-2000:]}"
    assert done.returncode in (0, 1, 2) and "panicked" not in done.stderr, said
    assert done.returncode != 2 or "error" in done.stderr, said
    return done


@dataclass(frozen=True)
class Subject:
    """Files by the names that they get: `target`, perhaps `exe` and `layout`, and `symbols/…`."""

    files: dict[str, Path]
    expressions: list[str]
    victim: str
    # The offsets in the victim at which damage is likely to be noticed.
    locations: list[int]
    # The size of the numbers there.
    width: int = 4
    # For each location in a core, its address. Unlike its offset, that is the same in each run.
    addresses: list[int] | None = None
    # Whether only the commands that read the heap are of interest.
    is_only_heap: bool = False

    def place(self, folder):
        """Fills `folder` with links to the files, and with a copy of the victim."""
        (folder / "symbols").mkdir(parents=True)
        for name, path in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name == self.victim:
                shutil.copyfile(path, folder / name)
            else:
                (folder / name).symlink_to(path)


def in_use(file, start, end, width=4):
    """Each number that is not zero, or is next to one that is not."""
    used = set()
    for page in range(start, end, 4096):
        part = file[page : min(page + 4096, end)]
        if part != bytes(len(part)):
            numbers = [page + at for at in range(0, len(part), width) if any(part[at : at + width])]
            used.update(at + step for at in numbers for step in (-width, 0, width))
    return sorted(at for at in used if start <= at <= end - width)


def _subject(crash, layout, victim, find_locations, width=4, **others):
    files = {"target": crash.core, "exe": crash.exe, "layout": layout, **others}
    files = {name: path for name, path in files.items() if path}
    return Subject(files, list(crash.truth), victim, find_locations(files[victim]), width)


def _steady(crash, launcher):
    """The same crash, without what differs between runs: random addresses and the environment."""

    def dump(folder):
        commands = [
            "unset environment",
            "set startup-with-shell off",
            "set disable-randomization on",
        ]
        commands += [f"run {' '.join(crash.arguments)}", "gcore core"]
        options = [word for command in commands for word in ("-ex", command)]
        debugger = [tool("gdb"), "-nx", "-batch", "--readnever", "-iex", "set auto-load off"]
        run(*debugger, *options, launcher or crash.exe, cwd=folder)

    inputs = [stamp(crash.exe), stamp(tool("gdb")), crash.arguments]
    return replace(crash, folder=cached(f"{crash.exe.name}-steady", inputs, dump))


def memory(crash, layout=None, launcher=None):
    """The writable memory of a core. `launcher` is the program that started the crashed one."""
    crash = _steady(crash, launcher)
    core = crash.core.read_bytes()
    width = 8 if is_64_bit(core) else 4
    writable = [it for it in segments(core) if it.kind == PT_LOAD and it.flags & WRITABLE]
    locations = {
        at: it.address + at - it.offset
        for it in writable
        for at in in_use(core, it.offset, it.end, width)
    }
    subject = _subject(crash, layout, "target", lambda _: list(locations), width)
    return replace(subject, addresses=list(locations.values()))


def _headers_and_notes(path):
    core = path.read_bytes()
    loads = [it for it in segments(core) if it.kind == PT_LOAD and it.file_size]
    parts = [(0, min(it.offset for it in loads)), (max(it.end for it in loads), len(core))]
    parts += [
        (it.offset, it.offset + 1024) for it in loads if core.startswith(b"\x7fELF", it.offset)
    ]
    return [at for part in parts for at in in_use(core, *part)]


def _whole(path):
    return in_use(path.read_bytes(), 0, path.stat().st_size)


def _sections(path):
    """The DWARF of the first units, the start of each other section, and their headers."""
    sections, locations = SECTION.findall(run(tool("readelf"), "-SW", path).stdout), []
    for name, start, size in sections:
        most = 1024 if name in UNIFORM else 1 << 18 if name.startswith(".debug_") else 32
        locations += range(int(start, 16), int(start, 16) + int(size, 16))[:most]
    file = path.read_bytes()
    locations += in_use(file, len(file) - 40 * len(sections), len(file))
    return [at for at in locations if at + 4 <= len(file)]


def notes(crash):
    """What describes a core: its headers and notes, and the headers of the programs in it."""
    return _subject(crash, None, "target", _headers_and_notes)


def dwarf(crash, layout=None):
    return _subject(crash, layout, "exe", _sections)


def _debug_forms(*flags, compiler="g++"):
    sources = [f"debug_info/{name}.cpp" for name in ("main", "other", "library")]
    return cxx(sources, *flags, compiler=compiler).crash()


def _split_dwarf():
    sources = sorted((PROGRAMS / "debug_info").glob("*.[ch]pp"))
    flags = ["-std=c++17", "-g", "-O2", "-gsplit-dwarf", "-fdebug-types-section"]

    def make(folder):
        units = [source for source in sources if source.suffix == ".cpp"]
        run(tool("clang++"), *flags, *units, "-o", "app", cwd=folder)
        run(tool("llvm-dwp"), "-e", "app", "-o", "package", cwd=folder)
        # Or they would stand in for a damaged package.
        for split in folder.glob("*.dwo"):
            split.unlink()

    folder, name = cached("packed", [flags, *sources], make), "symbols/exe.dwp"
    crash = Program(folder / "app").crash()
    return _subject(crash, None, name, _sections, **{name: folder / "package"})


def _windows(victim):
    # Without its folder, or the sound PDB would stand in for a damaged one.
    link = ["/pdbaltpath:%_PDB%"]
    built = windows.cxx("windows/types/main.cpp", "-fstandalone-debug", "-O2", link=link)
    crash = built.crash(full=False)
    files = {"symbols/types.pdb": built.pdb, "target": crash.small}
    return _subject(crash, None, victim, _whole, **files)


def _threads(*flags):
    return cxx("targets/main.cpp", "-pthread", *flags).crash()


def _linux_minidump():
    crash = _threads()

    def save(folder):
        command = f"process save-core --plugin-name=minidump --style stack {folder}/dump"
        lldb(crash.program, f"process launch --working-dir {folder}", command)

    dump = cached("linux-minidump", [stamp(crash.exe), stamp(tool("lldb"))], save) / "dump"
    return _subject(crash, None, "target", _whole, target=dump)


def _foreign(program, target, victim="target"):
    """A file of Windows or Apple's systems, with the program that gives it meaning."""
    files = {"target": target(program)}
    if program.system == "windows":
        files["symbols/game.pdb"] = program.exe.with_suffix(".pdb")
    else:
        files["exe"] = program.exe
        name = "game.dSYM/Contents/Resources/DWARF/game"
        files[f"symbols/{name}"] = program.exe.parent / name
    return Subject(files, ["kept", *STATIC_DATA], victim, _whole(files[victim]))


def _written(name, write, **options):
    return lambda program: written(name, program, lambda stop: write(program, stop, **options))


def _cabinet(program):
    def pack(folder):
        run(
            tool("gcab"), "--create", "--zip", "--nopath", folder / "a.cab", plain_minidump(program)
        )

    return cached("cabinet", [plain_minidump(program)], pack) / "a.cab"


def _image(package, name):
    image = _crate(package).folder / name
    return Subject({"target": image}, ["root"], "target", _whole(image))


def _crate(name):
    return cargo(f"rookscope-{name}", f"{name}_conformance").crash()


def _census(*flags):
    crash = cxx("heap/census/main.cpp", "-pthread", "-O1", *flags).crash()
    subject = memory(crash, PROGRAMS / "heap/census/census.layout")
    # Its truth is of tags, and not of expressions.
    return replace(subject, expressions=["g_blocks"])


def _glibc(*modes):
    program = cxx("heap/glibc/main.c", "-w", "-O0", "-pthread", "-Wl,-z,now", compiler="gcc")
    subject = memory(program.crash(*modes), PROGRAMS / "heap/census/census.layout")
    return replace(subject, expressions=["g_blocks[0]"], is_only_heap=True)


def _other_malloc(label):
    (malloc,) = (it for it in MALLOCS if it.label == label)
    subject = memory(malloc.misused("nothing"), launcher=tool("env"))
    return replace(subject, expressions=["main"], is_only_heap=True)


def language(case):
    crash = cxx(f"language/{case}/main.cpp", "-O0", "-w").crash()
    layout = PROGRAMS / f"language/{case}/{case}.layout"
    return memory(crash, layout if layout.exists() else crash.folder / "written.layout")


def _standard(*flags, compiler="g++"):
    return cxx("std/cxx/main.cpp", *flags, compiler=compiler).crash()


ENGINE = {"engine": lambda: memory(engine().crash(), ENGINE_LAYOUT)}

# By the fuzz target that takes them.
SUBJECTS = {
    "core_file": {
        "core": lambda: notes(_threads()),
        "core-32": lambda: notes(_threads("-m32")),
        "minidump": partial(_windows, "target"),
        "linux-minidump": _linux_minidump,
        "arm64-minidump": partial(_foreign, ARM64, plain_minidump),
        "wow64-minidump": partial(
            _foreign, X86, _written("wow64", wow64_minidump, is_in_system_call=True)
        ),
        "user-dump": partial(_foreign, X64, _written("user-dump", user_dump)),
        "cabinet": partial(_foreign, X64, _cabinet),
        "apple-minidump": partial(_foreign, APPLE_SILICON, plain_minidump),
        "mach-o-core": partial(_foreign, MAC, mach_o_core),
    },
    "debug_info": {
        "gcc": lambda: dwarf(_debug_forms("-O2", "-gdwarf-4")),
        "clang": lambda: dwarf(_debug_forms("-O2", "-gsimple-template-names", compiler="clang++")),
        "dwp": _split_dwarf,
        "engine-dwarf": lambda: dwarf(engine().crash(), ENGINE_LAYOUT),
        "rustc": lambda: dwarf(rustc("language/rust/main.rs").crash("enums")),
        "pdb": partial(_windows, "symbols/types.pdb"),
        "pe": partial(_windows, "exe"),
        "x86-pdb": partial(_foreign, X86, plain_minidump, "symbols/game.pdb"),
        "mach-o": partial(_foreign, MAC, plain_minidump, "exe"),
        "mach-o-arm64": partial(_foreign, APPLE_SILICON, plain_minidump, "exe"),
        "image": partial(_image, "core", "world.img"),
    },
    "evaluation": {
        case: partial(language, case) for case in ("expressions", "formats", "statements")
    },
    "heap": {
        **ENGINE,
        "arenas": _census,
        "arenas-32": partial(_census, "-m32"),
        "scattered-arena": partial(_glibc, "sbrk", "blocked"),
        **{
            label: partial(_other_malloc, label)
            for label in ("jemalloc", "mimalloc", "mimalloc-3.7-compiled-in", "tcmalloc", "musl")
        },
    },
    "values": {
        **ENGINE,
        "libstdc++": lambda: memory(_standard("-O1", "-std=c++20")),
        "libc++": lambda: memory(
            _standard("-O2", "-std=c++20", "-stdlib=libc++", compiler="clang++")
        ),
        "rust": lambda: memory(rustc("std/rust/main.rs", "-Copt-level=0").crash()),
        "core-crate": lambda: memory(_crate("core")),
        "extras-crate": lambda: memory(_crate("extras")),
    },
}
