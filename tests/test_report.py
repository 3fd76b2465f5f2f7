"""The HTML report, as Chromium shows it."""

import html
import json
import os
import re
import shutil

from harness import ENGINE_LAYOUT, cxx, engine, rookscope, run, tool

HELPERS = """
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(node => node.textContent);
const rows = section => all(`${section} tbody tr`).map(row => [...row.cells].map(cell => cell.textContent));
const click = (selector, text) => all(selector).find(node => node.textContent.startsWith(text)).click();
const area = node => node.getBoundingClientRect().width * node.getBoundingClientRect().height;
const shares = () => Object.fromEntries(all(".tile").map(tile => [tile.title, area(tile) / area(tile.parentNode)]));
const seen = {};
"""  # noqa: E501


def browse(page, steps):
    """Loads the page, runs `steps` in it, and returns what they put in `seen`."""
    script = f"{{ {HELPERS} {steps}; document.title = JSON.stringify(seen); }}"
    driven = page.with_name("driven.html")
    driven.write_text(f"{page.read_text()}<script>{script}</script>")
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    options = ["--headless", "--no-first-run", f"--user-data-dir={page.parent / 'profile'}"]
    options += [f"--disable-{feature}" for feature in quiet]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    done = run(tool("chromium"), *options, "--dump-dom", driven.as_uri())
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout, re.DOTALL)[1]))


def write(folder, *arguments):
    rookscope("report", *arguments, "-o", folder / "report.html")
    return folder / "report.html"


def test_the_engines_crash_and_heap(tmp_path):
    crash = engine().crash("--corrupt")
    seen = browse(
        write(tmp_path, "-l", ENGINE_LAYOUT, crash.core),
        """
        seen.crash = texts(".crash")[0];
        seen.frames = texts(".frames > *");
        seen.problems = rows("#problems").map(row => row[0]);
        seen.slack = rows("#slack")[0][0];
        seen.leaks = rows("#leaks").map(row => row[0]);
        click(".tile", "g_world");
        seen.zoomed = shares();
        click(".trail button", "All");
        seen.roots = shares();
        click(".tabs button", "By tag");
        seen.tags = rows("#heap");
        click("#heap th button", "Blocks");
        seen.descending = rows("#heap").map(row => +row[1].replaceAll(",", ""));
        click("#heap th button", "Blocks");
        seen.ascending = rows("#heap").map(row => +row[1].replaceAll(",", ""));
        """,
    )
    assert "SIGABRT" in seen["crash"]
    assert "main.cpp" in seen["crash"]
    assert any("tick" in frame and "pending = size=3" in frame for frame in seen["frames"])
    assert sorted(seen["problems"]) == [
        f"g_world.{n}" for n in ("ids", "names", "timers", "visible")
    ]
    assert seen["slack"] == "g_world.oversized"
    assert "Audio" in seen["leaks"]
    assert seen["zoomed"]["g_world.oversized: 4.0 MiB in 1 block"] > 0.99
    assert next(iter(seen["roots"])).startswith("g_world: ")
    assert abs(sum(seen["roots"].values()) - 1) < 0.01
    blocks = {tag: count for tag, count, _ in seen["tags"]}
    assert blocks["Audio"] == str(crash.truth["tags"]["Audio"]["blocks"])
    assert seen["ascending"] == sorted(seen["ascending"]) == seen["descending"][::-1]
    assert seen["ascending"] != seen["descending"]


def with_markup():
    return cxx("report/main.cpp", "-O0").crash("<i id=SECRET>")


def test_markup_is_shown_as_text_and_nothing_is_loaded(tmp_path):
    crash = with_markup()
    seen = browse(
        write(tmp_path, crash.core),
        """
        click(".tile", "g_files");
        seen.made = all("#SECRET, img, b, i").length;
        seen.loaded = performance.getEntriesByType("resource").length + all("[src], link").length;
        seen.globals = Object.fromEntries(rows("#globals").map(row => [row[0], row[2]]));
        seen.header = texts("header")[0];
        seen.leaks = texts("#leaks")[0];
        """,
    )
    assert (seen["made"], seen["loaded"]) == (0, 0)
    assert seen["globals"]["g_text"] == f'"{crash.truth["markup"]}"'
    assert "<i id=SECRET>" in seen["header"]
    assert "holds parts of the program's memory" in seen["header"]
    assert "<b id=SECRET>" in seen["leaks"]


def test_no_values_leaves_the_programs_text_out_of_the_file(tmp_path):
    page = write(tmp_path, with_markup().core, "--no-values")
    assert "SECRET" not in page.read_text()
    seen = browse(page, 'seen.owners = rows("#heap").map(row => row[0])')
    assert seen["owners"][0] == "g_files"


def test_an_input_is_not_overwritten(tmp_path):
    layout = shutil.copy(ENGINE_LAYOUT, tmp_path)
    done = rookscope("report", "-l", layout, engine().crash().core, "-o", layout, status=2)
    assert "overwrite" in done.stderr
    assert (tmp_path / ENGINE_LAYOUT.name).read_text() == ENGINE_LAYOUT.read_text()
