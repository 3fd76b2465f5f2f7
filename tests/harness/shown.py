"""A value as a person sees it, and how that is compared with a program's truth."""

import math
import re
import struct
from dataclasses import dataclass, field

FAILURE = re.compile(r"<(corrupt|unreadable|error)\b")
ESCAPE = re.compile(
    r"\\(x[0-9a-fA-F]{2}|u\{[0-9a-fA-F]+\}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", re.DOTALL
)
LETTER_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
# Fields of the built-in layouts that stand beside an `expand`, and so are not in JSON.
ANNOTATIONS = {"[strong]", "[weak]", "[index]", "[borrows]", "[locked]", "[poisoned]"}
ANNOTATIONS |= {"[type]", "[senders]", "[receivers]", "[readers]", "[bound]"}
BRACKETED_FIELDS = ("[size]", "[capacity]")
# In a truth, a value that may be shown in any form but a failure.
ANY_VALUE = object()
NULLS = ("", "null", "nullptr", "None", "empty", "nullopt", "expired")
NULLS += ("uninitialized", "disconnected")


@dataclass
class Shown:
    """A one-line form and named children. A struct's plain bases are flattened into it."""

    summary: str = ""
    children: list[tuple[str, "Shown"]] = field(default_factory=list)

    @classmethod
    def from_json(cls, node):
        summary, children = node
        return cls(summary, [(name, cls.from_json(child)) for name, child in children])

    def __getitem__(self, name):
        return dict(self.children)[name]

    @property
    def names(self):
        return [name for name, _ in self.children]

    @property
    def items(self):
        """The children that are not fields. A walk's failure counts as its last item."""
        last = len(self.children) - 1
        return [
            (name, child)
            for index, (name, child) in enumerate(self.children)
            if (name.startswith("[") and name not in BRACKETED_FIELDS)
            or (index == last and FAILURE.match(child.summary))
        ]


def unquote(summary):
    """The text of a quoted string, whichever reader escaped it; None if there is none."""

    def character(match):
        code = match[1]
        if code[0] in "xu" and len(code) > 1:
            return chr(int(code[1:].strip("{}"), 16))
        return chr(int(code, 8)) if code[0] in "01234567" else LETTER_ESCAPES.get(code, code)

    quoted = re.search(r'"(.*)"', summary, re.DOTALL)
    return ESCAPE.sub(character, quoted[1]) if quoted else None


def same_number(found, expected):
    """Equal, or for fractions the same `float`: programs and readers print different digits."""
    if isinstance(found, int) and isinstance(expected, int):
        return found == expected
    try:
        return struct.pack("f", found) == struct.pack("f", expected) or found == expected
    except OverflowError:
        return math.isclose(found, expected, rel_tol=1e-15)


def _reads_as(summary, expected):
    """Whether a one-line form is this JSON scalar."""
    word = summary.split(" ")[0]
    if expected is None:
        return summary in NULLS or re.fullmatch("0x0+", word) is not None
    if isinstance(expected, bool):
        return summary == str(expected).lower()
    if isinstance(expected, str):
        if expected.startswith("0x") and re.fullmatch("0x[0-9a-f]+", word):
            return int(word, 16) == int(expected, 16)
        special = {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf"}.get(expected)
        if special and summary.lower().lstrip("+").startswith(special):
            return True
        return expected in (unquote(summary), summary, summary.split("::")[-1])
    for parse in (lambda text: int(text, 0), float):
        try:
            return same_number(parse(word), expected)
        except ValueError:
            pass
    return False


def differences(shown, expected, path):
    """Each way in which `shown` is not `expected`, which is JSON as `export` writes it."""
    shown = Shown(shown.summary, [child for child in shown.children if child[0] not in ANNOTATIONS])
    if isinstance(expected, dict) and "$error" in expected:
        if not (FAILURE.search(shown.summary) and re.search(expected["$error"], shown.summary)):
            yield f"{path}: shows {shown.summary!r}, not the failure {expected['$error']!r}"
    elif FAILURE.match(shown.summary):
        yield f"{path}: shows {shown.summary}"
    elif expected is ANY_VALUE:
        # Its children are not looked at: LLDB lists every variant of a Rust enum, live or not.
        return
    elif isinstance(expected, dict):
        yield from _member_differences(shown, expected, path)
    elif isinstance(expected, list):
        yield from _item_differences(shown, expected, path)
    elif not _reads_as(shown.summary, expected):
        yield f"{path}: shows {shown.summary!r}, not {expected!r}"


def _member_differences(shown, expected, path):
    members = dict(shown.children)
    for name, value in expected.items():
        if name == "$base":
            inherited = [child for child in shown.children if child[0] not in expected]
            yield from differences(Shown(shown.summary, inherited), value, path)
        elif name in members:
            yield from differences(members[name], value, f"{path}.{name}")
        else:
            yield f"{path}: has no {name} among {shown.names}"
    if "$base" not in expected and (extra := [name for name in members if name not in expected]):
        yield f"{path}: also has {extra}"


def _item_differences(shown, expected, path):
    items = shown.items
    if len(items) != len(expected):
        yield f"{path}: shows {len(items)} items ({shown.summary}), not {len(expected)}"
    failed = any(isinstance(item, dict) and "$error" in item for item in expected[-1:])
    size = re.match(r"size=(\d+)", shown.summary)
    if size and int(size[1]) != len(expected) and not failed:
        yield f"{path}: shows {shown.summary}, but holds {len(expected)} items"
    for index, ((label, child), value) in enumerate(zip(items, expected, strict=False)):
        found = list(differences(child, value, f"{path}[#{index}]"))
        if label != f"[{index}]" and not FAILURE.match(child.summary):
            found.append(f"{path}[#{index}]: is labelled {label}")
        if found and isinstance(value, list) and len(value) == 2 and _is_key(label, value[0]):
            found = differences(child, value[1], f"{path}{label}")
        yield from found


def _is_key(label, key):
    # A key with children is labelled with a one-line form, of which JSON says nothing.
    return isinstance(key, dict | list) or _reads_as(label[1:-1], key)


def look_differences(shown, path, summary, children=None, items_first=False):
    """Compares text exactly, but for `*`, which matches anything."""

    def fits(text, pattern):
        return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL)

    if not fits(shown.summary, summary):
        yield f"{path}: shows {shown.summary!r}, not {summary!r}"
    if children is None:
        return
    if items_first:
        children = sorted(children, key=lambda child: not re.match(r"\[\d", child[0]))
    found = [[name, child.summary] for name, child in shown.children]
    if len(found) != len(children) or not all(map(fits, sum(found, []), sum(children, []))):
        yield f"{path}: has the children {found}, not {children}"


def json_differences(found, expected, path):
    """As `differences`, for JSON. An expected "$error" is a pattern for the message."""
    if isinstance(expected, dict) and "$error" in expected:
        message = found.get("$error") if isinstance(found, dict) else None
        same = message is not None and re.search(expected["$error"], message)
    elif isinstance(expected, dict) and isinstance(found, dict) and set(found) == set(expected):
        for name, value in expected.items():
            yield from json_differences(found[name], value, f"{path}.{name}")
        return
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for index, value in enumerate(expected):
            yield from json_differences(found[index], value, f"{path}[#{index}]")
        return
    elif {type(found), type(expected)} <= {int, float}:
        same = found == expected or (same_number(found, expected) and _is_single(expected))
    else:
        same = type(found) is type(expected) and found == expected
    if not same:
        yield f"{path}: is {str(found)[:300]}, not {str(expected)[:300]}"


def _is_single(number):
    """Whether a program wrote this for a `float`, which nine digits describe."""
    return float(f"{number:.9g}") == number
