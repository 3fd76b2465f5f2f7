"""The mallocs that the tests run on, and how to build and crash a program with each.

`ROOKSCOPE_ALL_MALLOCS=1` adds other versions from conda-forge and crates.io, and `ROOKSCOPE_GLIBCS`
chooses those of glibc.
`ROOKSCOPE_OWN_MALLOCS` adds paths, with colons between them: each is a library to preload, or a
folder with another glibc.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from harness import Crash, Program, binary, cached, cxx, missing, rookscope, run, tool
from harness.cache import stamp
from harness.paths import CACHE

sys.path.append(str(Path(__file__).parents[1] / "heap"))
import glibc_versions

HERE = Path(__file__).parent
EVERY_VERSION = bool(os.environ.get("ROOKSCOPE_ALL_MALLOCS"))
BLOCKS = 6000
# mimalloc reserves 1 GiB at a time, all of which GDB would write to the core.
SMALL_ARENAS = "MIMALLOC_ARENA_RESERVE=64MiB"


@dataclass(frozen=True)
class Malloc:
    """`flags` and `preload` are functions, so that nothing is built before a test needs it."""

    label: str
    name: str
    flags: Callable[[], list] = list
    preload: Callable[[], Path] | None = None
    settings: tuple[str, ...] = ()
    compiler: str = "gcc"
    # Whether it ends each block with bytes of its own, which `malloc_usable_size` leaves out.
    pads_blocks: bool = False
    # The sample engine's layouts need its debug info.
    runs_engine: bool = True
    # GDB 13 writes zeros for a mapping with guard pages inside it, so `snapshot` writes the core.
    has_guard_pages: bool = False

    def __str__(self):
        return self.label

    def crash(self, program, *arguments):
        preload = [f"LD_PRELOAD={self.preload()}"] if self.preload else []
        dump = snapshot_with if self.has_guard_pages else crash_with
        return dump(program, [*preload, *self.settings], *arguments)

    def planted(self, blocks=BLOCKS):
        return self.crash(c_program("planted", *self.flags(), compiler=self.compiler), blocks)

    def misused(self, how):
        return self.crash(c_program("misuse", *self.flags(), compiler=self.compiler), how)

    def cxx(self, source, *flags):
        own = cxx_on_musl() if self.compiler == "musl-gcc" else self.flags()
        return cxx(source, *flags, *map(str, own))


def crash_with(program, settings, *arguments):
    done = Program(Path(tool("env"))).crash(SMALL_ARENAS, *settings, program.exe, *arguments)
    return Crash(program, done.arguments, done.folder)


def snapshot_with(program, settings, *arguments):
    command = tuple(map(str, [SMALL_ARENAS, *settings, program.exe, *arguments, "--wait"]))

    def write(folder):
        with Program(Path(tool("env"))).running(folder, *command) as running:
            rookscope("snapshot", running.target, "-o", folder / "core")

    return Crash(program, command, cached("snapshot", [command, stamp(binary())], write))


def c_program(name, *flags, compiler="gcc"):
    source, path = HERE / f"{name}.c", tool(compiler)
    # Lazy binding would save registers, with pointers in them, on the stack.
    command = [path, "-g", "-pthread", "-fno-builtin", "-Wl,-z,now", source, *map(str, flags)]
    folder = cached(name, [stamp(path), source, command], lambda at: run(*command, "-o", at / name))
    return Program(folder / name)


def without_symbols(malloc):
    def flags():
        return [*malloc.flags(), "-s"]

    return replace(malloc, label=f"{malloc}-stripped", flags=flags, runs_engine=False)


def debian(file):
    found = Path(run(tool("gcc"), f"-print-file-name={file}").stdout.strip())
    return found.resolve() if found.is_absolute() else missing(f"no {file}: run scripts/test")


def linked(file, *more):
    return lambda: ["-Wl,--no-as-needed", debian(file), *more]


def cxx_on_musl():
    """The flags that link C++ with musl. Debian has no C++ library for musl, so glibc's stands in.

    The few functions of glibc that it lacks are for locales and exceptions, and are never called.
    """
    specs = run(tool("musl-gcc"), "-###", "-x", "c", os.devnull).stderr
    musl = Path(re.search(r"(/\S+)/S?crt1\.o", specs)[1])
    files = [musl / "crt1.o", musl / "crti.o", debian("crtbeginT.o"), "-lstdc++", "-lgcc"]
    files += ["-lgcc_eh", musl / "libc.a", debian("crtend.o"), musl / "crtn.o"]
    return ["-static", "-nostdlib", "-Wl,--unresolved-symbols=ignore-all", *files]


def conda(package):
    def install(folder):
        options = ["--quiet", "--yes", "--no-deps", "--channel", "conda-forge"]
        run(tool("micromamba"), "create", *options, "--prefix", folder / "files", package)

    return cached("conda", [package], install) / "files"


def stripped(library):
    folder = cached(
        "stripped",
        [stamp(library)],
        lambda at: run(tool("strip"), "-o", at / library.name, library),
    )
    return folder / library.name


def from_conda(name, package, file, *, has_debug_info):
    def library():
        return (conda(package) / "lib" / file).resolve()

    label = f"{name}-{package.split('=')[1]}"
    yield Malloc(f"{label}-stripped", name, preload=lambda: stripped(library()))
    if has_debug_info:
        yield Malloc(f"{label}-debug-info", name, preload=library)


def glibc_flags(libraries):
    loader = next(libraries.glob("ld-linux*"))
    return [f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{libraries}"]


def other_glibc(version):
    """A version of conda-forge's, or that of a Debian suite."""
    is_old = version[0].isdigit()
    # An old library brings its own headers, but not the kernel's.
    headers = ["-idirafter/usr/include", "-idirafter/usr/include/x86_64-linux-gnu"] * is_old
    return Malloc(
        f"glibc-{version}",
        "glibc",
        lambda: [*glibc_versions.flags_for(version), *headers],
        runs_engine=not is_old,
        has_guard_pages=not is_old,
    )


def crate_source(crate, version):
    """The folder into which Cargo unpacked a crate."""

    def fetch(folder):
        (folder / "Cargo.toml").write_text(
            f'[package]\nname = "sources"\nedition = "2024"\n[lib]\npath = "none.rs"\n'
            f'[dependencies]\n{crate} = "={version}"\n[workspace]\n'
        )
        listed = run(tool("cargo"), "metadata", "--format-version=1", cwd=folder).stdout
        (found,) = (it for it in json.loads(listed)["packages"] if it["name"] == crate)
        (folder / "source").symlink_to(Path(found["manifest_path"]).parent)

    return cached("crate", [crate, version], fetch) / "source"


def mimalloc_object(source, *flags):
    """mimalloc as an engine compiles it in: one object file, with debug info."""
    command = [tool("gcc"), "-g", "-c", "-DMI_MALLOC_OVERRIDE", "-fno-builtin-malloc", *flags]
    command += [f"-I{source}/include", f"{source}/src/static.c"]
    return cached("mimalloc", command, lambda at: run(*command, cwd=at)) / "static.o"


def compiled_in(label, version, folder, *flags):
    def objects():
        return [mimalloc_object(crate_source("libmimalloc-sys", version) / folder, *flags)]

    pads_blocks = flags != ("-DNDEBUG",)
    malloc = Malloc(f"mimalloc-{label}-compiled-in", "mimalloc", objects, pads_blocks=pads_blocks)
    malloc = replace(malloc, has_guard_pages=label == "3.7-secure")
    yield malloc
    if "-DNDEBUG" in flags:
        yield without_symbols(malloc)


def rust_program(crate, *, strip):
    """The program in `rust/`, with `crate` as its global allocator."""

    def build(folder):
        options = ["--locked", "--features", crate, "--target-dir", CACHE / "global-allocator"]
        run(tool("cargo"), "build", *options, cwd=HERE / "rust", timeout=1800)
        shutil.copy(CACHE / "global-allocator/debug/global-allocator", folder)

    files = [HERE / "rust" / file for file in ("main.rs", "Cargo.toml", "Cargo.lock")]
    exe = cached("global-allocator", [crate, *files], build) / "global-allocator"
    return Program(stripped(exe) if strip else exe)


def own(path):
    if path.is_dir():
        return Malloc(str(path), "glibc", lambda: glibc_flags(path), has_guard_pages=True)
    name = next(name for name in ("jemalloc", "mimalloc", "tcmalloc") if name in path.name)
    return Malloc(str(path), name, preload=lambda: path)


def jemalloc_with(options):
    return Malloc(
        f"jemalloc-{options}",
        "jemalloc",
        preload=lambda: debian("libjemalloc.so"),
        settings=(f"MALLOC_CONF={options}",),
    )


GLIBC = Malloc("glibc", "glibc")
JEMALLOC = Malloc("jemalloc", "jemalloc", linked("libjemalloc.so"))
MIMALLOC = Malloc("mimalloc", "mimalloc", preload=lambda: debian("libmimalloc.so"))
MIMALLOC_3, MIMALLOC_3_STRIPPED = compiled_in("3.7", "3.7.3", "mimalloc", "-DNDEBUG")
TCMALLOC = Malloc("tcmalloc", "tcmalloc", linked("libtcmalloc_minimal.so"))
MUSL = Malloc("musl", "musl", compiler="musl-gcc")

# One build of each malloc that is read, but for glibc's.
PLAIN = [JEMALLOC, MIMALLOC, MIMALLOC_3, TCMALLOC, MUSL]
OWN = [own(Path(path)) for path in os.environ.get("ROOKSCOPE_OWN_MALLOCS", "").split(":") if path]
MALLOCS = [
    GLIBC,
    *PLAIN,
    *OWN,
    *map(other_glibc, glibc_versions.VERSIONS),
    jemalloc_with("bin_shards:1-160:4,slab_sizes:1-4096:2,tcache_max:1048576"),
    Malloc(
        "tcmalloc-without-sbrk",
        "tcmalloc",
        preload=lambda: debian("libtcmalloc.so"),
        settings=("TCMALLOC_SKIP_SBRK=1", "TCMALLOC_SAMPLE_PARAMETER=524288"),
    ),
]
if EVERY_VERSION:
    MALLOCS += [MIMALLOC_3_STRIPPED, jemalloc_with("tcache:false,cache_oblivious:false,narenas:1")]
    static = [
        Malloc("jemalloc-static", "jemalloc", linked("libjemalloc_pic.a", "-lm")),
        Malloc("tcmalloc-static", "tcmalloc", linked("libtcmalloc_minimal.a", "-lstdc++", "-lm")),
        replace(MUSL, label="musl-static", flags=lambda: ["-static"]),
    ]
    MALLOCS += map(without_symbols, static)
    for version in ["5.2.1", "5.3.0", "5.3.1"]:
        package = f"libjemalloc={version}"
        MALLOCS += from_conda("jemalloc", package, "libjemalloc.so.2", has_debug_info=True)
    for version in ["3.1.5", "3.2.8", "3.3.2", "3.4.1"]:
        package, has_debug_info = f"mimalloc={version}", version != "3.1.5"
        MALLOCS += from_conda("mimalloc", package, "libmimalloc.so", has_debug_info=has_debug_info)
    for version in ["2.9.1", "2.17.2", "2.18.1"]:
        package = f"gperftools={version}"
        MALLOCS += from_conda("tcmalloc", package, "libtcmalloc_minimal.so", has_debug_info=False)
    MALLOCS += compiled_in("2.3", "0.1.49", "c_src/mimalloc/v2", "-DNDEBUG")
    MALLOCS += compiled_in("2.3-debug", "0.1.49", "c_src/mimalloc/v2", "-DMI_DEBUG=2")
    MALLOCS += compiled_in("3.3-secure", "0.1.49", "c_src/mimalloc/v3", "-DNDEBUG", "-DMI_SECURE=4")
    MALLOCS += compiled_in("3.7-debug", "3.7.3", "mimalloc", "-DMI_DEBUG=2")
    MALLOCS += compiled_in("3.7-secure", "3.7.3", "mimalloc", "-DNDEBUG", "-DMI_SECURE=4")
