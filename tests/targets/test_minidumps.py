"""Minidumps: of Windows programs with their PDBs, and of Linux programs with DWARF."""

import json
import re
import shutil
import struct

import pytest
from target_support import assert_holds, export, program, truth_in

from harness import ENGINE_LAYOUT, EXPORT, LLDB, PROGRAMS, lldb, rookscope, run, tool, windows

MODULE_LIST = 4


def engine():
    return windows.cxx("engine/main.cpp")


def types(*flags):
    # As Microsoft's compiler does, describe classes whose constructors were never emitted.
    return windows.cxx("windows/types/main.cpp", "-fstandalone-debug", *flags)


def store_key(pdb):
    summary = run(tool("llvm-pdbutil"), "dump", "--summary", pdb).stdout
    guid, age = re.search(r"GUID: \{(.*)\}", summary)[1], re.search(r"Age: (\d+)", summary)[1]
    return f"{guid.replace('-', '')}{int(age):X}"


def test_the_engine_is_what_it_says():
    crash = engine().crash()
    EXPORT.check(
        crash,
        [ENGINE_LAYOUT],
        {name: crash.truth[name] for name in ("g_world", "*g_level", "pending")},
    )


def test_the_heap_is_reported_as_far_as_the_layouts_reach():
    crash = engine().crash()
    done = rookscope("heap", "--by", "tag", "--json", "-l", ENGINE_LAYOUT, crash.core)
    assert "Windows heap is not walked" in done.stderr
    rows = {row["name"]: [row["blocks"], row["bytes"]] for row in json.loads(done.stdout)["rows"]}
    for tag in ("Render", "Physics", "Script"):
        assert rows[tag] == list(crash.truth["tags"][tag].values())
    # All of it is leaked, so nothing leads to it.
    assert "Audio" not in rows


def test_the_core_crate_is_what_it_says():
    EXPORT.check(windows.cargo("rookscope-core", "core_conformance").crash(), [])


def test_the_lldb_script_reads_the_same_dump(monkeypatch):
    monkeypatch.setenv("LLDB_USE_NATIVE_PDB_READER", "1")
    crash = engine().crash()
    LLDB.check(crash, [ENGINE_LAYOUT], {"g_world": crash.truth["g_world"]})


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-fno-rtti")], ids=" ".join)
def test_types_locals_and_frames(flags):
    crash = types(*flags).crash()
    truth = dict(crash.truth)
    if "-O2" in flags:
        # During the call, the PDB has it in a register that the callee may use.
        del truth["scale"]
        assert "optimized out" in rookscope("print", crash.core, "spent", status=None).stdout
    EXPORT.check(crash, [], truth)

    source = (PROGRAMS / "windows/types/main.cpp").read_text().splitlines()
    lines = {line.split("// in ")[1]: n for n, line in enumerate(source, 1) if "// in " in line}
    frames = [
        rf"\b{name}\b.*main\.cpp:{lines[name]}\b"
        for name in ("strike", "inner", "middle", "holder", "main")
    ]
    for dump in (crash.core, crash.small):
        assert re.search(r".*\n.*".join(frames), rookscope("threads", dump, status=None).stdout)
    # Only a full dump has the tables and exports of the system's libraries.
    assert "BaseThreadInitThunk" in rookscope("threads", crash.core).stdout
    assert "EXCEPTION_ACCESS_VIOLATION_WRITE at 0x10" in rookscope(crash.core).stdout


def test_rust_enums():
    EXPORT.check(windows.rustc("language/rust/main.rs").crash("enums"), [])


def test_rusts_standard_library():
    crash = windows.rustc("std/rust/main.rs").crash()
    truth = dict(crash.truth)
    # A PDB cannot tell a box from a pointer.
    truth["**BOX"] = truth.pop("*BOX")
    # These are found only through the names that DWARF and ELF's symbols have.
    for name in ("SCRATCH", "EAGER", "UNTOUCHED"):
        del truth[name]
    truth["*TEXT_ERROR"] = {"$error": "no known type has the vtable"}
    EXPORT.check(crash, [], truth)


def test_a_small_dump_says_what_it_lacks():
    crash = types("-O0").crash()
    assert_holds(crash.small, {name: crash.truth[name] for name in ("pair", "g_constants")})
    assert "not in the dump" in export(crash.small, "g_wide", status=1)["$error"]
    overview = rookscope(crash.small)
    assert "MiniDumpWithFullMemory" in overview.stdout + overview.stderr


def test_constants_from_the_file_are_relocated_to_where_it_was_loaded(tmp_path):
    # Wine gives a program the base that it asks for. Windows does not, so move it here.
    dump = bytearray(types("-O0").crash().small.read_bytes())
    count, directory = struct.unpack_from("<II", dump, 8)
    streams = [struct.unpack_from("<III", dump, directory + 12 * n) for n in range(count)]
    (modules,) = (offset for kind, _, offset in streams if kind == MODULE_LIST)
    struct.pack_into("<Q", dump, modules + 4, 0x7FF6_1234_0000)
    (tmp_path / "moved.dmp").write_bytes(dump)
    assert export(tmp_path / "moved.dmp", "g_second").startswith("0x7ff61234")
    assert export(tmp_path / "moved.dmp", "*g_second") == 8


def test_a_program_or_a_pdb_alone():
    built = types("-O0")
    assert_holds(built.exe, {"g_constants": [7, 8, 9], "g_source": 40})
    assert export(built.pdb, "sizeof(Both)") == export(built.exe, "sizeof(g_both)")


def test_the_pdb_is_found_or_the_reason_given(tmp_path):
    # Linked as a build server would: the program records only the PDB's name.
    built = windows.cxx("windows/types/main.cpp", link=["/pdbaltpath:%_PDB%"])
    exe = shutil.copy(built.exe, tmp_path)
    dump = shutil.copy(built.crash(full=False).small, tmp_path)
    options, key, other = ("--exe", exe), store_key(built.pdb), types("-O0")

    def error():
        return rookscope("export", *options, dump, "kept", status=2).stderr

    assert re.search(f"types.pdb .{key}. was not found.*--symbols", error())
    shutil.copy(other.pdb, tmp_path)
    assert re.search(f"another build.*{store_key(other.pdb)}.*{key}", error())
    (tmp_path / "types.pdb").write_bytes(built.pdb.read_bytes()[:20_000])
    assert "truncated" in error()

    stored = tmp_path / "store/types.pdb" / key
    stored.mkdir(parents=True)
    shutil.copy(built.pdb, stored)
    assert export(dump, "kept", *options, "--symbols", tmp_path / "store") == 42
    shutil.copy(built.pdb, tmp_path)
    assert export(dump, "kept", *options) == 42
    assert (
        "--exe"
        in rookscope("export", "--exe", other.exe, engine().crash().small, "x", status=2).stderr
    )


def test_a_truncated_dump(tmp_path):
    crash, cut = types("-O0").crash(), tmp_path / "cut.dmp"
    with crash.core.open("rb") as whole:
        cut.write_bytes(whole.read(8 << 20))
    done = rookscope("export", cut, "g_wide", status=1)
    assert f"truncated: {crash.core.stat().st_size - (8 << 20)} of" in done.stderr
    assert "truncated" in done.stdout
    cut.write_bytes(cut.read_bytes()[:100])
    assert "truncated" in rookscope("export", cut, "g_wide", status=2).stderr


def test_a_minidump_of_a_linux_program(tmp_path):
    save = "process save-core --plugin-name=minidump --style"
    start = f"process launch --working-dir {tmp_path}"
    lldb(program(), start, f"{save} full {tmp_path}/full.dmp", f"{save} stack {tmp_path}/small.dmp")
    truth = truth_in(tmp_path)
    assert_holds(tmp_path / "full.dmp", truth)
    assert_holds(
        tmp_path / "small.dmp", {"local": truth["g_changed"] + 1, "g_constant": truth["g_constant"]}
    )
    done = rookscope("export", tmp_path / "small.dmp", "g_changed", status=1)
    assert "not in the dump" in done.stdout
    assert "A core would have them" in done.stderr
