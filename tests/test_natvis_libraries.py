"""Debian's libraries show their contents through their own, unmodified Natvis files."""

from pathlib import Path

import pytest

from harness import EXPORT, GDB, LLDB, PROGRAMS, cxx, missing, run, tool
from harness.natvis import corpus

# Each library's header that shows it is installed, and what it links with.
LIBRARIES = {
    "boost-json": ("boost/json.hpp", ["-lboost_json"]),
    "eigen": ("eigen3/Eigen/Core", []),
    "glm": ("glm/glm.hpp", []),
    "gsl": ("gsl/gsl", []),
    "imgui": ("imgui/imgui.h", ["-I/usr/include/stb", "-limgui", "-lstb"]),
    "llvm": ("llvm-19/llvm/ADT/StringMap.h", []),
    "nlohmann-json": ("nlohmann/json.hpp", []),
    "rapidjson": ("rapidjson/document.h", []),
}


def llvm_flags():
    options = ["--link-static", "--ldflags", "--libs", "support"]
    libraries = run(tool("llvm-config"), *options).stdout.split()
    return [
        f"-I{run(tool('llvm-config'), '--includedir').stdout.strip()}",
        *libraries,
        "-Wl,--gc-sections",
    ]


def crash_with(library):
    natvis = corpus() / f"{library}.natvis"
    header, flags = LIBRARIES[library]
    if not Path("/usr/include", header).exists():
        missing(f"<{header}> is not installed: run scripts/test")
    flags = llvm_flags() if library == "llvm" else flags
    return cxx(PROGRAMS / f"natvis/libraries/{library}.cpp", "-w", *flags).crash(), natvis


@pytest.mark.parametrize("reader", [EXPORT, GDB, LLDB], ids=str)
@pytest.mark.parametrize("library", LIBRARIES)
def test_library(library, reader):
    crash, natvis = crash_with(library)
    found = list(reader.differences(crash, [natvis, "--std"], crash.truth, crash.looks))
    assert not found, "\n".join(found)
