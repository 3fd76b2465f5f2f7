"""Programs and layouts that are written around a limit."""

import json

from harness import PROGRAMS, cached, cxx, rookscope

SIDES = ("g_at", "g_past")


def written(name, text):
    """A file with this text, at a path that stays the same while the text does."""
    return cached("text", [name, text], lambda folder: (folder / name).write_text(text)) / name


def layout(text):
    return written("limits.layout", text)


def program(source, *flags, **options):
    return cxx(written("limits.cpp", source), *flags, **options)


def probes():
    return cxx("limits/probes.cpp").crash()


def printed(text, expression, *options):
    """What `print` shows of a probe with these layouts, without the name."""
    done = rookscope("print", "-l", layout(text), probes().core, expression, *options, status=None)
    assert "warning" not in done.stderr, done.stderr
    return done.stdout.removeprefix(f"{expression} = ").rstrip() or done.stderr


def both_printed(text, *options):
    return [printed(text, side, *options) for side in SIDES]


def exported(text, expression, status=0):
    done = rookscope("export", "-l", layout(text), probes().core, expression, status=status)
    return done.stdout if done.stdout.startswith("[[[") else json.loads(done.stdout)


def calls_deep(calls):
    """A core whose crashed thread has this many frames of the program's own."""
    return cxx("limits/stack.cpp", "-pthread").crash(calls).core


def frames_deep(frames):
    """A core whose crashed thread has this many frames, with those of the C library."""
    crashed = json.loads(rookscope("threads", "--json", calls_deep(2)).stdout)["threads"][0]
    return calls_deep(frames - (len(crashed["frames"]) - 2))


def with_globals(count):
    return program("".join(f"int g_{n:04};" for n in range(count)) + "int main() {}").exe


def report_of(folder, *arguments):
    """What the report's page is drawn from."""
    rookscope("report", *arguments, "-o", folder / "report.html")
    _, _, data = (folder / "report.html").read_text().partition('type="application/json">')
    return json.JSONDecoder().raw_decode(data)[0]


def heap_with(count, what):
    """The arguments that open a core with this many of something in its heap."""
    core = cxx("limits/heap.cpp", "-pthread").crash(what, count).core
    return "-l", PROGRAMS / "limits/heap.layout", core
