"""The figures that the docs give. Tests take theirs from here, so that the two cannot differ."""

import re

from harness import ROOT

UNITS = {"": 1, " KiB": 1 << 10, " MiB": 1 << 20, " GiB": 1 << 30}
NUMBER = r"\d+(?:,\d{3})*(?: [KMG]iB)?"


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def rows():
    """Each limit in limits.md, with the text of its value."""
    cells = re.findall(r"^\| (.+?) \| (.+?) \|", page("limits.md"), re.M)
    return [(title, value) for title, value in cells if title != "Limit"]


def numbers(text):
    found = [re.fullmatch(r"([\d,]+)(.*)", each).groups() for each in re.findall(NUMBER, text)]
    values = tuple(int(digits.replace(",", "")) * UNITS[unit] for digits, unit in found)
    return values[0] if len(values) == 1 else values


def limit(start):
    """The number, or numbers, of the one row of limits.md that starts so."""
    (value,) = (value for title, value in rows() if title.startswith(start))
    return numbers(value)


def stated(name, sentence):
    """The number, or numbers, that a page has where `sentence` has `#`."""
    pattern = f"({NUMBER})".join(map(re.escape, sentence.split("#")))
    found = re.search(pattern, " ".join(page(name).split()))
    assert found, f"{name} does not say {sentence!r}"
    return numbers(" ".join(found.groups()))
