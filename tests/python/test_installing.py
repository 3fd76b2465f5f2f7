"""The installed command, and the public crates as packages."""

import json
import re
import tarfile

from harness import ENGINE_LAYOUT, ROOT, engine, generate, run, tool

PUBLIC = ["core", "derive", "extras", "schema"]


def test_the_installed_command_does_the_main_job(command, tmp_path):
    crash = engine().crash()
    run(command, "gen", ENGINE_LAYOUT, "--name", "layouts", cwd=tmp_path)
    for expected in vars(generate(ENGINE_LAYOUT)).values():
        assert (tmp_path / expected.name).read_bytes() == expected.read_bytes()
    exported = run(command, "export", "-l", ENGINE_LAYOUT, crash.core, "g_world", cwd=tmp_path)
    assert json.loads(exported.stdout) == crash.truth["g_world"]


def test_bash_completes_a_command(command):
    script = """source <("$0" completions bash); COMP_WORDS=(rookscope exp); COMP_CWORD=1
        _rookscope rookscope exp rookscope; echo "${COMPREPLY[@]}" """
    assert run(tool("bash"), "-c", script, command).stdout == "explain export\n"


def test_the_man_page_has_every_command(command):
    listed = run(command, "--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = set(re.findall(r"^  (\w+)", listed, re.M)) - {"help"}
    page = run(command, "man").stdout
    assert {name.lower() for name in re.findall(r'\.SH "ROOKSCOPE (\w+)"', page)} == names
    assert "export" in names and r"\-\-sysroot" in page


def test_the_public_crates_are_packaged_whole(tmp_path):
    chosen = [f"--package=rookscope-{name}" for name in PUBLIC]
    options = ["--locked", "--allow-dirty", "--no-verify", "--target-dir", tmp_path]
    run(tool("cargo"), "package", *options, *chosen, cwd=ROOT)
    for name in PUBLIC:
        with tarfile.open(next(tmp_path.glob(f"package/rookscope-{name}-*.crate"))) as crate:
            packed = {path.partition("/")[2] for path in crate.getnames()}
        folder = ROOT / name
        files = [*folder.glob("src/**/*.*"), *folder.glob("visualizers/*.*")]
        assert {"LICENSE-MIT", *(str(file.relative_to(folder)) for file in files)} <= packed
