"""Python source for one bound layout.

Only numbers and names made here enter the source. Types, strings and everything else from a
layout or a program are passed in as constants.
"""

from __future__ import annotations

import functools
import itertools
import re
from types import CodeType
from typing import Any, Callable, NamedTuple

from ..faults import BindError
from ..typeinfo.model import Program, Type
from ..typeinfo.typed_value import TypedValue

VARIABLE = re.compile(r"\bv\d+\b")
HOISTED = re.compile(r"\bh\d+\b")
# Python's parser gives up at about a hundred open brackets.
DEEPEST_CODE = 30
LONGEST_CODE = 2000
LONGEST_HOISTED = 300


class Term(NamedTuple):
    """A bound expression. `code` gives its value or, if `is_place`, its address."""

    type: Type
    code: str
    is_place: bool = False
    constant: Any = None
    # The text, if the term is a string literal.
    text: str | None = None
    # Whether it is a last member such as `char data[1]`, which runs on past the end of its class.
    is_flexible: bool = False
    # Whether it was cast from a pointer to 16-bit units, as `wchar_t` is only on Windows.
    has_16_bit_units: bool = False


class CodeBuilder:
    """Collects the constants of one layout's code, and compiles its functions.

    In the source, `this` is the object's address, `v1`... are a walk's variables, `h1`... hold what
    does not change during a call, and `k1`... are constants.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.namespace: dict[str, Any] = {"TypedValue": TypedValue}
        self._constants: dict[int, str] = {}
        self._hoisted: dict[str, str] = {}
        self._count = 0
        # Warnings that what was bound may not show all, or just what, its author meant.
        self.caveats: list[tuple[str, BindError]] = []

    def fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def constant(self, value: Any) -> str:
        if id(value) not in self._constants:
            name = self._constants[id(value)] = self.fresh("k")
            self.namespace[name] = value
        return self._constants[id(value)]

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        return f"{self.constant(function)}({', '.join(arguments)})"

    def cached(self, code: str) -> str:
        """Wraps code so that it is evaluated only at its first use, unless it uses a walk's
        variables.
        """
        if "(" not in code or uses_variable(code) or code in self._hoisted.values():
            return code
        if code not in self._hoisted:
            name = self.fresh("h")
            short = code if len(code) < LONGEST_HOISTED else self.call(self.evaluator(code), "this")
            self._hoisted[code] = f"({name} if {name} is not None else ({name} := {short}))"
        return self._hoisted[code]

    def shortened(self, code: str) -> str:
        """Moves long code into a function of its own."""
        is_shallow = code.count("(") < DEEPEST_CODE or depth_of(code) < DEEPEST_CODE
        if len(code) < LONGEST_CODE and is_shallow:
            return code
        variables = sorted(set(VARIABLE.findall(code)))
        function = self.function([f"return {code}"], variables)
        return self.cached(self.call(function, "this", *variables))

    def evaluator(self, code: str) -> Callable[[int], Any]:
        return self.function([f"return {code}"], [])

    def function(self, lines: list[str], parameters: list[str]) -> Callable[..., Any]:
        try:
            exec(function_code(tuple(lines), tuple(parameters)), self.namespace)
        except (SyntaxError, MemoryError) as error:
            raise BindError("its loops or expressions nest too deeply for Python") from error
        compiled: Callable[..., Any] = self.namespace.pop("compiled")
        return compiled


@functools.lru_cache(maxsize=1 << 10)
def function_code(lines: tuple[str, ...], parameters: tuple[str, ...]) -> CodeType:
    """The instances of a template often have the same source, and differ only in its constants."""
    hoisted = hoisted_in(lines)
    start = [f"{' = '.join(hoisted)} = None"] if hoisted else []
    head = f"def compiled({', '.join(['this', *parameters])}):"
    return compile("\n".join([head, *indented([*start, *lines])]), "<layout>", "exec")


@functools.lru_cache(maxsize=1 << 10)
def expression_code(code: str) -> CodeType:
    return compile(code, "<layout>", "eval")


@functools.lru_cache(maxsize=1 << 12)
def uses_variable(code: str) -> bool:
    return VARIABLE.search(code) is not None


def depth_of(code: str) -> int:
    changes = (1 if bracket == "(" else -1 for bracket in re.findall("[()]", code))
    return max(itertools.accumulate(changes), default=0)


@functools.lru_cache(maxsize=1 << 10)
def hoisted_in(lines: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(HOISTED.findall("\n".join(lines)))))


def indented(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines or ["pass"]]
