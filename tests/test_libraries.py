"""The built-in layouts for other people's C++ containers, on the libraries themselves.

ROOKSCOPE_LIBRARIES=all adds more versions and compilers. EASTL has no package: to check it, set
ROOKSCOPE_EASTL to a folder that holds checkouts named EASTL and EABase.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import EXPORT, PROGRAMS, cached, cxx, missing, rookscope, run, tool
from harness.readers import QUICK_GDB, QUICK_LLDB


@dataclass(frozen=True)
class Subject:
    """A library's program, built with one version of it: Debian's, or one from conda-forge."""

    library: str
    version: str
    compiler: str
    flags: tuple = ()

    def __str__(self):
        return "".join((f"{self.library}-{self.version}-{self.compiler}", *self.flags))

    @property
    def layouts(self):
        return [PROGRAMS / "libraries/cases.layout", "--std", f"--library={self.library}"]

    def conda(self, package, *others):
        packages = [f"{package}={self.version}", *others]

        def install(folder):
            options = ["--quiet", "--yes", "--no-deps", "--override-channels", "-c", "conda-forge"]
            run(tool("micromamba"), "create", *options, "--prefix", folder / "files", *packages)

        return cached("conda", packages, install) / "files"

    def root(self, header, *packages):
        if self.version != "debian":
            return self.conda(*packages)
        if not any(Path("/usr/include").glob(header)):
            missing(f"<{header}> is not installed: run scripts/test")
        return Path("/usr")

    def abseil(self):
        root = self.root("absl", "libabseil", "libstdcxx", "libgcc")
        parts = ["raw_hash_set", "hash", "city", "low_level_hash", "raw_logging_internal"]
        parts += ["throw_delegate", "hashtablez_sampler"]
        found = [file for part in parts for file in root.glob(f"lib/**/libabsl_{part}.so")]
        return [f"-I{root}/include", *found, *linked_from(root)]

    def boost(self):
        package = "boost-cpp" if self.version < "1.82" else "libboost-headers"
        return [f"-I{self.root('boost/unordered', package)}/include"]

    def entt(self):
        return [f"-I{self.conda('entt')}/include"]

    def qt(self):
        needed = ["libstdcxx", "libgcc", "icu", "pcre2", "double-conversion", "libglib", "libiconv"]
        root = self.root("*/qt6", "qt6-main", *needed, "zstd")
        (headers,) = [*root.glob("include/qt6"), *root.glob("include/*-gnu/qt6")]
        return ["-fPIC", f"-I{headers}", f"-I{headers}/QtCore", "-lQt6Core", *linked_from(root)]

    def eastl(self):
        root = Path(os.environ["ROOKSCOPE_EASTL"])
        parts = ["assert", "fixed_pool", "hashtable", "intrusive_list", "red_black_tree"]
        sources = [root / f"EASTL/source/{part}.cpp" for part in parts]
        return [f"-I{root}/EASTL/include", f"-I{root}/EABase/include/Common", *sources]

    def crash(self, *arguments):
        flags = map(str, [*getattr(self, self.library)(), *self.flags])
        program = cxx(f"libraries/{self.library}.cpp", "-w", *flags, compiler=self.compiler)
        return program.crash(*arguments)


def linked_from(root):
    return [] if root == Path("/usr") else [f"-L{root}/lib", f"-Wl,-rpath,{root}/lib"]


SUBJECTS = [
    Subject("abseil", "debian", "clang++"),
    Subject("abseil", "20260526", "g++"),
    Subject("boost", "debian", "g++"),
    Subject("boost", "1.91", "clang++"),
    Subject("entt", "3.16", "clang++"),
    Subject("qt", "debian", "g++"),
]
if os.environ.get("ROOKSCOPE_LIBRARIES") == "all":
    ABSEILS = [
        "20230125",
        "20230802",
        "20240116",
        "20240722",
        "20250127",
        "20250512",
        "20250814",
        "20260107",
    ]
    SUBJECTS += [
        *(Subject("abseil", version, "clang++") for version in [*ABSEILS, "20260526"]),
        Subject("abseil", "debian", "g++", ("-O2",)),
        *(Subject("boost", version, "clang++") for version in ["1.74", "1.83", "1.89", "1.90"]),
        Subject("boost", "debian", "clang++", ("-DBOOST_UNORDERED_DISABLE_SSE2",)),
        Subject("boost", "1.91", "g++", ("-DBOOST_UNORDERED_DISABLE_SSE2",)),
        Subject("entt", "3.16", "g++"),
        Subject("qt", "debian", "clang++"),
        Subject("qt", "6.12", "clang++"),
    ]
if "ROOKSCOPE_EASTL" in os.environ:
    SUBJECTS += [Subject("eastl", "checkout", compiler) for compiler in ("g++", "clang++")]

# For each library, a member and the type after which its storage is named.
STORAGE = {
    "abseil": ("flat_map", "flat_hash_map<int"),
    "boost": ("map", "unordered_map<int"),
    "eastl": ("map", "map<int"),
    "entt": ("positions", "basic_storage<Position"),
    "qt": ("hash", "QHash<int"),
}

every_subject = pytest.mark.parametrize("subject", SUBJECTS, ids=str)


@every_subject
@pytest.mark.parametrize("reader", [EXPORT, QUICK_GDB, QUICK_LLDB], ids=str)
def test_contents(subject, reader):
    reader.check(subject.crash(), subject.layouts)


@every_subject
def test_overwritten_containers_are_marked(subject):
    crash = subject.crash("damage")
    shown = json.loads(rookscope("export", crash.core, "g", status=1).stdout)
    assert crash.truth
    for expression in crash.truth:
        assert '"$error"' in json.dumps(shown[expression.removeprefix("g.")]), expression


@every_subject
def test_heap(subject):
    crash = subject.crash()
    truth = json.loads((crash.folder / "heap.json").read_text())

    def report(command, *options, status=0):
        return json.loads(rookscope(command, crash.core, *options, "--json", status=status).stdout)

    def rows(*arguments):
        return {row["name"]: row for row in report(*arguments)["rows"]}

    owners, slack = rows("heap", "--by=owner", "--depth=1"), rows("slack")
    found, expected = {}, {}
    for name, member in truth["members"].items():
        expected[name] = (member["blocks"], member["slack"])
        # A container that builds on another has the slack of that member.
        own = [row for path, row in slack.items() if f"{path}.".startswith(f"g.{name}.")]
        unused = min(own, key=lambda row: len(row["name"]))["bytes"] if own else 0
        blocks = owners.get(f"g.{name}", {"blocks": 0})["blocks"]
        found[name] = (blocks, None if member["slack"] is None else unused)
    assert not {name: (found[name], it) for name, it in expected.items() if found[name] != it}

    lost = truth["lost"]
    assert report("leaks", status=int(lost > 0))["total"] == {"blocks": lost, "bytes": lost * 1000}
    assert report("verify")["problems"] == []
    name, container = STORAGE[subject.library]
    assert container in json.dumps(report("why", f"&g.{name}[#0]")["block"])
