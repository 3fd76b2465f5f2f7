"""Lazy values. Each kind is a subclass of `Value` that behaves like the matching Python type."""

import json
import math
import numbers
import operator
from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ._errors import ReadError
from ._layouts import warn
from ._native import Node

# How many items a repr shows.
PREVIEW = 8


class Value:
    """A value in a target. It is read as it is used, and keeps its dump open."""

    def __init__(self, node: Node, scalar: Any = None) -> None:
        self._node = node
        self._scalar = scalar

    @property
    def type(self) -> str:
        """The name of its dynamic type."""
        return self._node.type_name()

    @property
    def address(self) -> int | None:
        """Where it is. None for a bit field, or what is computed or in a register."""
        return self._node.address()

    def to_python(self) -> Any:
        """All of it, as `rookscope export` writes it: a damaged part is `{"$error": ...}`."""
        text, has_errors = self._node.export()
        warn(self._node.take_warnings())
        if has_errors:
            warn(['some parts could not be read; each is {"$error": ...}'])
        return json.loads(text)

    def show(self, *, limit: int | None = None, depth: int | None = None) -> str:
        """Its tree as `rookscope print` shows it, with `limit` items of each container."""
        return self._node.show(limit, depth)

    def __repr__(self) -> str:
        return f"({self.type}) {self._node.line()}"

    def __str__(self) -> str:
        return self._node.line()

    def __bool__(self) -> bool:
        # A null smart pointer and an empty optional have no fields, and export as null.
        return bool(self._node.fields(False)) or self._json() != b"null"

    def __eq__(self, other: object) -> bool:
        other = json.loads(other._json()) if isinstance(other, Value) else other
        return bool(json.loads(self._json()) == other)

    def __hash__(self) -> int:
        return hash(self._json())

    def _json(self) -> bytes:
        text, has_errors = self._node.export()
        if has_errors:
            cause = "a part of it cannot be read"
            raise ReadError(f"{self.type}: {cause}", self.address, cause)
        return text

    def __getattr__(self, name: str) -> Any:
        # Libraries probe for hooks with names like `_repr_html_`.
        is_hook = name in ("_node", "_scalar") or (name.startswith("_") and name.endswith("_"))
        if is_hook or (field := self._field(name)) is None:
            raise AttributeError(name if is_hook else f"{self.type} has no field {name!r}")
        return field

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            raise TypeError(f"{self.type} has no items")
        if (field := self._field(key)) is None:
            raise KeyError(key)
        return field

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(f"{self.type} has no items")

    def __dir__(self) -> list[str]:
        names = set(super().__dir__())
        for raw in (False, True):
            with suppress(ReadError):
                names.update(name for name, _ in self._node.fields(raw) if name.isidentifier())
        return sorted(names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if copy is False:
            raise ValueError("a target's memory is always copied")
        return numpy.asarray(self._array(numpy), dtype)

    def _array(self, numpy: Any) -> Any:
        def parse(form: Any) -> Any:
            if isinstance(form, dict):
                return numpy.dtype({**form, "formats": [parse(it) for it in form["formats"]]})
            return numpy.dtype((parse(form[0]), form[1]) if isinstance(form, list) else form)

        form, data = self._node.array()
        return numpy.frombuffer(data, parse(json.loads(form)))

    def _field(self, name: str) -> "Value | None":
        for raw in (False, True):
            for found, node in self._node.fields(raw):
                if found == name:
                    return wrap(node)
        return None

    def _entries(self) -> Iterator[tuple[Node | str | None, Node]]:
        # A linked container is walked from its start for each batch, so batches grow.
        start = 0
        while batch := self._node.items(start, min(max(start, 64), 1 << 18)):
            yield from batch
            start += len(batch)

    if TYPE_CHECKING:
        # Which of these a value has is known only once it is read.
        def __len__(self) -> int: ...
        def __int__(self) -> int: ...
        def __index__(self) -> int: ...
        def __float__(self) -> float: ...


class Damaged(Value):
    """A value that cannot be read. Any use but showing or exporting raises its `ReadError`."""

    def _fail(self, *_: Any) -> Any:
        raise type(self._scalar)(*self._scalar.args)


class Scalar(Value):
    def __bool__(self) -> bool:
        return bool(self._scalar)

    def __hash__(self) -> int:
        return hash(self._scalar)

    def __format__(self, form: str) -> str:
        return format(self._scalar, form) if form else str(self)

    def __getattr__(self, name: str) -> Any:
        is_method = not name.startswith("_") and hasattr(self._scalar, name)
        if is_method and not isinstance(self, Pointer):
            return getattr(self._scalar, name)
        return super().__getattr__(name)

    def _array(self, numpy: Any) -> Any:
        return self._scalar


class Number(Scalar):
    def __str__(self) -> str:
        return str(self._scalar)


class Integer(Number):
    pass


class Enum(Integer):
    """An enumerator, which equals both its name and its number."""

    def __init__(self, node: Node, scalar: tuple[str, int]) -> None:
        self._name, number = scalar
        super().__init__(node, number)

    def __eq__(self, other: object) -> bool:
        return plain(other) in (self._name, self._scalar)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._scalar)

    def __str__(self) -> str:
        return self._name


class Pointer(Integer):
    """Its number is the address that it holds, and its fields are those of `pointer[0]`."""

    def __init__(self, node: Node, scalar: tuple[int, Node | None]) -> None:
        address, self._target = scalar
        super().__init__(node, address)

    def __str__(self) -> str:
        return hex(self._scalar)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        if key != 0:
            raise IndexError('a pointer has only [0]. For more, ask for dump["p as [n]"]')
        if self._target is None:
            raise ValueError(f"this {self.type} points at no value: it is {self}")
        return wrap(self._target)

    def _field(self, name: str) -> Value | None:
        target = self._target and wrap(self._target)
        return None if target is None or isinstance(target, Pointer) else target._field(name)


class Text(Scalar):
    def __str__(self) -> str:
        return str(self._scalar)

    def __len__(self) -> int:
        return len(self._scalar)

    def __iter__(self) -> Iterator[str]:
        return iter(str(self))

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(key) if isinstance(key, str) else self._scalar[key]


class Container(Value):
    def __len__(self) -> int:
        return self._node.count()

    def __bool__(self) -> bool:
        return bool(self._node.items(0, 1))

    def __repr__(self) -> str:
        def line(node: Node | str) -> str:
            return node if isinstance(node, str) else node.line()

        head = super().__repr__()
        # Without a summary, the line lists the items already.
        if head.endswith(("}", "]")):
            return head
        first = self._node.items(0, PREVIEW + 1)
        parts = [line(it) if key is None else f"{line(key)}: {line(it)}" for key, it in first]
        parts[PREVIEW:] = ["..."] if len(parts) > PREVIEW else []
        try:
            self._node.items(len(first), 1)
        except ReadError as error:
            parts.append(f"<{error}>")
        return f"{head} {{{', '.join(parts)}}}"


class List(Container, Sequence[Any]):
    def __iter__(self) -> Iterator[Any]:
        return (wrap(node) for _, node in self._entries())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        if isinstance(key, slice):
            positions = range(len(self))[key]
            if positions.step == 1 and positions:
                batch = self._node.items(positions.start, len(positions))
                # A batch ends before a damaged item, and asking for that item raises the error.
                return [wrap(it) for _, it in batch] + [self[at] for at in positions[len(batch) :]]
            return [self[at] for at in positions]
        position = operator.index(key)
        position += len(self) if position < 0 else 0
        for _, node in self._node.items(position, 1) if 0 <= position < 1 << 63 else ():
            return wrap(node)
        raise IndexError(f"{self.type} has no item {key}")

    def __reversed__(self) -> Iterator[Any]:
        yield from list(self)[::-1]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | tuple | List):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)


class Map(Container, Mapping[Any, Any]):
    def __iter__(self) -> Iterator[Any]:
        return (key for key, _ in self._pairs())

    def __getitem__(self, key: Any) -> Any:
        form = key.to_python() if isinstance(key, Value) else key
        if isinstance(form, numbers.Integral) and not isinstance(form, bool):
            form = int(form)
        if (node := self._node.find(json.dumps(form))) is None:
            raise KeyError(key)
        return wrap(node)

    def items(self) -> ItemsView[Any, Any]:
        return Pairs(self)

    def values(self) -> ValuesView[Any]:
        return Values(self)

    def _pairs(self) -> Iterator[tuple[Any, Value]]:
        for key, node in self._entries():
            yield wrap(key) if isinstance(key, Node) else key, wrap(node)


class Pairs(ItemsView[Any, Any]):
    """Iterates over the container once. The default view would look up each key."""

    _mapping: Map

    def __iter__(self) -> Iterator[Any]:
        return self._mapping._pairs()


class Values(ValuesView[Any]):
    _mapping: Map

    def __iter__(self) -> Iterator[Any]:
        return (value for _, value in self._mapping._pairs())


class NoItem(KeyError, IndexError):
    pass


class Empty(Map):
    """An empty container. No item shows whether it has keys, so it is a sequence and a mapping."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return []
        raise NoItem(key)

    def __reversed__(self) -> Iterator[Any]:
        return iter(())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple | Mapping) and not other


KINDS = {"record": Value, "enum": Enum, "pointer": Pointer, "text": Text}


def wrap(node: Node) -> Value:
    try:
        kind, scalar = node.read()
        if kind == "items":
            first = node.items(0, 1)
            return (Empty if not first else List if first[0][0] is None else Map)(node)
    except ReadError as error:
        return Damaged(node, error.with_traceback(None))
    if kind == "number":
        return (Number if isinstance(scalar, float) else Integer)(node, scalar)
    return KINDS[kind](node, scalar)


def plain(value: Any) -> Any:
    if isinstance(value, Damaged):
        value._fail()
    return value._scalar if isinstance(value, Scalar) else value


def forward(kind: type, name: str, function: Callable[..., Any], reflect: bool = False) -> None:
    """Gives `kind` a special method that works on the scalars that its arguments hold."""
    setattr(kind, f"__{name}__", lambda *values: function(*map(plain, values)))
    setattr(Damaged, f"__{name}__", Damaged._fail)
    if reflect:
        forward(kind, f"r{name}", lambda right, left: function(left, right))


def add_operators() -> None:
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        forward(Scalar, name, getattr(operator, name))
    for name in ("add", "mul"):
        forward(Scalar, name, getattr(operator, name), reflect=True)
    for name in ("sub", "truediv", "floordiv", "mod", "pow"):
        forward(Number, name, getattr(operator, name), reflect=True)
    for name in ("and", "or", "xor", "lshift", "rshift"):
        forward(Integer, name, getattr(operator, f"__{name}__"), reflect=True)
    for function in (int, float, abs, round, operator.neg, operator.pos):
        forward(Number, function.__name__, function)
    for rounding in (math.floor, math.ceil, math.trunc):
        forward(Number, rounding.__name__, rounding)
    forward(Number, "divmod", divmod, reflect=True)
    forward(Integer, "index", int)
    forward(Integer, "invert", operator.invert)
    forward(Text, "contains", operator.contains)
    for name in ("__bool__", "__len__", "__iter__", "__getitem__", "__hash__", "_field", "_array"):
        setattr(Damaged, name, Damaged._fail)
    numbers.Real.register(Number)
    numbers.Integral.register(Integer)
    Sequence.register(Empty)


add_operators()
