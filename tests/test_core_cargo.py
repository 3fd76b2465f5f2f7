"""A crate outside the checkout gets its own layouts into GDB through `rookscope-build`."""

import shutil

import pytest
from core_library import compile_with_core

from harness import PROGRAMS, ROOT, binary, run, tool
from harness.paths import TARGET

MANIFEST = f"""
[package]
name = "my-game"
edition = "2024"

[dependencies]
rookscope-core = {{ path = '{ROOT}/core' }}

[build-dependencies]
rookscope-build = {{ path = '{ROOT}/cargo' }}
"""

WRITE_IMAGE = """
use rookscope_core::*;
fn main() {
    image::write("numbers.img", &Array::from([10u32, 20, 30, 40].map(Shared::new))).unwrap()
}
"""

BUILT = TARGET / "test-outside-crates"


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a user's crate")
    shutil.copytree(PROGRAMS / "cargo_user", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "Cargo.lock", folder)
    (folder / "Cargo.toml").write_text(MANIFEST)
    (folder / "write.rs").write_text(WRITE_IMAGE)
    compile_with_core(folder / "write.rs")
    run(folder / "write", cwd=folder)
    return folder


def build(crate, executable, status=0):
    command = [tool("cargo"), "build", "--offline", "--target-dir", BUILT]
    env = {"ROOKSCOPE_EXECUTABLE": str(executable)}
    return run(*command, cwd=crate, env=env, status=status, timeout=900).stderr


def shown_in_gdb():
    exe = BUILT / "debug/my-game"
    start = [tool("gdb"), "-nx", "-batch", "-iex", f"add-auto-load-safe-path {exe}"]
    return run(*start, "-ex", "run", "-ex", "print my_game::HISTORY", exe).stdout.splitlines()[-1]


def test_a_layout_reaches_gdb_and_follows_its_edits(crate):
    assert "set ROOKSCOPE_EXECUTABLE" in build(crate, crate / "absent", status=101)

    build(crate, binary())
    assert shown_in_gdb() == "$1 = the last 3 of 5 = {[0] = 30, [1] = 40, [2] = 50}"

    layout = crate / "src/history.layout"
    layout.write_text(layout.read_text().replace("the last", "the newest"))
    build(crate, binary())
    assert shown_in_gdb() == "$1 = the newest 3 of 5 = {[0] = 30, [1] = 40, [2] = 50}"

    layout.write_text(layout.read_text().replace("summary", "sumary"))
    assert "history.layout:3" in build(crate, binary(), status=101)
