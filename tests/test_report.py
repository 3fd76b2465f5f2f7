"""The HTML report, as Chromium shows it."""

import json
import re
import shutil

import pytest
from browser import browse

from harness import ENGINE_LAYOUT, PROGRAMS, cxx, engine, rookscope


def write(folder, *arguments):
    rookscope("report", *arguments, "-o", folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def crash():
    return engine().crash("--corrupt")


@pytest.fixture(scope="module")
def page(crash, tmp_path_factory):
    return write(tmp_path_factory.mktemp("report"), "-l", ENGINE_LAYOUT, crash.core)


def test_the_crash_its_variables_and_its_findings(crash, page):
    seen = browse(
        page,
        """
        seen.crash = texts(".crash")[0];
        seen.open = texts(".thread.crashed[open] > summary .badge, .frame[open] > summary");
        seen.pending = values(open(".frame.own", "pending"));
        open("#globals", "g_world");
        seen.jobs = values(open("#globals .children", "jobs"));
        seen.problems = rows("#problems").map(row => row[0]);
        seen.slack = rows("#slack")[0][0];
        seen.leaks = rows("#leaks").map(row => row[0]);
        seen.caveats = texts("#leaks .notice");
        seen.layouts = rows("#layouts");
        """,
    )
    assert "SIGABRT" in seen["crash"] and "main.cpp" in seen["crash"]
    badge, frame = seen["open"]
    assert badge == "crashed" and "tick" in frame

    def items(values):
        return [int(value) for name, value in values.items() if name.startswith("[")]

    assert items(seen["pending"]) == crash.truth["pending"]
    assert items(seen["jobs"]) == crash.truth["g_world"]["jobs"]
    assert sorted(seen["problems"]) == [
        f"g_world.{n}" for n in ("ids", "names", "timers", "visible")
    ]
    assert seen["slack"] == "g_world.oversized"
    assert "Audio" in seen["leaks"]
    assert any("corrupt" in caveat for caveat in seen["caveats"])
    assert any(
        pattern.startswith("eng::Array") and file == str(ENGINE_LAYOUT)
        for pattern, file, _ in seen["layouts"]
    )


def test_the_table_follows_the_map_and_sorts_by_size(crash, page):
    seen = browse(
        page,
        """
        const state = () => ({
            shares: shares(), names: rows("#heap").map(row => row[0]),
            bytes: exactBytes("#heap tbody"), total: exactBytes("#heap tfoot")[0],
        });
        seen.roots = state();
        click(".tile", "g_world");
        seen.zoomed = state();
        click(".tabs button", "By tag");
        seen.tags = rows("#heap");
        click(".tabs button", "By size");
        for (const order of ["descending", "ascending"]) {
            click("#heap th button", "Size");
            seen[order] = rows("#heap").map(row => row[0]);
        }
        click("#leaks th button", "Sizes");
        seen.leaks = rows("#leaks").map(row => row[2]);
        click(".tabs button", "By owner");
        seen.returned = state();
        click(".trail button", "All");
        seen.out = state();
        """,
    )
    roots, zoomed = seen["roots"], seen["zoomed"]
    heap = json.loads(rookscope("heap", "-l", ENGINE_LAYOUT, crash.core, "--json").stdout)
    assert sum(roots["bytes"]) == roots["total"] == heap["total"]["bytes"]
    assert roots["names"][0] == "g_world" and abs(sum(roots["shares"].values()) - 1) < 0.01
    assert sum(zoomed["bytes"]) == zoomed["total"] == roots["bytes"][0]
    assert zoomed["names"][0] == "g_world.oversized"
    assert zoomed["shares"]["g_world.oversized: 4.0 MiB in 1 block"] > 0.99
    assert (seen["returned"], seen["out"]) == (zoomed, roots)
    blocks = {tag: count for tag, count, _ in seen["tags"]}
    assert blocks["Audio"] == str(crash.truth["tags"]["Audio"]["blocks"])

    def largest(text):
        number, unit = re.search(r"([\d,]+)\s(B|KiB|MiB)$", text).groups()
        return int(number.replace(",", "")) << {"B": 0, "KiB": 10, "MiB": 20}[unit]

    assert seen["ascending"] == sorted(seen["ascending"], key=largest) == seen["descending"][::-1]
    assert seen["ascending"][0].endswith(" B") and seen["ascending"][-1].endswith("MiB")
    assert seen["leaks"] == sorted(seen["leaks"], key=largest, reverse=True)


def test_focus_is_visible_and_names_wrap_between_their_parts(page):
    seen = browse(
        page,
        """
        seen.unmarked = all("a, button, summary").filter(node => {
            node.focus({focusVisible: true});
            const style = getComputedStyle(node);
            return node === document.activeElement && !(style.outlineStyle !== "none" && parseFloat(style.outlineWidth) >= 2);
        }).map(node => node.textContent);
        seen.focused = document.activeElement !== document.body;
        open("#globals", "g_world");
        seen.broken = [];
        seen.words = 0;
        for (const cell of all("td.code, .name, .type, .function")) for (const text of cell.childNodes) {
            for (const word of text.data?.matchAll(/\\w+/g) ?? []) {
                const range = new Range();
                range.setStart(text, word.index);
                range.setEnd(text, word.index + word[0].length);
                seen.words++;
                if (range.getClientRects().length > 1) seen.broken.push(word[0]);
            }
        }
        seen.overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
        """,  # noqa: E501
        "--window-size=560,800",
    )
    assert seen["focused"] and seen["unmarked"] == []
    assert seen["words"] > 100 and (seen["broken"], seen["overflow"]) == ([], 0)


def test_on_paper_every_tab_and_every_row_shows(page):
    # Chromium runs no script on the printed page, so the print styles are applied to the screen.
    paper = page.with_name("paper.html")
    styles = page.read_text().replace("@media screen", "@media not all")
    paper.write_text(styles.replace("@media print", "@media all"))
    seen = browse(
        paper,
        """
        const everywhere = selector => [...document.querySelectorAll(selector)];
        seen.tabs = everywhere(".panel > h3").filter(area).map(node => node.textContent);
        seen.clipped = everywhere(".scroll").filter(node => node.scrollHeight > node.clientHeight + 1).length;
        seen.controls = everywhere("nav, .tabs").filter(area).length;
        """,  # noqa: E501
    )
    assert seen["tabs"] == ["By owner", "By tag", "By type", "By size", "All memory"]
    assert (seen["clipped"], seen["controls"]) == (0, 0)


def test_without_its_layouts_it_gives_no_all_clear(crash, tmp_path):
    seen = browse(
        write(tmp_path, crash.core),
        """
        seen.titles = texts("nav a");
        seen.notices = texts("#problems .notice, #leaks .notice");
        seen.owners = rows("#heap").map(row => row[0]);
        seen.header = texts("header")[0];
        """,
    )
    assert "Problems (not all checked)" in seen["titles"]
    assert any(title.startswith("Possible leaks") for title in seen["titles"])
    assert sum("No layouts were given" in notice for notice in seen["notices"]) == 2
    assert "(leaked)" not in seen["owners"] and "None were given" in seen["header"]


def with_markup():
    return cxx("report/main.cpp", "-O0").crash("<i id=SECRET>")


def test_markup_is_shown_as_text_and_nothing_is_loaded(tmp_path):
    crash = with_markup()
    seen = browse(
        write(tmp_path, crash.core),
        """
        click(".tile", "g_files");
        open("#globals", "g_files");
        seen.made = all("#SECRET, img, b, i").length;
        seen.loaded = performance.getEntriesByType("resource").length + all("[src], link").length;
        seen.globals = values(all("#globals")[0]);
        seen.header = texts("header")[0];
        seen.leaks = texts("#leaks")[0];
        """,
    )
    assert (seen["made"], seen["loaded"]) == (0, 0)
    assert seen["globals"]["g_text"] == f'"{crash.truth["markup"]}"'
    assert f'["{crash.truth["markup"]}"]' in seen["globals"]
    assert "<i id=SECRET>" in seen["header"]
    assert "holds parts of the program's memory" in seen["header"]
    assert "<b id=SECRET>" in seen["leaks"]


def test_no_values_leaves_the_programs_text_out_of_the_file(tmp_path):
    page = write(tmp_path, with_markup().core, "--no-values")
    assert "SECRET" not in page.read_text()
    seen = browse(page, 'seen.owners = rows("#heap").map(row => row[0])')
    assert seen["owners"][0] == "g_files"


SECRET = b"ZqXjKvWy"


def traces_of_the_secret(page):
    """Its text, and numbers that it can be worked out from: itself, or a multiple or a distance."""
    data = page.read_text().partition('type="application/json">')[2].partition("</script>")[0]
    # The program's folder is named by a hash, which may have a long run of digits.
    data = re.sub(r"secrets-[0-9a-f]{16}", "", data)
    parts = [SECRET[at : at + 4] for at in range(5)]
    found = [part.decode() for part in parts if part.decode() in data]
    for word in re.findall(r"0x[0-9a-f]+|\d{8,}", data):
        number = int(word, 0 if word.startswith("0x") else 10)
        # No honest count or size in this small program is so large.
        is_implausible = not word.startswith("0x") and number > 1 << 28
        if is_implausible or any(part in number.to_bytes(32, "little") for part in parts):
            found.append(word)
    return found


@pytest.mark.parametrize("damage", ["containers", "malloc"])
def test_no_values_leaves_out_a_secret_that_overran_headers_sizes_and_keys(damage, tmp_path):
    crash = cxx("report/secrets.cpp", "-O0", "-w").crash(SECRET.decode(), damage)
    arguments = ("-l", PROGRAMS / "report/secrets.layout", crash.core)
    assert len(traces_of_the_secret(write(tmp_path, *arguments))) > 10
    page = write(tmp_path, *arguments, "--no-values")
    assert traces_of_the_secret(page) == []
    # The findings are still there.
    for path in ("g_count", "g_data", "g_end", "g_list", "g_by_name[…]", "g_by_number[…]"):
        assert f'"{path}"' in page.read_text()


def test_an_input_is_not_overwritten(tmp_path):
    layout = shutil.copy(ENGINE_LAYOUT, tmp_path)
    done = rookscope("report", "-l", layout, engine().crash().core, "-o", layout, status=2)
    assert "overwrite" in done.stderr
    assert (tmp_path / ENGINE_LAYOUT.name).read_text() == ENGINE_LAYOUT.read_text()
