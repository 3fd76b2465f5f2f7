"""Type names in one form for every compiler and debugger, as the schema crate has them.

A name is a tuple: ("name", scope, word, arguments), ("int", n), ("bool", n), ("const", x),
("ptr", x), ("ref", x), ("array", x, length), ("fn", result, parameters) or ("opaque", text).
Layouts add ("capture", word), ("any",) and ("decltype", expression); binding turns the first
and last into ("known", type, name).
"""

from __future__ import annotations

import functools
import re
from typing import Any, Iterator, Tuple

Name = Tuple[Any, ...]

DEEPEST_NAME = 64
BRACKETS = re.compile(r"'(?:\\.[0-9a-fA-F]*|[^'\\])'|->|::|[<(\[{>)\]},;+]")
INTEGER = re.compile(r"(?:\([^()]*\))?\s*(-?)(0x[0-9a-fA-F]+|\d+)(?:[uUlL]*|_?[iu](?:\d+|size))")
CHARACTER = re.compile(r"(\([^()]*\))?\s*([LuU]8?)?'(\\.[0-9a-fA-F]*|[^'\\])'")
QUALIFIER = re.compile(r"(const|volatile|struct|class|union|enum|typename) ")
TRAILING_QUALIFIER = re.compile(r"\b(const|volatile|__restrict|restrict|__ptr64)$")
ANONYMOUS = re.compile(r"[(`{]anonymous( namespace)?[)'}]")
FUNCTION_SCOPE = re.compile(r"(?<!anonymous namespace)\)(?: const)?::")
WORD = re.compile(r"([^\s<>()\[\]]+?)(?:\[abi:\w+\])*\s*(?:<(.*)>)?", re.DOTALL)
# A name in a scope, with no brackets inside its template arguments.
SIMPLE_PATH = re.compile(r"((?:\w+::)+)(\w+)(?:<([\w:, *&]*)>)?")
UNIT_LOCAL_MARK = re.compile(r"\(anonymous|<unnamed>|\)::|lambda|\) const::")
INTEGER_WORDS = {"signed", "unsigned", "short", "long", "int", "char", "__int64", "__int128"}
CHARACTER_ESCAPES = dict(zip("abtnvfre", (7, 8, 9, 10, 11, 12, 13, 27)))
RUST_PREFIXES = {"&mut ": "ref_mut$", "&": "ref$", "*const ": "ptr_const$", "*mut ": "ptr_mut$"}
RUST_INTEGERS = {
    "char": "i8",
    "signed char": "i8",
    "unsigned char": "u8",
    "short": "i16",
    "unsigned short": "u16",
    "int": "i32",
    "unsigned int": "u32",
    "long": "i64",
    "unsigned long": "u64",
    "long long": "i64",
    "unsigned long long": "u64",
    "__int128": "i128",
    "unsigned __int128": "u128",
    "float": "f32",
    "double": "f64",
    "char32_t": "char",
}
# The names that are no class's. Rust's other types end in `$`.
BUILT_IN_WORDS = {*RUST_INTEGERS, *RUST_INTEGERS.values(), "usize", "isize", "long double"}
# The last is GDB's word for an argument that is `void`, in a name that it had to put together.
BUILT_IN_WORDS |= {"void", "bool", "wchar_t", "char8_t", "char16_t", "UNKNOWN_TYPE"}
# The debugger's own spelling of each template argument seen so far. A look-up is most likely to
# succeed with it.
SEEN_SPELLINGS: dict[Name, str] = {}


def as_name(encoded: Any) -> Any:
    return tuple(map(as_name, encoded)) if isinstance(encoded, list) else encoded


def unscoped_name(word: str, arguments: tuple[Name, ...] | None = None) -> Name:
    return ("name", None, word, arguments)


def base_name(name: Name) -> str | None:
    """The last word of a name, without arguments, such as `vector`. Patterns are indexed by it."""
    return name[2] if name[0] == "name" else None


def names_in(name: Any) -> list[Name]:
    """Every class, enum and scope in a name or a tuple of names."""
    found, waiting = [], [name]
    while waiting:
        part = waiting.pop()
        if not part or not isinstance(part, tuple):
            continue
        if part[0] != "name":
            waiting += part[::-1]
            continue
        if part[2] not in BUILT_IN_WORDS and part[2][-1:] != "$":
            found.append(part)
        waiting += part[3], part[1]
    return found


def class_words(name: Any) -> frozenset[str]:
    """The words of a name that each compiler and debugger writes alike."""
    return frozenset(each[2] for each in names_in(name))


@functools.lru_cache(maxsize=1 << 10)
def unscoped_words(name: Name) -> tuple[str, ...]:
    """The classes and enums in a name that are in no namespace, and are not templates."""
    names = names_in(name)
    scopes = [each[1] for each in names]
    return tuple([it[2] for it in names if not it[1] and it[3] is None and it not in scopes])


def name_within(prefix: str, name: Name) -> Name:
    """The name as it is inside the scope `prefix`, which is empty or ends in `::`."""
    scope = parse_name(prefix[:-2]) if prefix else None
    if name[0] != "name" or scope is None or scope[0] != "name":
        return name
    return ("name", name_within(prefix, name[1]) if name[1] else scope, *name[2:])


def abbreviates(short: Any, whole: Any) -> bool:
    """Whether two names are equal, except that the first may lack the last template arguments."""
    if not isinstance(short, tuple) or not isinstance(whole, tuple):
        return bool(short == whole)
    if short[:1] == whole[:1] == ("int",):
        # A character in a name does not show whether it is signed.
        low, high = sorted((short[1], whole[1]))
        return bool(low == high or (-128 <= low < 0 and high == low + 256))
    if short[:1] == whole[:1] == ("name",) and short[3] is not None and whole[3] is not None:
        whole = (*whole[:3], whole[3][: len(short[3])])
    return len(short) == len(whole) and all(map(abbreviates, short, whole))


def split_outside_brackets(text: str, separator: str) -> list[str]:
    if separator not in text:
        return [text]
    parts, depth, start = [], 0, 0
    for token in BRACKETS.finditer(text):
        if token[0] == separator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
        depth += (token[0] in "<([{") - (token[0] in ">)]}")
    return [*parts, text[start:]]


def last_group(text: str) -> int:
    """The position of the bracket that the last character of `text` closes."""
    depth, start = 0, -1
    for token in BRACKETS.finditer(text):
        if token[0] in "<([{" and not depth:
            start = token.start()
        depth += (token[0] in "<([{") - (token[0] in ">)]}")
    return start


def name_before(text: str, end: int) -> str:
    """The qualified name that ends at `end`, with its template arguments and parameters."""
    start, depth = end, 0
    while start and (depth or text[start - 1] not in "<(, *&"):
        start -= 1
        depth += (text[start] in ">)") - (text[start] in "<(")
    return text[start:end]


def is_unit_local(text: str) -> bool:
    """Whether a name shows that the type, or one of its arguments, belongs to one unit."""
    return UNIT_LOCAL_MARK.search(text) is not None


def without_functions(text: str) -> str:
    """`Box<Item>` for `Box<make()::Item>`. Only GCC and the demangler name the function."""
    while scope := FUNCTION_SCOPE.search(text):
        text = (
            text[: scope.start() + 1 - len(name_before(text, scope.start() + 1))]
            + text[scope.end() :]
        )
    return text


def note_spellings(text: str) -> None:
    """Makes the template arguments in this name the preferred spellings of themselves.

    `Item` and `(anonymous namespace)::Item` parse to one `Name`, and a program may have both.
    """
    starts: list[int] = []
    for token in BRACKETS.finditer(text if "<" in text else ""):
        if token[0] in ",>" and starts and text[starts[-1] - 1] in ",<":
            argument = text[starts[-1] : token.start()].strip()
            SEEN_SPELLINGS[parse_name(argument)] = argument
        if token[0] in ",>)]}" and starts:
            starts.pop()
        if token[0] in ",<([{":
            starts.append(token.end())


def with_true_value(argument: Name, value: int) -> Name:
    """Corrects an integer argument, and keeps its spelling for look-ups."""
    if value != argument[1] and argument in SEEN_SPELLINGS:
        SEEN_SPELLINGS["int", value] = SEEN_SPELLINGS[argument]
    return ("int", value)


def scopes_of(text: str) -> list[str]:
    """`a::b::` and `a::` for `a::b::c`."""
    parts = split_outside_brackets(text, "::")
    return ["::".join(parts[:count]) + "::" for count in range(len(parts) - 1, 0, -1)]


@functools.lru_cache(maxsize=1 << 14)
def parse_name(text: str, depth: int = 0) -> Name:
    text = text.strip()
    name = None
    if text and depth < DEEPEST_NAME:
        depth += 1
        name = parse_simple_path(text, depth) or parse_value(text) or parse_rust(text, depth)
        name = name or parse_declarator(text, depth) or parse_path(text, depth)
    return name or ("opaque", text)


def parse_list(text: str, depth: int, separator: str = ",") -> tuple[Name, ...]:
    parts = [part.strip() for part in split_outside_brackets(text, separator) if part.strip()]
    names = tuple(parse_name(part, depth) for part in parts)
    SEEN_SPELLINGS.update(zip(names, parts))
    return names


def parse_simple_path(text: str, depth: int) -> Name | None:
    """A fast path. It gives what `parse_path` would, and none of the other forms fits such text."""
    path = SIMPLE_PATH.fullmatch(text)
    if not path:
        return None
    scope: Name | None = None
    for word in path[1][:-2].split("::"):
        scope = ("name", scope, word, None)
    return ("name", scope, path[2], None if path[3] is None else parse_list(path[3], depth))


def parse_value(text: str) -> Name | None:
    if text in ("true", "false"):
        return ("bool", int(text == "true"))
    integer = INTEGER.fullmatch(text)
    if integer:
        return ("int", int(integer[1] + integer[2], 16 if "x" in integer[2] else 10))
    character = CHARACTER.fullmatch(text)
    if not character:
        return None
    cast, prefix, body = character.groups()
    if re.fullmatch(r"\\[0-7]+|\\[xuU][0-9a-fA-F]+", body):
        code = int(body[1:], 8) if body[1].isdigit() else int(body[2:], 16)
    else:
        code = CHARACTER_ESCAPES.get(body[1:], ord(body[-1]))
    is_signed = not prefix and "unsigned" not in (cast or "") and body[0] == "\\"
    return ("int", (code + 128) % 256 - 128 if is_signed and body[1] not in "uU" else code)


def parse_rust(text: str, depth: int) -> Name | None:
    for prefix, word in RUST_PREFIXES.items():
        if text.startswith(prefix):
            return unscoped_name(word, (parse_name(text[len(prefix) :], depth),))
    if text == "str":
        return unscoped_name("str$")
    if text.startswith("dyn "):
        return unscoped_name("dyn$", parse_list(text[4:], depth, "+"))
    if text[0] not in "([" or text[-1] not in ")]" or last_group(text):
        return None
    if text.startswith("(dyn ") and len(split_outside_brackets(text[1:-1], ",")) == 1:
        return parse_name(text[1:-1], depth)
    if text[0] == "(":
        is_tuple = not re.match(r"\((anonymous|unnamed|lambda)\b", text)
        return unscoped_name("tuple$", parse_list(text[1:-1], depth)) if is_tuple else None
    parts = parse_list(text[1:-1], depth, ";")
    return unscoped_name("array$" if len(parts) == 2 else "slice2$", parts)


def parse_declarator(text: str, depth: int) -> Name | None:
    qualifier = TRAILING_QUALIFIER.search(text[-12:])
    if qualifier and not text[: -len(qualifier[0])].endswith("::"):
        inner = parse_name(text[: -len(qualifier[0])], depth)
        return ("const", inner) if qualifier[0] == "const" else inner
    if text[-1] in "*&":
        inner = parse_name(text[:-2] if text.endswith("&&") else text[:-1], depth)
        return ("ptr" if text[-1] == "*" else "ref", inner)
    start = last_group(text) if text[-1] in ")]" else -1
    head, inside = text[:start].rstrip(), text[start + 1 : -1]
    if start > 0 and not head.endswith("::") and not inside.startswith("abi:"):
        return parse_suffixed(head, inside, text[-1] == "]", depth)
    qualifier = QUALIFIER.match(text)
    if qualifier:
        inner = parse_name(text[qualifier.end() :], depth)
        return ("const", inner) if qualifier[1] == "const" else inner
    return None


def parse_suffixed(head: str, inside: str, is_array: bool, depth: int) -> Name:
    """An array or function, or with `(*)` before its brackets a pointer to one."""
    indirect = re.search(r"\((?:__\w+ ?)?([*&])\)$", head)
    inner = parse_name(head[: indirect.start()] if indirect else head, depth)
    if is_array:
        length = parse_name(inside, depth) if inside.strip() else None
        if head.endswith("]") and inner[0] in ("ptr", "ref"):
            return (inner[0], array_of(inner[1], length))
        name = array_of(inner, length)
    else:
        name = ("fn", inner, parse_list("" if inside.strip() == "void" else inside, depth))
    return ("ptr" if indirect[1] == "*" else "ref", name) if indirect else name


def array_of(inner: Name, length: Name | None) -> Name:
    """In `int[2][3]` the last brackets are the innermost array."""
    if inner[0] == "array":
        return ("array", array_of(inner[1], length), inner[2])
    return ("array", inner, length)


def parse_path(text: str, depth: int) -> Name | None:
    words = text.split()
    if INTEGER_WORDS.issuperset(words):
        return unscoped_name(integer_name(words))
    if text == "long double":
        return unscoped_name(text)
    name: Name | None = None
    for part in split_outside_brackets(text, "::"):
        part = part.strip()
        if not part or ANONYMOUS.fullmatch(part):
            continue
        word = WORD.fullmatch(part)
        if not word:
            return None
        arguments = None if word[2] is None else parse_list(word[2], depth)
        name = ("name", name, word[1], arguments)
        if word[1] == "enum2$" and arguments:
            name = arguments[0]
    return name


def integer_name(words: list[str]) -> str:
    longs = 2 if "__int64" in words else words.count("long")
    named = [word for word in words if word in ("char", "short", "__int128")]
    base = named[0] if named else " ".join(["long"] * longs) or "int"
    if "unsigned" in words:
        return f"unsigned {base}"
    return "signed char" if base == "char" and "signed" in words else base


def spellings(name: Name, rust_as_c: bool = False) -> Iterator[str]:
    """The ways in which a debugger might know a name, the likeliest first."""
    styles: list[tuple[str, str, str | None]] = [
        (", ", " ", None),
        (", ", "", None),
        (",", " ", None),
    ]
    styles += [(", ", " ", suffix) for suffix in ("", "U", "UL", "L", "ULL", "u", "ul")]
    found = [spelled(name, *style) for style in styles]
    if rust_as_c:
        rust = re.sub(r"\b(?:unsigned |signed )?\w+(?: long)?\b", in_rust, found[1])
        found += [rust, rust.replace("u64", "usize").replace("i64", "isize")]
    return iter(dict.fromkeys([SEEN_SPELLINGS[name], *found] if name in SEEN_SPELLINGS else found))


def in_rust(word: re.Match[str]) -> str:
    return RUST_INTEGERS.get(word[0], word[0])


def spelled(name: Name, comma: str, gap: str, suffix: str | None) -> str:
    """Writes a name in one style.

    `gap` goes between two closing brackets, and `suffix` after an integer. If `suffix` is None,
    integers are written as the debugger last wrote them.
    """

    def part(inner: Name) -> str:
        is_known = inner in SEEN_SPELLINGS and (suffix is None or inner[0] != "int")
        return SEEN_SPELLINGS[inner] if is_known else spelled(inner, comma, gap, suffix)

    form = name[0]
    if form == "name":
        scope = f"{spelled(name[1], comma, gap, suffix)}::" if name[1] else ""
        if name[3] is None:
            return f"{scope}{name[2]}"
        arguments = comma.join(map(part, name[3]))
        return f"{scope}{name[2]}<{arguments}{gap if arguments.endswith('>') else ''}>"
    if form == "const":
        return f"{part(name[1])}const" if name[1][0] == "ptr" else f"const {part(name[1])}"
    if form in ("ptr", "ref"):
        inner = part(name[1])
        return inner + ("" if inner.endswith("*") else " ") + ("*" if form == "ptr" else "&")
    if form == "array":
        return f"{part(name[1])}[{part(name[2]) if name[2] else ''}]"
    if form == "fn":
        return f"{part(name[1])} ({comma.join(map(part, name[2]))})"
    if form == "known":
        return part(name[2])
    if form == "bool":
        return "true" if name[1] else "false"
    return f"{name[1]}{suffix or ''}" if form == "int" else str(name[-1])
