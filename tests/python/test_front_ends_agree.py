"""The command, the terminal inspector, the report and Python give the same answers.

Each front end is asked through what its user sees: JSON, the screen, the drawn page, and objects.
"""

import json
import re
import struct

import pytest
from browser import browse
from tui.tmux import inspector

from harness import ENGINE_LAYOUT, engine, rookscope
from harness.cores import PT_LOAD, SEGMENT, WRITABLE, segments

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LAYOUT = ("-l", ENGINE_LAYOUT)


def without_its_stack(core, folder):
    """A copy whose last writable segment lies past the end of the file, as if the disk filled."""
    data = bytearray(core.read_bytes())
    is_writable = [it.kind == PT_LOAD and bool(it.flags & WRITABLE) for it in segments(data)]
    last = max(number for number, writable in enumerate(is_writable) if writable)
    (table,) = struct.unpack_from("<Q", data, 32)
    struct.pack_into("<Q", data, table + SEGMENT.size * last + 8, len(data))
    (folder / "cut").write_bytes(data)
    return folder / "cut"


def number(text):
    return int(text.replace(",", ""))


def blocks_by_name(rows):
    return {row["name"]: row["blocks"] for row in rows}


def of_the_command(core):
    def ask(*words):
        done = rookscope(words[0], *LAYOUT, core, *words[1:], "--json", status=None)
        return json.loads(done.stdout) if done.stdout else done.stderr

    threads, heap, leaks = ask("threads"), ask("heap"), ask("leaks")
    shown = rookscope("print", *LAYOUT, core, "g_world.ids", status=None).stdout
    return {
        "cause": ask("explain")["summary"],
        "signal": threads["crash"]["name"],
        "frames": len(threads["threads"][0]["frames"]),
        "ids": re.match(r"g_world.ids = (<.*>|size=\d+)", shown)[1],
        "tags": blocks_by_name(heap["rows"]),
        "incomplete": heap.get("reason"),
        "allocators": [allocator["name"] for allocator in heap["allocators"]],
        "largest owner": ask("heap", "--by", "owner")["rows"][0]["name"],
        "most slack": ask("slack")["rows"][0]["name"],
        "leaks": re.search("leaks cannot be known: (.*)", leaks)[1]
        if isinstance(leaks, str)
        else leaks["total"]["blocks"],
        "problems": {it["path"]: it["message"] for it in ask("verify")["problems"]},
    }


def of_python(module, core):
    dump = module.open(core, ENGINE_LAYOUT)
    try:
        leaks = sum(row["blocks"] for row in dump.leaks())
    except module.Error as error:
        leaks = str(error).removeprefix("leaks cannot be known: ")
    return {
        "cause": dump.explain()["summary"],
        "signal": dump.crash["name"],
        "frames": len(dump.threads[0]["frames"]),
        "ids": re.match(r"<.*>|size=\d+", str(dump["g_world"].ids))[0],
        "tags": blocks_by_name(dump.heap()),
        "incomplete": dump.heap().reason,
        "allocators": [allocator["name"] for allocator in dump.allocators()],
        "largest owner": dump.heap(by="owner")[0]["name"],
        "most slack": dump.slack()[0]["name"],
        "leaks": leaks,
        "problems": {it["path"]: it["message"] for it in dump.verify()},
    }


def of_the_report(core, folder):
    rookscope("report", *LAYOUT, core, "-o", folder / "report.html")
    seen = browse(
        folder / "report.html",
        """
        seen.cause = texts(".headline")[0];
        seen.crash = texts(".crash")[0];
        seen.frames = all(".thread.crashed .frame").length;
        seen.ids = values(open("#globals", "g_world")).ids;
        seen.owners = rows("#heap");
        click(".tabs button", "By tag");
        seen.tags = rows("#heap");
        click(".tabs button", "All memory");
        seen.allocators = rows("#heap").filter(row => row.length > 2).map(row => row[0]);
        for (const id of ["slack", "problems"]) seen[id] = rows(`#${id}`);
        for (const id of ["heap", "leaks"]) seen[id] = texts(`#${id} > p`).join("\\n");
        """,
    )
    unknowable = re.search(r"Leaks cannot be known: (.*)\.", seen["leaks"])
    incomplete = re.search(r"incomplete: (.*)\.", seen["heap"])
    return {
        "cause": seen["cause"].removeprefix("(likely) "),
        "signal": seen["crash"].split()[0],
        "frames": seen["frames"],
        "ids": re.match(r"<.*>|size=\d+", seen["ids"])[0],
        "tags": {name: number(blocks) for name, blocks, _ in seen["tags"]},
        "incomplete": incomplete and incomplete[1],
        "allocators": seen["allocators"],
        "largest owner": seen["owners"][0][0],
        "most slack": seen["slack"][0][0],
        "leaks": unknowable[1]
        if unknowable
        else number(re.search(r"in ([\d,]+) block", seen["leaks"])[1]),
        "problems": dict(seen["problems"]),
    }


def of_the_terminal_inspector(core, folder):
    def rows(screen):
        """The lines of a heap table, below its heading and above the rule."""
        return screen.partition("NAME\n")[2].partition("─")[0].strip("\n").splitlines()

    def names(screen):
        return [re.search(r"\d  +([^\s\d].*?)(  |$)", row)[1] for row in rows(screen)]

    def first(pattern, screen):
        return (found := re.search(pattern, screen, re.M)) and found[1]

    with inspector(folder, *LAYOUT, core, size=(400, 50)) as terminal:
        overview = terminal.wait("Render")
        tags = terminal.press("4", "BLOCKS")
        owners = terminal.press("b", "g_world")
        leaks = terminal.press("L", "Nothing reaches|Leaks cannot be known")
        slack = terminal.press("S", "Unused capacity")
        problems = terminal.press("P", "corrupt or unreadable|No corruption")
        memory = terminal.press("b b", "by kind")
        ids = terminal.answer(":", "g_world.ids", r"^ g_world.ids  ")
    counts = [number(first(r" ([\d,]+)  [^\s\d]", row)) for row in rows(tags)]
    allocators = [row[12:] for row in rows(memory) if "B in use" in row]
    problems = problems.partition("─")[0].split("\n", 3)[3]
    leaked = first(r"Nothing reaches .* in ([\d,]+) block", leaks)
    return {
        "cause": overview.splitlines()[1].strip().removeprefix("(likely) "),
        "signal": first(r"died of (\w+)", overview),
        "frames": number(first(r"of (\d+) frames", overview)),
        "ids": first(r"^ g_world.ids  (<.*>|size=\d+)", ids),
        "tags": dict(zip(names(tags), counts, strict=True)),
        "incomplete": first(r"^ ! incomplete: (.*)", tags),
        "allocators": [first(r"  (\w.*?)  +\S+ \w+ in use", row) for row in allocators],
        "largest owner": names(owners)[0],
        "most slack": rows(slack)[0].split()[-1],
        "leaks": number(leaked) if leaked else first(r"^ ! (.*)", leaks),
        "problems": dict(re.findall(r"^ ([^\s!]\S*)   +(\S.*)", problems, re.M)),
    }


@pytest.mark.parametrize("state", ["healthy", "corrupt", "cut"])
def test_the_four_front_ends_give_the_same_answers(module, state, tmp_path):
    crash = engine().crash(*["--corrupt"] * (state == "corrupt"))
    core = without_its_stack(crash.core, tmp_path) if state == "cut" else crash.core
    answers = of_the_command(core)
    assert of_python(module, core) == answers
    assert of_the_report(core, tmp_path) == answers
    assert of_the_terminal_inspector(core, tmp_path) == answers

    # They could all be wrong together, so the answers are also held to the program's own.
    audio = crash.truth["tags"]["Audio"]["blocks"]
    assert (answers["signal"], answers["tags"]["Audio"]) == ("SIGABRT", audio)
    assert (answers["largest owner"], answers["most slack"]) == ("g_world", "g_world.oversized")
    assert any("malloc" in name for name in answers["allocators"])
    if state == "corrupt":
        damaged = [f"g_world.{name}" for name in ("ids", "names", "timers", "visible")]
        assert sorted(answers["problems"]) == damaged
        assert answers["ids"].startswith("<corrupt")
    else:
        assert answers["ids"] == f"size={len(crash.truth['g_world']['ids'])}"
    if state == "cut":
        assert "truncated" in answers["incomplete"] and "truncated" in answers["leaks"]
        rookscope("heap", *LAYOUT, core, "--budget", "Audio=1GiB", status=1)
        with pytest.raises(module.Error, match="truncated"):
            module.open(core, ENGINE_LAYOUT).over_budget({"Audio": "1GiB"})
    else:
        assert answers["incomplete"] is None and answers["leaks"] >= audio
    if state == "healthy":
        assert answers["problems"] == {}
