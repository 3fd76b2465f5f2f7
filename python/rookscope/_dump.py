"""An open target, with a method for each of the command's questions."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

from . import _native
from ._errors import ExpressionError
from ._layouts import Path, Paths, listed, warn
from ._values import Pointer, Value, wrap

Row: TypeAlias = dict[str, Any]
By: TypeAlias = Literal["tag", "owner", "type", "size", "site"]
T = TypeVar("T")


class Rows(list[Row]):
    """The rows of an answer about the heap, and how far they can be trusted."""

    total: dict[str, int] | None
    """The `blocks` and `bytes` of the whole, where the command's JSON has a total."""
    complete: bool
    """False if some blocks are unknown, or the dump lacks some memory."""
    reason: str | None
    """Why it is not complete."""
    caveats: list[str]
    """Why a leak may not be one, or what `verify`, `slack` or `find` did not look at."""
    explained_by: Row | None
    """For `diff`, the deepest owner that holds over half of the growth."""


def rows_of(text: str, caveats: Iterable[str] = (), key: str = "rows") -> Rows:
    answer = json.loads(text)
    rows = Rows(answer[key])
    rows.total, rows.caveats = answer.get("total"), list(caveats)
    rows.complete, rows.reason = answer["complete"], answer.get("reason")
    rows.explained_by = answer.get("explained_by")
    return rows


def check_depth(by: By, depth: int | None) -> None:
    if depth and by not in ("owner", "site"):
        raise ValueError('depth goes with by="owner" or by="site"')


class Dump:
    """A target, seen through layouts. `rookscope.open` makes one."""

    # Without this, Python would iterate over a dump by asking for dump[0], dump[1] and so on.
    __iter__ = None

    def __init__(self, session: _native.Session, name: str) -> None:
        self._session = session
        self._name = name

    def __repr__(self) -> str:
        return f"<rookscope.Dump {self._name!r}>"

    def __getitem__(self, expression: str) -> Value:
        return wrap(self._ask(self._session.evaluate, expression, None, None))

    def __contains__(self, expression: str) -> bool:
        try:
            self._session.evaluate(expression, None, None)
        except ExpressionError:
            return False
        return True

    def _ipython_key_completions_(self) -> list[str]:
        return self._session.globals()

    def evaluate(
        self, expression: str, *, thread: int | None = None, frame: int | None = None
    ) -> Value:
        """`dump[expression]`, with the locals of this thread (its number or ID) and frame."""
        return wrap(self._ask(self._session.evaluate, expression, thread, frame))

    def explain(self) -> Row:
        """Why the program died or hangs, as in `rookscope explain --json`."""
        return dict(json.loads(self._ask(self._session.explain)))

    def heap(self, by: By = "tag", *, depth: int = 0) -> Rows:
        """Where the memory is: `name`, `blocks`, `bytes`. Owners go `depth` below the roots."""
        check_depth(by, depth)
        return rows_of(self._ask(self._session.heap, by, depth))

    def diff(self, earlier: "Dump", by: By = "tag", *, depth: int = 0) -> Rows:
        """What grew since an earlier dump, in the rows of `heap`. What shrank is negative."""
        check_depth(by, depth)
        try:
            return rows_of(self._ask(self._session.diff, earlier._session, by, depth))
        finally:
            warn(earlier._session.take_warnings())

    def all_memory(self) -> Rows:
        """All the target's memory by kind, such as heap, stacks and mapped files."""
        return rows_of(self._ask(self._session.all_memory))

    def allocators(self) -> list[Row]:
        """The allocators that were found: `name`, `blocks`, `bytes`, `free_bytes`, `complete`."""
        return list(json.loads(self._ask(self._session.allocators)))

    def folded(self, by: By = "owner", *, depth: int | None = None) -> list[str]:
        """The lines of a flame graph, as `rookscope heap --folded` prints them."""
        check_depth(by, depth)
        return self._ask(self._session.folded, by, depth)

    def over_budget(self, budgets: Mapping[str, int | str]) -> Rows:
        """The tags that hold more than their bytes, or than a size such as "64MiB".

        It raises `Error` in place of an empty list if not every block could be counted.
        """
        written = [f"{tag}={size}" for tag, size in budgets.items()]
        return rows_of(self._ask(self._session.over_budget, written), key="overruns")

    def leaks(self, by: By = "tag") -> Rows:
        """The blocks that nothing reaches: `name`, `blocks`, `bytes`.

        It raises `Error` if that cannot be known, so an empty list means that nothing has leaked.
        """
        rows = rows_of(*self._ask(self._session.leaks, by))
        warn(rows.caveats)
        return rows

    def leak_samples(self) -> list[Row]:
        """The leaks by tag, type and size, each group with the `address` and `sample` of one."""
        text, caveats = self._ask(self._session.leak_samples)
        warn(caveats)
        return list(json.loads(text))

    def leak_cycles(self) -> list[Row]:
        """The leaked cycles: their `types`, the `members` that close them, and an `example`."""
        text, caveats = self._ask(self._session.leak_cycles)
        warn(caveats)
        return list(json.loads(text))

    def find(
        self, type: str | None = None, *, where: str | None = None, text: str | None = None
    ) -> Rows:
        """The objects of a type for which `where` holds, or the strings that hold `text`.

        Each row has a `type`, an `address`, what it retains, and a `name` for `dump[name]`.
        """
        if type is not None and text is None:
            return rows_of(*self._ask(self._session.find_objects, type, where))
        if text is not None and type is None and where is None:
            return rows_of(self._ask(self._session.find_text, text))
        raise ValueError("give a type, with or without where, or else text")

    def slack(self) -> Rows:
        """Unused capacity: `name`, `blocks` (the number of containers), `bytes`."""
        return rows_of(*self._ask(self._session.slack))

    def verify(self) -> Rows:
        """Every reachable container and header that is corrupt: `path`, `message`."""
        return rows_of(*self._ask(self._session.verify), key="problems")

    def why(
        self, what: str | int | Value, *, thread: int | None = None, frame: int | None = None
    ) -> Row:
        """For an expression, an address or a value: its block, and what leads to that."""
        if isinstance(what, Value):
            address = int(what) if isinstance(what, Pointer) else what.address
            if address is None:
                raise ValueError(f"this {what.type} is not in memory")
            what = address
        expression = what if isinstance(what, str) else hex(what)
        return dict(json.loads(self._ask(self._session.why, expression, thread, frame)))

    def draft(self, expression: str, *, thread: int | None = None, frame: int | None = None) -> Row:
        """A layout for a value's type: `confidence`, and `layout` and `doubts` or a `reason`."""
        return dict(json.loads(self._ask(self._session.draft, expression, thread, frame)))

    def report(self, path: Path, *, values: bool = True, thread: int | None = None) -> None:
        """Writes the HTML report. With `values=False`, it holds none of the program's data."""
        self._ask(self._session.report, path, values, thread)

    def stacks(
        self,
        *,
        thread: int | None = None,
        frame: int | None = None,
        locals: bool = False,
        group: bool = False,
    ) -> list[Row]:
        """`threads`, or just one thread or frame, and on request with each frame's `locals`.

        With `group`, threads with equal stacks come once, and the key `group` has their numbers.
        """
        return list(json.loads(self._ask(self._session.stacks, thread, frame, locals, group)))

    def deadlocks(self) -> list[Row]:
        """The threads that can never go on: `kind`, `threads`, `confidence`, `text`."""
        return list(json.loads(self._ask(self._session.deadlocks)))

    def tasks(self, *, locals: bool = False, group: bool = False) -> list[Row]:
        """Parked fibers, suspended coroutines and futures, as in `threads --tasks --json`.

        The program's own frames have their `locals`, and on request those of libraries too.
        """
        return list(json.loads(self._ask(self._session.tasks, locals, group)))

    @cached_property
    def threads(self) -> list[Row]:
        """The threads and their frames, as in `rookscope threads --json`."""
        return self.stacks()

    @property
    def facts(self) -> Row:
        """What the target is: `kind`, `arch`, `pid`, `program`, `libraries`, `command`."""
        return dict(json.loads(self._session.facts()))

    @property
    def crash(self) -> Row | None:
        """The signal or exception, if there was one: `name`, `detail`, `address`."""
        crash: Row | None = json.loads(self._session.crash())
        return crash

    @property
    def warnings(self) -> list[str]:
        """What has been warned of so far, such as missing debug info or a truncated file."""
        return self._session.warnings()

    def _ask(self, question: Callable[..., T], *arguments: object) -> T:
        """Calls a native method, and passes on the warnings that arose, even if it fails."""
        try:
            return question(*arguments)
        finally:
            warn(self._session.take_warnings(), stacklevel=4)


def open(
    target: Path,
    layouts: Paths = (),
    *,
    exe: Path | None = None,
    symbols: Paths = (),
    sysroot: Path | None = None,
    raw: bool = False,
    keep_stopped: bool = False,
    source: Paths = (),
    download: bool = False,
) -> Dump:
    """Opens a core, minidump, image or program. "pid:N" copies a process, which then runs on."""
    session = _native.Session(
        target,
        listed(layouts),
        exe,
        listed(symbols),
        sysroot,
        (raw, keep_stopped),
        listed(source),
        download,
    )
    warn(session.take_warnings())
    return Dump(session, str(target))


def snapshot(process: int | str, core: Path, *, keep_stopped: bool = False) -> None:
    """Writes a core of a live process, given by its ID or as "pid:N". The process runs on."""
    target = process if isinstance(process, str) else f"pid:{process}"
    warn(_native.snapshot(target, core, keep_stopped))
