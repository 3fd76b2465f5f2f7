"""Debian's libraries show their contents through their own, unmodified Natvis files."""

import json
from pathlib import Path

import pytest

from harness import EXPORT, GDB, LLDB, PROGRAMS, cxx, missing, rookscope, run, tool
from harness.natvis import corpus
from harness.readers import PRINT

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


@pytest.mark.parametrize("reader", [EXPORT, PRINT, GDB, LLDB], ids=str)
@pytest.mark.parametrize("library", LIBRARIES)
def test_library(library, reader):
    crash, natvis = crash_with(library)
    found = list(reader.differences(crash, [natvis, "--std"], crash.truth, crash.looks))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("reader", [PRINT, GDB, LLDB], ids=str)
def test_llvms_maps_show_their_entries_among_their_buckets(reader):
    crash, natvis = crash_with("llvm")
    shown = reader.read(crash, [natvis, "--std"], ["g_map", "g_names"])
    buckets = [child for name, child in shown["g_map"].children if name[1].isdigit()]
    pairs = {(bucket["first"].summary, bucket["second"].summary) for bucket in buckets}
    assert {("1", "10"), ("2", "20")} <= pairs
    assert any('("one", 1)' in child.summary for _, child in shown["g_names"].children)


def test_lint_names_the_entry_for_a_class_that_llvm_no_longer_has():
    crash, natvis = crash_with("llvm")
    assert "Storage.hasVal" in natvis.read_text()
    problems = json.loads(rookscope("lint", natvis, "--exe", crash.exe, "--json").stdout)[
        "problems"
    ]
    messages = [problem["message"] for problem in problems]
    assert "'llvm::Optional<*>' matches no type in the program" in messages
    assert not any("SmallVectorImpl" in message for message in messages)
