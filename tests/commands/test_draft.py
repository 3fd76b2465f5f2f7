"""`draft`: each layout is given back with `-l`, and must give the program's own items."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

from harness import GDB, cxx, rookscope, rustc
from harness.tools import missing

LLVM = ["-I/usr/include/llvm-19", "-I/usr/include/llvm-c-19", "-L/usr/lib/llvm-19/lib"]
HEADERS = ["absl/container", "boost/container", "imgui", "llvm-19/llvm/ADT"]


@cache
def crash(program):
    if program == "libraries":
        for folder in HEADERS:
            if not Path("/usr/include", folder).is_dir():
                missing(f"/usr/include/{folder} is not installed: run scripts/test")
    builds = {
        "libstdc++": lambda: cxx("draft/standard.cpp"),
        "libc++": lambda: cxx("draft/standard.cpp", "-stdlib=libc++", compiler="clang++"),
        "rust": lambda: rustc("draft/standard.rs"),
        "libraries": lambda: cxx(
            "draft/libraries.cpp", "-fno-access-control", *LLVM, "-lLLVMSupport", "-lLLVMDemangle"
        ),
        "shapes": lambda: cxx("draft/shapes.cpp"),
    }
    return builds[program]().crash()


def cases(programs, names, *more):
    return [(program, name, *more) for program in programs.split() for name in names.split()]


STANDARD = "libstdc++ libc++"
RECOVERED = [
    *cases(STANDARD, "g_vector g_string g_view g_list g_forward g_set g_map g_multimap", "sure"),
    *cases(STANDARD, "g_unordered", "unsure"),
    *cases("rust", "*VEC *STRING *LIST *HEAP", "sure"),
    *cases("rust", "*RING", "unsure"),
    *cases("libraries", "g_boost_vector g_boost_small g_boost_static g_boost_flat", "sure"),
    *cases("libraries", "g_boost_list g_boost_slist g_boost_set g_boost_ring", "sure"),
    *cases(
        "libraries", "g_boost_intrusive g_absl_inlined g_absl_fixed g_llvm_small g_imgui", "sure"
    ),
    *cases("libraries", "g_llvm_ref", "unsure"),
    *cases("shapes", "g_swapped g_erased g_untyped g_buffer *g_packet g_ring g_counters", "sure"),
    *cases("shapes", "g_chain g_tree g_headed g_circle", "sure"),
    *cases("shapes", "g_new_ring g_mesh", "unsure"),
]
DECLINED = [
    *cases(STANDARD, "g_deque g_bits", ""),
    *cases("rust", "*TABLE", "hash table"),
    *cases("rust", "*BTREE", ""),
    *cases("libraries", "g_boost_table g_llvm_table", "hash table"),
    *cases("libraries", "g_boost_string", ""),
    *cases("shapes", "g_open_table g_chained_table g_scope", "hash table"),
    *cases("shapes", "g_player g_sprite", "nothing in its 1 instance"),
    *cases("shapes", "g_world", "its member `ids`"),
    *cases("shapes", "g_chain.a", "it is probably a node"),
    *cases("shapes", "g_chain.b", "not a struct"),
]


@pytest.mark.parametrize(("program", "name", "confidence"), RECOVERED)
def test_the_draft_gives_the_right_items(program, name, confidence, tmp_path):
    core, truth = crash(program).core, crash(program).truth
    done = rookscope("draft", core, name)
    assert ("UNSURE" in done.stdout, "unsure" in done.stderr) == (confidence == "unsure",) * 2
    layout = tmp_path / "draft.layout"
    layout.write_text(done.stdout)
    # A built-in layout would take over unseen if the draft did not bind. With this mark, it cannot.
    marked = tmp_path / "marked.layout"
    marked.write_text(done.stdout.rstrip().removesuffix("}") + 'summary "drafted"; }')
    others = [it for it in truth if re.fullmatch(re.escape(name) + r"(_\d)?", it)]
    shown = rookscope("print", "-l", marked, core, *others).stdout
    assert shown.count(" = drafted") == len(others)
    for it in others:
        assert json.loads(rookscope("export", "-l", layout, core, it).stdout) == truth[it]


@pytest.mark.parametrize(("program", "name", "reason"), DECLINED)
def test_other_shapes_are_declined(program, name, reason):
    done = rookscope("draft", crash(program).core, name, "--json", status=1)
    draft = json.loads(done.stdout)
    assert (draft["confidence"], "layout" in draft) == ("none", False)
    assert reason in draft["reason"]


def test_a_corrupt_instance_is_named():
    shapes = crash("shapes")
    done = rookscope("draft", shapes.core, "g_damaged[3]", status=1)
    assert done.stdout == ""
    assert "11 of 12" in done.stderr
    assert shapes.truth["address of the damaged one"] in done.stderr


def test_a_draft_serves_the_heap_commands_and_the_debuggers(tmp_path):
    shapes, layout = crash("shapes"), tmp_path / "draft.layout"
    layout.write_text(rookscope("draft", shapes.core, "g_erased").stdout)
    rows = json.loads(rookscope("slack", "-l", layout, shapes.core, "--json").stdout)["rows"]
    slack = {row["name"]: row["bytes"] for row in rows}
    assert (slack["g_erased"], slack["g_erased_2"]) == ((50 - 30) * 2, (16 - 9) * 8)
    GDB.check(shapes, [layout], {"g_erased_2": shapes.truth["g_erased_2"]})
