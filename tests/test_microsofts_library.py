"""The built-in layouts for Microsoft's standard library.

No package has its headers. So the layouts are bound to PDBs that Microsoft's compiler wrote,
and their values are checked on a program whose types have the same members.
"""

import json
import sys
import zipfile

import pytest

from harness import EXPORT, GDB, ROOT, cached, cxx, missing, rookscope, run
from harness.natvis import corpus

LAYOUTS = [ROOT / "inspector/values/layouts" / f"{name}.layout" for name in ("cxx", "msvc")]
DEBUGPY = "debugpy==1.8.23"
TRUTH = {
    "g_string": "hello",
    "g_long_string": "a text with a \0 in it",
    "g_vector": [7, 8, 9],
    "g_deque": [1, 2, 3],
    "g_map": [[1, 10], [2, 20]],
    "g_hash_map": [[5, 6], [7, 8]],
    "g_hash_map._List": [{"first": 5, "second": 6}, {"first": 7, "second": 8}],
    "g_tuple": [1, 2, 3],
    "g_array": [4, 5],
}


def crash(*flags):
    return cxx("std/microsoft/main.cpp", *flags).crash()


def real_pdb(name):
    def download(folder):
        options = ["--no-deps", "--only-binary=:all:", "--platform=win_amd64"]
        command = [sys.executable, "-m", "pip", "download", *options, "--python-version=3.12"]
        if run(*command, DEBUGPY, cwd=folder, status=None).returncode:
            missing(f"pip cannot download {DEBUGPY}")
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            for member in wheel.namelist():
                if member.endswith(".pdb"):
                    (folder / member.rpartition("/")[2]).write_bytes(wheel.read(member))

    return cached("debugpy", [DEBUGPY], download) / name


@pytest.mark.parametrize("reader", [EXPORT, GDB], ids=str)
@pytest.mark.parametrize("flags", [(), ("-DPROXIES",)], ids=["release", "debug"])
def test_values(flags, reader):
    reader.check(crash(*flags), ["--std"], TRUTH)


@pytest.mark.parametrize("pdb", ["attach_amd64.pdb", "attach_x86.pdb"])
def test_the_layouts_bind_to_what_microsofts_compiler_wrote(pdb):
    lint = json.loads(rookscope("lint", *LAYOUTS, "--exe", real_pdb(pdb), "--json").stdout)
    assert lint["errors"] == 0
    assert lint["types"] >= 15
    unused = " ".join(it["message"].split("'")[1] for it in lint["problems"])
    for name in ("basic_string<", "list<", "unordered_map<", "atomic<", "initializer_list<"):
        assert f"std::{name}" not in unused
    assert "std::deque<" in unused


def test_stl_natvis_does_no_harm():
    natvis, core = corpus() / "msvc-stl.natvis", crash().core
    for name in TRUTH.keys() - {"g_hash_map._List"}:
        done = rookscope("export", "-l", natvis, core, name)
        assert (json.loads(done.stdout), done.stderr) == (TRUTH[name], "")
    slack = json.loads(rookscope("slack", "-l", natvis, core, "--json").stdout)
    assert {row["name"]: row["bytes"] for row in slack["rows"]}["g_vector"] == 7 * 4
    # It still serves a type that has no built-in layout.
    assert "_Val" not in rookscope("print", "-l", natvis, core, "g_complex").stdout
    lint = rookscope("lint", natvis, "--exe", real_pdb("attach_amd64.pdb"), "--json")
    assert json.loads(lint.stdout)["warnings"] < 10


def test_the_users_own_layout_still_wins(tmp_path):
    (tmp_path / "a.layout").write_text("layout std::vector<*> { field mine = 1; }")
    done = rookscope("export", "-l", tmp_path / "a.layout", crash().core, "g_vector")
    assert json.loads(done.stdout) == {"mine": 1}
