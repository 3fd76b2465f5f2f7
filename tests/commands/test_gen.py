"""`gen` and `schema`: which files they write, and which they leave alone."""

import json
import queue
import subprocess
import threading

import pytest

from harness import ENGINE_LAYOUT, binary, rookscope

LAYOUT = 'layout Pair { summary "first {a}"; }\n'
NATVIS = """<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">
<Type Name="Own"><DisplayString>own {a}</DisplayString></Type></AutoVisualizer>"""


@pytest.fixture
def layout(tmp_path):
    path = tmp_path / "pair.layout"
    path.write_text(LAYOUT)
    return path


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def outputs(name):
    return [f"{name}.natvis", f"{name}_gdb.py", f"{name}_lldb.py"]


def stamps(folder):
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["3d my-game.layout"], "_3d_my_game"),
        (["--core"], "rookscope_core"),
        (["--std"], "rookscope_std"),
        (["--library=std-cxx,std-rust"], "rookscope_std_cxx"),
        ([".", "--name=x"], "x"),
    ],
)
def test_the_name_is_a_python_identifier(tmp_path, arguments, name):
    (tmp_path / "3d my-game.layout").write_text(LAYOUT)
    rookscope("gen", *arguments, "-o", "new/folder", cwd=tmp_path)
    assert names(tmp_path / "new/folder") == outputs(name)


def test_a_script_carries_only_the_libraries_that_are_asked_for(tmp_path):
    rookscope("gen", "--library", "std-rust", "--name=x", "-o", tmp_path)
    script = (tmp_path / "x_gdb.py").read_text()
    assert "# layout alloc::vec::Vec<" in script and "# layout std::vector<" not in script
    assert "std-rust" in rookscope("gen", "--library", "rust", status=2).stderr


def test_a_name_cannot_leave_the_folder(layout):
    assert "'___up'" in rookscope("gen", layout, "--name", "../up", status=2).stderr


def test_unchanged_files_are_not_touched(layout, tmp_path):
    rookscope("gen", layout, "-o", tmp_path)
    before = stamps(tmp_path)
    assert rookscope("gen", layout, "-o", tmp_path).stdout == ""
    assert stamps(tmp_path) == before


def test_check_finds_missing_and_stale_files_and_writes_nothing(layout, tmp_path):
    out = tmp_path / "out"
    assert "missing" in rookscope("gen", layout, "-o", out, "--check", status=1).stdout
    assert not out.exists()
    rookscope("gen", layout, "-o", out)
    rookscope("gen", layout, "-o", out, "--check")
    before = stamps(out)
    layout.write_text(LAYOUT.replace("first", "second"))
    stale = rookscope("gen", layout, "-o", out, "--check", status=1).stdout
    assert stale.count("out of date") == 3
    assert stamps(out) == before


def test_a_natvis_file_of_the_users_is_never_overwritten(layout, tmp_path):
    natvis = tmp_path / "pair.natvis"
    natvis.write_text(NATVIS)
    assert "an input" in rookscope("gen", layout, natvis, "-o", tmp_path, status=2).stderr
    assert "--name" in rookscope("gen", layout, "-o", tmp_path, status=2).stderr
    assert names(tmp_path) == ["pair.layout", "pair.natvis"]
    rookscope("gen", natvis, "-o", tmp_path)
    assert "own " in (tmp_path / "pair_gdb.py").read_text()
    assert natvis.read_text() == NATVIS


def test_output_in_an_input_folder_is_not_read_back(layout, tmp_path):
    command = ["gen", tmp_path, "--name", "all", "-o", tmp_path / "debug"]
    rookscope(*command)
    rookscope(*command, "--check")


def test_the_mistakes_of_all_files_are_reported_and_nothing_is_written(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.layout").write_text("layout A {\n  sise n;\n}\n")
    error = rookscope("gen", tmp_path, "-o", tmp_path / "out", status=2).stderr
    assert "a.layout:2:" in error
    assert "b.layout:2:" in error
    assert not (tmp_path / "out").exists()


def test_what_is_no_layout_file_is_refused(tmp_path):
    assert "no such file" in rookscope("schema", tmp_path / "absent.layout", status=2).stderr
    assert "holds no" in rookscope("schema", tmp_path, status=2).stderr
    assert "is a program" in rookscope("schema", binary(), status=2).stderr
    with (tmp_path / "huge.layout").open("wb") as file:
        file.truncate(1 << 32)
    assert "MiB" in rookscope("schema", tmp_path, status=2).stderr


def test_schema_is_numbered_json():
    schema = json.loads(rookscope("schema", ENGINE_LAYOUT, "--core").stdout)
    assert schema["format"] == 1
    assert len(schema["files"][0]["layouts"]) == ENGINE_LAYOUT.read_text().count("\nlayout ")
    assert len(schema["files"]) > 1


def test_watch_survives_mistakes_and_saves_by_rename(layout, tmp_path):
    script, lines = tmp_path / "out/pair_gdb.py", queue.Queue()
    command = [binary(), "gen", layout, "-o", script.parent, "--watch"]

    def messages():
        text = ""
        while "watching" not in text:
            text += lines.get(timeout=60)
        return text

    def save_by_rename(text):
        (tmp_path / "swap").write_text(text)
        (tmp_path / "swap").replace(layout)
        return messages()

    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        reader = threading.Thread(target=lambda: [lines.put(line) for line in process.stderr])
        reader.start()
        try:
            messages()
            assert "pair.layout:1:" in save_by_rename("layout Pair { size +; }")
            assert "first " in script.read_text()
            layout.unlink()
            assert "no such file" in messages()
            for word in ("2nd ", "3rd "):
                save_by_rename(LAYOUT.replace("first ", word))
                assert word in script.read_text()
        finally:
            process.terminate()
            reader.join()
