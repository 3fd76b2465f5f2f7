"""An open target."""

import json
from functools import cached_property
from typing import Any, Literal, TypeAlias

from . import _native
from ._errors import ExpressionError
from ._layouts import Path, Paths, listed, warn
from ._values import Value, wrap

Rows: TypeAlias = list[dict[str, Any]]
By: TypeAlias = Literal["tag", "owner", "type", "size"]


class Dump:
    """A target, seen through layouts. `rookscope.open` makes one."""

    # Or Python would iterate by asking for dump[0].
    __iter__ = None

    def __init__(self, session: _native.Session, name: str) -> None:
        self._session = session
        self._name = name
        self._told = 0

    def __repr__(self) -> str:
        return f"<rookscope.Dump {self._name!r}>"

    def __getitem__(self, expression: str) -> Value:
        return self._evaluate(expression, None, None)

    def __contains__(self, expression: str) -> bool:
        try:
            self._session.evaluate(expression, None, None)
        except ExpressionError:
            return False
        return True

    def _ipython_key_completions_(self) -> list[str]:
        return list(json.loads(self._session.globals()))

    def evaluate(
        self, expression: str, *, thread: int | None = None, frame: int | None = None
    ) -> Value:
        """`dump[expression]`, with the locals of this thread (its number or ID) and frame."""
        return self._evaluate(expression, thread, frame)

    def heap(self, by: By = "tag", *, depth: int = 0) -> Rows:
        """Where the memory is: `name`, `blocks`, `bytes`. Owners go `depth` below the roots."""
        if depth and by != "owner":
            raise ValueError('depth goes with by="owner"')
        return list(self._parse(self._session.heap(by, depth)))

    def leaks(self, by: By = "tag") -> Rows:
        """The blocks that nothing reaches: `name`, `blocks`, `bytes`."""
        return list(self._parse(self._session.leaks(by)))

    def slack(self) -> Rows:
        """Unused capacity: `name`, `blocks` (the number of containers), `bytes`."""
        return list(self._parse(self._session.survey())["slack"])

    def verify(self) -> Rows:
        """Every reachable container and header that is corrupt: `path`, `message`."""
        return list(self._parse(self._session.survey())["problems"])

    @cached_property
    def threads(self) -> Rows:
        """The threads and their frames, as in `rookscope threads --json`."""
        return list(self._parse(self._session.threads()))

    @property
    def crash(self) -> dict[str, Any] | None:
        """The signal or exception, if there was one: `name`, `detail`, `address`."""
        crash: dict[str, Any] | None = json.loads(self._session.crash())
        return crash

    @property
    def warnings(self) -> list[str]:
        """What has been warned of so far, such as missing debug info or a truncated file."""
        return self._session.warnings()

    def _evaluate(self, expression: str, thread: int | None, frame: int | None) -> Value:
        try:
            return wrap(self._session.evaluate(expression, thread, frame))
        finally:
            self._tell(5)

    def _parse(self, report: str) -> Any:
        self._tell(5)
        return json.loads(report)

    def _tell(self, stacklevel: int) -> None:
        fresh = self.warnings[self._told :]
        self._told += len(fresh)
        warn(fresh, stacklevel)


def open(
    target: Path,
    layouts: Paths = (),
    *,
    exe: Path | None = None,
    symbols: Paths = (),
    sysroot: Path | None = None,
    raw: bool = False,
) -> Dump:
    """Opens a core, minidump, image or program. "pid:N" copies a process, which then runs on."""
    session = _native.Session(target, listed(layouts), exe, listed(symbols), sysroot, raw)
    dump = Dump(session, str(target))
    dump._tell(4)
    return dump
