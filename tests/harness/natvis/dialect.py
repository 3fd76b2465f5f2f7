"""Natvis's expressions, format specifiers and display strings, as C++."""

import json
import re

from .names import paste

LITERAL = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')""")
DEBUGGER_FUNCTIONS = {
    *("sizeof", "__alignof", "__log2", "__findNonNull", "strlen", "wcslen", "strnlen", "wcsnlen"),
    *("strcmp", "wcscmp", "strncmp", "wcsncmp", "stricmp", "wcsicmp", "strnicmp", "wcsnicmp"),
    *("strchr", "wcschr", "memchr", "wmemchr", "strstr", "wcsstr"),
}
SPECIFIERS = re.compile(
    r"(?P<value>.*?),(?:\[(?P<length>.*)\])?(?:view\((?P<view>\w+)\))?"
    r"(?P<raw>!)?(?P<na>na)?(?P<nd>nd)?(?:nr|hr|wm|hv|nvo)*"
    r"(?:(?P<style>s32|s8|su|s|en|[doxXbceg])(?P<bare>b)?)?(?<!,)"
)


def literal(text):
    return json.dumps(text, ensure_ascii=False)


def _operand_start(text):
    """Where the postfix expression that ends `text` starts."""
    depth, at = 0, len(text)
    while at:
        character = text[at - 1]
        if depth == 0 and text[:at].endswith("->"):
            at -= 1
        elif depth == 0 and not (character.isalnum() or character in "_.:)]"):
            break
        elif depth == 0 and character == ")" and re.match(r"[\w(]", text[at:]):
            break  # A cast, which binds less tightly.
        depth += (character in ")]") - (character in "([")
        at -= 1
    return at


class Dialect:
    """Translates for one class: `arguments` are its `$T`s, and `this` is a pointer to `owner`."""

    def __init__(self, owner, arguments, intrinsics):
        self.owner, self.arguments, self.intrinsics = owner, arguments, intrinsics

    def on_node(self):
        return Dialect("Node", self.arguments, self.intrinsics)

    def value(self, text):
        pieces = LITERAL.split(text)
        for index in range(0, len(pieces), 2):
            called = set(re.findall(r"([A-Za-z_]\w*)\(", pieces[index]))
            assert called <= DEBUGGER_FUNCTIONS | self.intrinsics, f"calls the program: {text}"
            piece = paste(pieces[index], self.arguments).replace("$i", "natvis_i")
            piece = re.sub(r"\b__(log2|findNonNull)\b", r"natvis::\1", piece)
            pieces[index] = re.sub(r"\bthis\b", f"(({self.owner}*)this)", piece)
        for index in range(1, len(pieces), 2):
            if "$T" in pieces[index]:
                pieces[index] = paste(pieces[index], self.arguments)
        text = "".join(pieces)
        while call := re.search(r"(\.|->)(\w+)\(\)", text):
            start = _operand_start(text[: call.start()])
            operand = "*" * (call[1] == "->") + text[start : call.start()]
            text = f"{text[:start]}natvis_call_{call[2]}({operand}){text[call.end() :]}"
        return f"({text})"

    def read(self, text):
        """The same, where nothing but an `Exec` may assign."""
        code = LITERAL.sub("", text)
        assert not re.search(r"(?<![=!<>])=(?!=)|\+\+|--", code), f"has a side effect: {text}"
        return self.value(text)

    @staticmethod
    def without_specifiers(text):
        found = SPECIFIERS.fullmatch(text)
        return (found["value"], text[found.end("value") :]) if found else (text, "")

    def shown(self, text, deep="natvis_out.deep", expand=False):
        """A call that gives a `natvis::Shown` for `value,specifiers`, or for its fault."""
        found = SPECIFIERS.fullmatch(text)
        parts = found.groupdict() if found else {"value": text}
        parts["na"] = expand or parts.get("na")
        fields = [
            f"natvis_format.style_or({literal(parts.get('style') or '')})",
            literal(parts.get("view") or ""),
            f"(long long){self.read(parts['length'])}" if parts.get("length") else "-1",
            *(str(bool(parts.get(flag))).lower() for flag in ("bare", "raw", "na", "nd")),
            deep,
        ]
        return f"NATVIS_TRY(natvis::show({self.read(parts['value'])}, {{{', '.join(fields)}}}))"

    def template(self, text):
        """A `std::string` for text in the syntax of a `DisplayString`."""
        terms = ["std::string()"]
        for piece in re.findall(r"\{\{|\}\}|\{[^{}]*\}|[^{}]+|.", text):
            assert piece not in "{}", f"a lone brace in {text}"
            if piece in ("{{", "}}") or not piece.startswith("{"):
                terms.append(literal(piece[0] if piece in ("{{", "}}") else piece))
            else:
                terms.append(self.shown(piece[1:-1], deep="false") + ".summary")
        return " + ".join(terms)
