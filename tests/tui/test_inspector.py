"""The terminal inspector. `UPDATE_SCREENS=1` rewrites the snapshots in `screens`."""

import json
import os
import re
import shutil
import time
from pathlib import Path

from tmux import inspector

from harness import ENGINE_LAYOUT, cxx, engine, rookscope

SCREENS = Path(__file__).with_name("screens")
LAYOUT = ("-l", ENGINE_LAYOUT)
# What differs between runs, and between builds of the C and C++ libraries.
VOLATILE = [
    (r"0x[0-9a-f]{6,}…?", "0xADDRESS"),
    (r"(process|ID) \d+", r"\1 N"),
    (r"#\d+ +", "#N "),
    (r"of \d+ frames", "of N frames"),
    (r"^ +[0-9a-f]{9,} .*", "(bytes)"),
    (r"^.*\(untagged\).*|\d[\d.]* .?i?B in [\d,]+ blocks(?=,|$)", "(depends on the libraries)"),
    (r" +$", ""),
]


def steady(screen):
    for pattern, replacement in VOLATILE:
        screen = re.sub(pattern, replacement, screen, flags=re.M)
    return screen


def snapshot(terminal, name, screen):
    path = SCREENS / f"{name}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        path.write_text(steady(screen), encoding="utf-8")
    expected = path.read_text(encoding="utf-8")
    # Retained sizes arrive after their rows.
    deadline = time.monotonic() + 20
    while steady(screen) != expected and time.monotonic() < deadline:
        screen = terminal.wait("")
    assert steady(screen) == expected


def test_screens(tmp_path):
    with inspector(tmp_path, *LAYOUT, engine().crash().core) as terminal:
        snapshot(terminal, "overview", terminal.wait("Render"))
        snapshot(terminal, "help", terminal.press("?", "Everywhere"))
        terminal.press("x", "Memory by tag")
        snapshot(terminal, "values", terminal.answer(":", "g_world", "oversized"))
        terminal.answer(":", "g_world.visible", r"▾ g_world.visible")
        snapshot(terminal, "memory", terminal.press("3", "address_"))
        snapshot(terminal, "memory-table", terminal.press("Enter", "2 of 2"))
        snapshot(terminal, "heap", terminal.press("4", "Physics"))
        snapshot(terminal, "slack", terminal.press("S", "oversized"))
        assert "Audio" in terminal.press("L", "Nothing reaches")
        assert "block of" in terminal.press("Enter", "Tag Audio, leaked")


def test_from_the_crash_to_a_local_and_from_a_tag_to_its_owner(tmp_path):
    crash = engine().crash()
    with inspector(tmp_path, *LAYOUT, crash.core) as terminal:
        terminal.wait("Render")
        terminal.press("Enter", r"pending +size=3")
        terminal.press("j", r"^ pending  size=3")
        terminal.answer("x", "out.json", "Wrote out.json")
        assert json.loads((tmp_path / "out.json").read_text()) == crash.truth["pending"]
        terminal.answer("x", "out.json", "out.json exists")
        terminal.press("r", r"\(raw\)[\s\S]*count_ +3")

        terminal.click(33, 0, "BYTES")
        terminal.press("Enter", r"Render ▸[\s\S]*g_world")
        terminal.press("b", "g_world")
        terminal.press("Enter", "g_world.oversized")
        terminal.press("v", r"▾ g_world.oversized")
        terminal.press("BSpace", "Retains")


def test_find_lists_objects_and_a_leak_opens_as_a_value(tmp_path):
    core = cxx("heap/owners/main.cpp", "-O0").crash().core
    with inspector(tmp_path, core, size=(160, 40)) as terminal:
        terminal.answer("F", "Client where ping >= 380", r"2 found[\s\S]*clients\[39\] +Admin")
        terminal.press("Enter", r"ping +390")
        terminal.answer("F", '"north gate"', r"clients\[7\]\.name")
        terminal.press("L", "100 cycles of Quest")
        terminal.press("Enter", r"stage +3")


def test_finding_ones_way_in_values(tmp_path):
    crash = engine().crash("--bulk", 20000)
    with inspector(tmp_path, *LAYOUT, crash.core, size=(120, 30)) as terminal:
        terminal.press(": g _ w Tab . g r Tab", r"Evaluate: g_world\.groups")
        terminal.press("Enter", "allies")
        terminal.answer("[", "allies", r'^ g_world.groups\["allies"\]')
        terminal.press("y", "Copied")
        assert terminal.tmux("show-buffer") == 'g_world.groups["allies"]'

        terminal.answer(":", "g_bulk_array", r"\[5\]")
        terminal.answer("[", "12345", r"^ g_bulk_array\[12345\]")
        terminal.answer("[", "20000", r"has no \[20000\]")
        terminal.answer("/", "[1999", r"\(11 with")
        terminal.press("Escape", r"\[5\]")

        terminal.answer(":", "g_level", r"▾ g_level")
        terminal.press("f", r"^ g_level ▸[\s\S]*tiles")
        terminal.press("3", "bytes after its own start")
        terminal.press("2 BSpace", "^ NAME")
        terminal.answer(":", "g_wrld", "g_world")


def test_a_layout_is_drafted_and_saved(tmp_path):
    core = cxx("draft/shapes.cpp").crash().core
    with inspector(tmp_path, core) as terminal:
        terminal.answer(":", "g_erased", r"▾ g_erased")
        terminal.press("d", r"layout Erased<\$T>")
        terminal.answer("x", "out.layout", "Wrote out.layout")
        terminal.press("Escape", r"▾ g_erased")
        terminal.answer(":", "g_open_table", r"▾ g_open_table")
        terminal.press("d", "No layout for this value: it is a hash table")
    assert (tmp_path / "out.layout").read_text() == rookscope("draft", core, "g_erased").stdout


def test_an_export_is_written_whole_or_not_at_all(tmp_path):
    crash, out = engine().crash("--bulk", 20000), tmp_path / "out"
    core = shutil.copy(crash.core, tmp_path)
    out.mkdir()
    with inspector(tmp_path, *LAYOUT, core, prefix="trap '' XFSZ; ulimit -f 8; ") as terminal:
        terminal.answer(":", "g_bulk_array", r"\[5\]")
        terminal.answer("x", "out/large", "Cannot write out/large: File too large")
        terminal.answer(":", "g_world.ids", r"▾ g_world.ids")
        terminal.answer("x", "out/small", "Wrote out/small")
        os.truncate(core, os.path.getsize(core) - 1)
        terminal.answer("x", "out/late", "shrank")
    assert [file.name for file in out.iterdir()] == ["small"]
    assert json.loads((out / "small").read_text()) == crash.truth["g_world"]["ids"]


def test_damage_is_a_key_away(tmp_path):
    with inspector(tmp_path, *LAYOUT, engine().crash("--corrupt").core) as terminal:
        snapshot(terminal, "problems", terminal.press("P", "corrupt or unreadable"))
        terminal.press("Enter", r"g_world\.\w+ +<corrupt")


def test_layouts_reload_when_saved(tmp_path):
    layout = Path(shutil.copy(ENGINE_LAYOUT, tmp_path))
    with inspector(tmp_path, "-l", layout, engine().crash().core) as terminal:
        terminal.answer(":", "g_world.walk.keys_[0]", r"x +\d")
        layout.write_text(ENGINE_LAYOUT.read_text() + "layout game::Vec3 { summary; }")
        terminal.wait(r"Showing what was read before[\s\S]*error")
        layout.write_text(ENGINE_LAYOUT.read_text() + 'layout game::Vec3 { summary "a point"; }')
        assert "Showing" not in terminal.wait("a point")


def test_a_live_process_and_what_grew(tmp_path):
    with (
        cxx("growing/main.cpp").running(tmp_path) as process,
        inspector(tmp_path, process.target) as terminal,
    ):
        terminal.wait("untagged")
        terminal.press("2", "g_rounds +0")
        # It answers, so it was not left stopped.
        print(file=process.process.stdin, flush=True)
        assert process.process.stdout.readline() == "grown\n"
        terminal.press("R", r"g_rounds +\* 1")
        terminal.press("D", r"\+[\d.]+ MiB.*g_chunks")
        terminal.press("1", r"untagged.*▁█\n +g_chunks +[\d.]+ MiB")


def test_the_terminal_is_given_back(tmp_path):
    with inspector(tmp_path, *LAYOUT, engine().crash().core, prefix="NO_COLOR=1 ") as terminal:
        terminal.wait("Render")
        styled = terminal.screen("-e")
        assert "\x1b[7m" in styled or ";7m" in styled
        assert not re.search(r"\x1b\[(3[0-8]|9[0-7])", styled)

        def is_restored():
            return terminal.state("alternate_on") + terminal.state("mouse_any_flag") == "00"

        terminal.press("C-z", "Stopped")
        assert is_restored()
        terminal.press("fg Enter", "Memory by tag")
        assert not is_restored()
        terminal.press("C-c", r"^\$\s*\Z")
        assert is_restored()
        assert "-icanon" not in terminal.press("clear Enter stty Enter", "speed")


def test_an_interval_reads_again_and_a_baseline_shows_what_grew(tmp_path):
    with cxx("growing/main.cpp").running(tmp_path) as process:
        rookscope("snapshot", process.target, "-o", tmp_path / "earlier")
        print(file=process.process.stdin, flush=True)
        assert process.process.stdout.readline() == "grown\n"
        with inspector(tmp_path, "--baseline", tmp_path / "earlier", process.target) as terminal:
            terminal.wait("untagged")
            terminal.press("D", r"\+[\d.]+ MiB.*g_chunks")
            terminal.press("2", "g_rounds +1")
            # On a slow machine, one reading follows another and the screen never settles.
            terminal.answer("i", "0.5", "every 0.5 s", settle=False)
            print(file=process.process.stdin, flush=True)
            assert process.process.stdout.readline() == "grown\n"
            terminal.wait(r"g_rounds +(\* )?2", settle=False)


def test_a_reference_has_its_objects_address_and_a_dangling_pointer_is_marked(tmp_path):
    crash = cxx("dangling/main.cpp", "-O0").crash()
    with inspector(tmp_path, crash.core, size=(130, 24)) as terminal:
        terminal.wait("untagged")
        values = terminal.press("2", r"g_dangling +\(freed\)")
        assert re.findall(r"(g_\w+) +\(freed\)", values) == ["g_dangling", "g_owner"]
        terminal.answer(":", "world", rf"World at {crash.truth['address']:#x}$")
        terminal.answer(":", "g_dangling", r"^ g_dangling ")
        terminal.press("3 Enter", "g_dangling → freed memory")
    why = json.loads(rookscope("why", crash.core, "g_dangling", "--json").stdout)
    assert why["freed"] and "freed" in why["region"]
