"""Finds how the compiler spelled a template's name.

LLDB makes up its own name for an instance of a template, but the debug info has the compiler's:
GCC writes `Node<Pair<int const, long int> >` for LLDB's `Node<Pair<const int, long> >`. The
compiler's spellings are among the strings of the debug info.
"""

from __future__ import annotations

import itertools
import re
from typing import Any, Callable

from rookscope_runtime.names import (
    INTEGER_WORDS,
    Name,
    abbreviates,
    parse_name,
    split_outside_brackets,
    without_functions,
)

MOST_SPELLINGS = 32
PARSED_INSTANCES = 2000
CAST = re.compile(r"\((?:\(anonymous namespace\)|[^()])*\)-?\d")
IDENTIFIER = re.compile(r"(?<![\w'\\])[A-Za-z_]\w*")
VARYING_WORDS = {*INTEGER_WORDS, "const", "true", "false", "anonymous", "namespace", "L", "u", "U"}
# rustc's names for what LLDB calls by the names of C.
RUST_NUMBER = re.compile(r"[iuf](\d+|size)|float|double|char32_t")


class CompilerSpellings:
    def __init__(self, strings: Callable[[], list[bytes]], key: Callable[[Name], Any]) -> None:
        """Two names are the same if `key` gives the same for both."""
        self._strings, self._key = strings, key
        self._instances: dict[str, dict[str, frozenset[str]]] = {}
        self._spellings: dict[Name, list[str]] = {}

    def instances(self, word: str) -> dict[str, frozenset[str]]:
        """The instances of the template `word`, each with the identifiers in it."""
        if word not in self._instances:
            # The name need not start a string: a linker may merge it with the end of a longer one.
            form = re.compile(re.escape(word.encode()) + rb"<[^\0]{1,20000}>(?=\0)")
            texts = {
                match[0].decode(errors="replace")
                for strings in self._strings()
                for match in form.finditer(strings)
            }
            self._instances[word] = {text: identifiers(text) for text in sorted(texts)}
        return self._instances[word]

    def of_path(self, name: str) -> list[str]:
        """Candidates for a qualified name. What LLDB finds for them has yet to be checked."""
        parts = [self.of_part(part) for part in split_outside_brackets(name, "::")]
        return [
            "::".join(each) for each in itertools.islice(itertools.product(*parts), MOST_SPELLINGS)
        ]

    def of_part(self, text: str) -> list[str]:
        name = parse_name(text)
        if name[0] != "name" or name[3] is None:
            return [text]
        if name not in self._spellings:
            self._spellings[name] = self._search(name, identifiers(text))
        return self._spellings[name]

    def _search(self, name: Name, words: frozenset[str]) -> list[str]:
        """Comparing the identifiers first spares the parsing of most instances."""
        instances, wanted = self.instances(name[2]), self._key(name)

        def key_of(text: str) -> Any:
            return self._key(parse_name(without_functions(text)))

        same = [text for text, own in instances.items() if own == words and key_of(text) == wanted]
        if same:
            return same
        # LLDB leaves out default arguments.
        longer = sorted((text for text, own in instances.items() if own >= words), key=len)
        found = [text for text in longer[:PARSED_INSTANCES] if abbreviates(wanted, key_of(text))]
        # GCC writes an enumerator as `(Colour)1`, and LLDB writes its name.
        with_casts = (text for text in instances if CAST.search(text))
        return found or [text for text in with_casts if identifiers(CAST.sub("", text)) <= words]


def identifiers(text: str) -> frozenset[str]:
    words = set(IDENTIFIER.findall(without_functions(text))) - VARYING_WORDS
    return frozenset(word for word in words if not RUST_NUMBER.fullmatch(word))
