"""The forms in which Windows's dumps and PDBs arrive."""

import re
import shutil

import pytest
from platforms.foreign_programs import ARM64, CHAIN, X64, X86
from platforms.platform_support import exported, functions, plain_minidump

from harness import rookscope, run, tool


def pack(cabinet, *files):
    cabinet.parent.mkdir(parents=True, exist_ok=True)
    run(tool("gcab"), "--create", "--zip", "--nopath", cabinet, *files)


def test_a_cabinet_holds_a_dump_and_its_pdb(tmp_path):
    pack(tmp_path / "report.cab", X64.exe.with_suffix(".pdb"), plain_minidump(X64))
    assert functions(tmp_path / "report.cab")[: len(CHAIN)] == CHAIN


def test_a_store_holds_a_compressed_pdb(tmp_path):
    dump = shutil.copy(plain_minidump(X64), tmp_path)
    (key,) = set(re.findall(r"game\.pdb \((\w+)\)", rookscope("threads", dump).stderr))
    packed = tmp_path / f"store/game.pdb/{key}/game.pd_"
    pack(packed, X64.exe.with_suffix(".pdb"))
    assert functions(dump, "--symbols", tmp_path / "store")[: len(CHAIN)] == CHAIN
    assert exported(packed, "sizeof(Numbers)") == 16
    packed.write_bytes(packed.read_bytes()[:-100])
    assert "game.pd_" in rookscope("threads", dump, "--symbols", tmp_path / "store").stderr
    assert "truncated" in rookscope("threads", packed, status=2).stderr


@pytest.mark.parametrize(("program", "size"), [(X86, 8), (ARM64, 16)], ids=str)
def test_a_pdb_alone_says_which_machine_it_is_for(program, size):
    pdb = program.exe.with_suffix(".pdb")
    assert exported(pdb, "sizeof(Numbers)") == size
    assert exported(pdb, "sizeof(void*)") == size // 2
