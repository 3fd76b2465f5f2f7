"""Compiles a walk into a generator, or into a function from an index to its item."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from .emit import Term, hoisted_in, indented
from .expressions import Expressions
from .faults import BindError, Fault, corrupt
from .limits import STEPS_PER_PAUSE
from .strides import item_stride
from .text import printable


class Label(NamedTuple):
    """An item's exact name: text, and values to show in it."""

    pieces: list[Any]


class BoundWalk(NamedTuple):
    """`start(this)` gives a generator of (key, item), with None for each pause. If `is_indexed`,
    it gives the range's ends and a function from an index to (key, item)."""

    start: Callable[[int], Any]
    is_indexed: bool
    # Whether finding an item means reading something about it, such as a pointer to it.
    is_indirect: bool
    # The distance between items, if they are evenly spaced objects with no key and no format.
    stride: int | None = None


def met_again(node: int) -> Fault:
    return corrupt(f"cycle: the node at {node:#x} is reached again")


def repeats() -> Fault:
    return corrupt("cycle: the walk is back where it was")


def template_code(expressions: Expressions, pieces: list[Any]) -> list[str]:
    """Lines that leave a template's text, `Item`s and `Fault`s in the list `pieces`."""
    lines = ["pieces = []"]
    for piece in pieces:
        if isinstance(piece, str):
            lines.append(f"pieces.append({expressions.unit.constant(printable(piece))})")
        else:
            lines += [
                *caught(expressions, "piece", expressions.item(piece)),
                "pieces.append(piece)",
            ]
    return lines


def caught(expressions: Expressions, name: str, code: str) -> list[str]:
    fault = expressions.unit.constant(Fault)
    return [f"try: {name} = {code}", f"except {fault} as fault: {name} = fault"]


class WalkCompiler:
    """A step is a list: its form, then its operands. `_form` gives its lines."""

    def __init__(self, expressions: Expressions) -> None:
        self.expressions = expressions
        self.operators = expressions.operators
        self.unit = expressions.unit
        # The variables in scope, which are the walk's whole state.
        self.live: list[str] = []
        self.open_whiles = 0

    def compile(self, steps: list[list[Any]]) -> BoundWalk:
        first: list[Any] = steps[0] if len(steps) == 1 else [None]
        if first[0] == "range" and [step[0] for step in first[4]] == ["yield"]:
            return self._indexed(*first[1:])
        lines = ["steps = 0", "states = set()", *self._block(steps), "return", "yield"]
        return BoundWalk(self.unit.function(lines, []), False, False)

    def _indexed(self, name: str, start: Any, end: Any, body: list[list[Any]]) -> BoundWalk:
        ends = self._index(start), self._index(end)
        variable = self._declare(name, Term(self.operators.long_long, ""))
        reads = self.operators.varying_reads
        item = self.expressions.item(body[0][1])
        lines = caught(self.expressions, "item", item)
        is_indirect = self.operators.varying_reads > reads
        lines += [*self._key(*body[0][2:]), "return key, item"]
        hoisted = hoisted_in(lines)
        lines = [f"nonlocal {', '.join(hoisted)}", *lines] if hoisted else lines
        lines = [f"def at({variable}):", *indented(lines), f"return {ends[0]}, {ends[1]}, at"]
        function = self.unit.function(lines, [])
        stride = None if body[0][2:] else item_stride(item, self.unit.program.pointer_size)
        return BoundWalk(function, True, is_indirect, stride)

    def _index(self, expression: list[Any]) -> str:
        term = self.operators.integer(self.expressions.bind(expression))
        return self.operators.convert(term, self.operators.long_long).code

    def _declare(self, name: str, like: Term) -> str:
        variable = self.unit.fresh("v")
        self.expressions.variables[name] = Term(like.type, variable, like.is_place)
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
        """A list's or tree's variable, the lines that start it, the test that it is a node, and
        the lines that note that node."""
        term = self.expressions.value(first)
        if term.type.kind != "pointer" and not term.type.is_integer:
            raise BindError(f"a node is a pointer or an index, not {term.type.name}")
        seen, last = self.unit.fresh("seen"), self.unit.fresh("last")
        start = [f"{last} = {self._as(term, end) if end else 0}", f"{seen} = set()"]
        node = self._declare(name, term)
        test = (
            f"{node} and {node} != {last}" if term.type.kind == "pointer" else f"{node} != {last}"
        )
        note = [f"if {node} in {seen}: raise {self.unit.call(met_again, node)}"]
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
        above = self.unit.fresh("above")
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
        return [*template_code(self.expressions, key), f"key = {self.unit.call(Label, 'pieces')}"]

    def _yield(self, value: dict[str, Any], key: Any = None) -> list[str]:
        lines = []
        # Only a `while` can bring the variables back to what they were.
        if self.open_whiles:
            lines.append(f"state = ({self.unit.fresh('')}, {', '.join(self.live)})")
            lines += [f"if state in states: raise {self.unit.call(repeats)}", "states.add(state)"]
        lines += caught(self.expressions, "item", self.expressions.item(value))
        return [*lines, *self._key(key), "yield key, item"]
