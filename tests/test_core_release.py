"""The public crates and image format 1, against the released commit.

One Cargo workspace holds the release's crates, a client on either version, and the release's own
tests pointed at today's crates.
"""

import json
import shutil

import pytest

from harness import PROGRAMS, ROOT, Program, cached, missing, rookscope, run, tool
from harness.paths import TARGET

RELEASE = "9a446762b736d6b6f00b484d553beb7360995342"
BUILT = TARGET / "test-outside-crates"

CLIENT = """
[package]
name = "{name}"
edition = "2024"

[[bin]]
name = "{name}"
path = '{source}'

[dependencies]
rookscope-core = {{ path = '{crates}/core' }}
rookscope-extras = {{ path = '{crates}/extras' }}
"""

RELEASED_TESTS = f"""
[package]
name = "released-tests"
edition = "2024"
autotests = false

[dev-dependencies]
rookscope-core = {{ path = '{ROOT}/core', features = ["serde", "schema"] }}
rookscope-extras = {{ path = '{ROOT}/extras' }}
rookscope-schema = {{ path = '{ROOT}/schema', features = ["internal"] }}
loom = "0.7"
serde_json = "1"
"""

# schema/tests/patterns.rs is left out, since all that it calls is internal.
TEST_PROGRAMS = {
    "suite": "core/tests/suite/main.rs",
    "limits": "core/tests/limits.rs",
    "extras": "extras/tests/suite/main.rs",
    "schema_syntax": "schema/tests/syntax.rs",
    "schema_mistakes": "schema/tests/mistakes.rs",
}

WORKSPACE = """
[workspace]
resolver = "3"
members = ["on_release", "on_main", "released_tests"]
exclude = ["release"]
"""


@pytest.fixture(scope="module")
def workspace():
    if run(tool("git"), "cat-file", "-e", RELEASE, cwd=ROOT, status=None).returncode:
        missing(f"this clone lacks the released commit {RELEASE[:7]}: run `git fetch --unshallow`")

    def make(folder):
        release = folder / "release"
        release.mkdir()
        run(tool("git"), "archive", "-o", folder / "release.tar", RELEASE, cwd=ROOT)
        run(tool("tar"), "xf", folder / "release.tar", cwd=release)
        # A lock file cannot hold two packages with one name and version. Each crate gets its own,
        # since inside this checkout Cargo would let it inherit that of today's workspace.
        for manifest in release.glob("*/Cargo.toml"):
            text = manifest.read_text()
            manifest.write_text(text.replace("\nversion.workspace = true", '\nversion = "0.1.99"'))

        source = PROGRAMS / "release_client/client.rs"
        targets = [
            f"[[test]]\nname = '{n}'\npath = '{release / p}'" for n, p in TEST_PROGRAMS.items()
        ]
        for name, text in {
            "on_release": CLIENT.format(name="on_release", source=source, crates=release),
            "on_main": CLIENT.format(name="on_main", source=source, crates=ROOT),
            "released_tests": "\n".join([RELEASED_TESTS, *targets]),
            ".": WORKSPACE,
        }.items():
            (folder / name).mkdir(exist_ok=True)
            (folder / name / "Cargo.toml").write_text(text)
        shutil.copy(ROOT / "Cargo.lock", folder)

    return cached(
        "release", [str(ROOT), ROOT / "tests/test_core_release.py", ROOT / "Cargo.lock"], make
    )


def cargo(workspace, command, *arguments):
    options = ["--quiet", "--target-dir", BUILT]
    return run(tool("cargo"), command, *options, *arguments, cwd=workspace, timeout=1200)


@pytest.fixture(scope="module")
def clients(workspace, tmp_path_factory):
    cargo(workspace, "build", "--bins")
    folder = tmp_path_factory.mktemp("clients")
    return [
        folder / shutil.copy(BUILT / "debug" / name, folder) for name in ("on_release", "on_main")
    ]


def test_each_client_reads_the_images_of_the_other(clients, tmp_path):
    found = set()
    for writer in clients:
        run(writer, "write", tmp_path / "world.img")
        found |= {run(reader, "read", tmp_path / "world.img").stdout for reader in clients}
    assert len(found) == 1 and found.pop().count("\n") == 3 * 2 * 512


def test_the_inspector_reads_the_core_of_a_program_on_either_version(clients, tmp_path):
    run(clients[0], "write-core", tmp_path / "core.img")
    expected = json.loads(rookscope("export", tmp_path / "core.img", "root").stdout)
    assert expected["numbers"] == [-1, 2, 3]
    for client in clients:
        crash = Program(client).crash("crash")
        assert json.loads(rookscope("export", crash.core, "*CORE").stdout) == expected
        report = rookscope("heap", crash.core, "--by", "tag", "--json", status=None).stdout
        (row,) = (row for row in json.loads(report)["rows"] if row["name"] == "Client")
        assert {name: row[name] for name in crash.truth} == crash.truth


def test_the_tests_of_the_release_compile_against_todays_crates(workspace):
    cargo(workspace, "check", "--tests", "-p", "released-tests")
