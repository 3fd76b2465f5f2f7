"""Compiles a walk into a generator, or into a function from an index to its item."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from ..escaping import printable
from ..faults import BindError, Fault, corrupt
from ..limits import STEPS_PER_PAUSE
from .code_builder import Term, hoisted_in, indented
from .expressions import Expressions
from .strides import item_stride


class Label(NamedTuple):
    """An item's exact name: text, and values to show in it."""

    pieces: list[Any]


class BoundWalk(NamedTuple):
    """A compiled walk.

    `start(this)` returns a generator of (key, item). Every few thousand steps it yields None, which
    is called a pause, so that its caller can give up. If `is_indexed`, `start` instead returns the
    two ends of the range and a function from an index to (key, item).
    """

    start: Callable[[int], Any]
    is_indexed: bool
    # Whether finding an item means reading something about it, such as a pointer to it.
    is_indirect: bool
    # The distance between items, if they are evenly spaced objects with no key and no format.
    stride: int | None = None


def node_cycle(node: int) -> Fault:
    return corrupt(f"cycle: the node at {node:#x} is reached again")


def state_cycle() -> Fault:
    return corrupt("cycle: the walk is back where it was")


def template_code(expressions: Expressions, pieces: list[Any]) -> list[str]:
    """Lines that leave a template's text, `TypedValue`s and `Fault`s in the list `pieces`."""
    lines = ["pieces = []"]
    for piece in pieces:
        if isinstance(piece, str):
            lines.append(f"pieces.append({expressions.builder.constant(printable(piece))})")
        else:
            lines += [
                *caught(expressions, "piece", expressions.item(piece)),
                "pieces.append(piece)",
            ]
    return lines


def caught(expressions: Expressions, name: str, code: str) -> list[str]:
    fault = expressions.builder.constant(Fault)
    return [f"try: {name} = {code}", f"except {fault} as fault: {name} = fault"]


class WalkCompiler:
    """Turns the steps of a walk into lines of Python.

    A step is a list: the name of its form, then its operands. The method `_FORM` compiles each
    form.
    """

    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.operators = expressions.operators
        self.builder = expressions.builder
        # The variables in scope, which are the walk's whole state.
        self.live: list[str] = []
        self.open_whiles = 0

    def compile(self, steps: list[list[Any]]) -> BoundWalk:
        first: list[Any] = steps[0] if len(steps) == 1 else [None]
        if first[0] == "range" and [step[0] for step in first[4]] == ["yield"]:
            return self._indexed(*first[1:])
        lines = ["steps = 0", "states = set()", *self._block(steps), "return", "yield"]
        return BoundWalk(self.builder.function(lines, []), False, False)

    def _indexed(self, name: str, start: Any, end: Any, body: list[list[Any]]) -> BoundWalk:
        ends = self._index(start), self._index(end)
        variable = self._declare(name, Term(self.operators.long_long, ""))
        reads = self.operators.varying_reads
        item = self.expressions.item(body[0][1])
        lines = caught(self.expressions, "item", item)
        is_indirect = self.operators.varying_reads > reads
        lines += [*self._key(*body[0][2:]), "return key, item"]
        hoisted = hoisted_in(tuple(lines))
        lines = [f"nonlocal {', '.join(hoisted)}", *lines] if hoisted else lines
        lines = [f"def at({variable}):", *indented(lines), f"return {ends[0]}, {ends[1]}, at"]
        function = self.builder.function(lines, [])
        stride = None if body[0][2:] else item_stride(item, self.builder.program.pointer_size)
        return BoundWalk(function, True, is_indirect, stride)

    def _index(self, expression: list[Any]) -> str:
        term = self.operators.integer(self.expressions.bind(expression))
        return self.operators.convert(term, self.operators.long_long).code

    def _declare(self, name: str, like: Term) -> str:
        variable = self.builder.fresh("v")
        self.expressions.declare(name, Term(like.type, variable, like.is_place))
        self.live.append(variable)
        return variable

    def _block(self, steps: list[list[Any]]) -> list[str]:
        outer = len(self.live)
        lines = [line for form, *operands in steps for line in getattr(self, f"_{form}")(*operands)]
        del self.live[outer:]
        return lines

    def _loop(self, head: str, lines: list[str]) -> list[str]:
        pause = ["steps += 1", f"if steps == {STEPS_PER_PAUSE}:", " steps = 0", " yield None"]
        return [head, *indented(pause + lines)]

    def _var(self, name: str, value: list[Any]) -> list[str]:
        term = self.expressions.bind(value)
        term = term if term.type.kind == "class" else self.operators.load(term)
        return [f"{self._declare(name, term)} = {term.code}"]

    def _assign(self, name: str, value: list[Any]) -> list[str]:
        variable = self.expressions.variables[name]
        return [f"{variable.code} = {self._as(variable, value)}"]

    def _as(self, variable: Term, value: list[Any]) -> str:
        if not variable.is_place:
            return self.operators.cast(self.expressions.value(value), variable.type).code
        term = self.expressions.bind(value)
        if not any(base.same(variable.type) for base, _ in term.type.ancestry()):
            raise BindError(f"cannot convert {term.type.name} to {variable.type.name}")
        pointer = Term(term.type.pointer(), term.code)
        return self.operators.cast(pointer, variable.type.pointer()).code

    def _if(self, test: list[Any], then: list[Any], otherwise: list[Any]) -> list[str]:
        lines = [f"if {self.expressions.test(test)}:", *indented(self._block(then))]
        return [*lines, "else:", *indented(self._block(otherwise))] if otherwise else lines

    def _while(self, test: list[Any], body: list[Any]) -> list[str]:
        self.open_whiles += 1
        lines = self._loop(f"while {self.expressions.test(test)}:", self._block(body))
        self.open_whiles -= 1
        return lines

    def _break(self) -> list[str]:
        return ["break"]

    def _range(self, name: str, start: list[Any], end: list[Any], body: list[Any]) -> list[str]:
        ends = self._index(start), self._index(end)
        variable = self._declare(name, Term(self.operators.long_long, ""))
        lines = self._loop(f"for {variable} in range({ends[0]}, {ends[1]}):", self._block(body))
        self.live.pop()
        return lines

    def _nodes(self, name: str, first: Any, end: Any) -> tuple[Term, list[str], str, list[str]]:
        """What the walks of a list and of a tree share.

        Returns the node variable, the lines that initialise it, the test that it is at a node, and
        the lines that record the node and raise if it was reached before.
        """
        term = self.expressions.value(first)
        if term.type.kind != "pointer" and not term.type.is_integer:
            raise BindError(f"a node is a pointer or an index, not {term.type.name}")
        seen, last = self.builder.fresh("seen"), self.builder.fresh("last")
        start = [f"{last} = {self._as(term, end) if end else 0}", f"{seen} = set()"]
        node = self._declare(name, term)
        here, there = (self.operators.untagged(Term(term.type, it)).code for it in (node, last))
        test = (
            f"{node} and {here} != {there}" if term.type.kind == "pointer" else f"{node} != {last}"
        )
        note = [f"if {node} in {seen}: raise {self.builder.call(node_cycle, node)}"]
        start.append(f"{node} = {term.code}")
        return self.expressions.variables[name], start, test, [*note, f"{seen}.add({node})"]

    def _list(self, name: str, head: Any, next: Any, end: Any, body: list[Any]) -> list[str]:
        node, start, test, note = self._nodes(name, head, end)
        lines = [*note, *self._block(body), f"{node.code} = {self._as(node, next)}"]
        self.live.pop()
        return start + self._loop(f"while {test}:", lines)

    def _tree(
        self, name: str, root: Any, left: Any, right: Any, nil: Any, body: list[Any]
    ) -> list[str]:
        node, start, test, note = self._nodes(name, root, nil)
        above = self.builder.fresh("above")
        down = [*note, f"{above}.append({node.code})", f"{node.code} = {self._as(node, left)}"]
        lines = [f"if {test}:", *indented([*down, "continue"])]
        lines += [f"if not {above}: break", f"{node.code} = {above}.pop()", *self._block(body)]
        lines.append(f"{node.code} = {self._as(node, right)}")
        self.live.pop()
        return [*start, f"{above} = []", *self._loop("while True:", lines)]

    def _key(self, key: Any = None) -> list[str]:
        if key is None:
            return ["key = None"]
        if isinstance(key, dict):
            return caught(self.expressions, "key", self.expressions.item(key))
        return [
            *template_code(self.expressions, key),
            f"key = {self.builder.call(Label, 'pieces')}",
        ]

    def _yield(self, value: dict[str, Any], key: Any = None) -> list[str]:
        lines = []
        # Only a `while` can bring the variables back to what they were.
        if self.open_whiles:
            lines.append(f"state = ({self.builder.fresh('')}, {', '.join(self.live)})")
            lines += [
                f"if state in states: raise {self.builder.call(state_cycle)}",
                "states.add(state)",
            ]
        lines += caught(self.expressions, "item", self.expressions.item(value))
        return [*lines, *self._key(key), "yield key, item"]
