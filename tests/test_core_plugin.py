"""The core crate in a program and in a dynamic library at once, each with its own copy."""

import json
import shutil

import pytest
from core_library import compile_with_core

from harness import PROGRAMS, Program, rookscope, run


def build(folder, sanitized=False):
    shutil.copytree(PROGRAMS / "plugin", folder, dirs_exist_ok=True)
    compile_with_core(folder / "plugin.rs", "-g", "--crate-type=cdylib", sanitized=sanitized)
    # A sanitized plugin calls the sanitizer's runtime in the host, which must export it.
    compile_with_core(folder / "host.rs", "-g", "-Clink-arg=-rdynamic", sanitized=sanitized)
    return folder / "host"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plugin"))


def test_containers_outlive_the_library_that_filled_them(host):
    assert run(host).stdout == "passed\n"


def test_the_same_under_address_sanitizer(tmp_path):
    # An unloaded library's records and statics are leaked by design.
    done = run(build(tmp_path, sanitized=True), env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert done.stdout == "passed\n"


def test_the_inspector_gives_no_block_the_tag_of_another_library(host):
    core = Program(host).crash("--crash").core
    report = json.loads(rookscope("heap", core, "--by", "tag", "--json", status=None).stdout)
    rows = {row["name"]: row for row in report["rows"]}
    assert (rows["Render"]["blocks"], rows["Render"]["bytes"]) == (1, 100)
    # Each of five states has an array, a map, and a deque's table and block.
    assert rows["(another library)"]["blocks"] == 20
