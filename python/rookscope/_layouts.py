"""The functions that work on layout files, and need no target."""

import json
import warnings
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any, TypeAlias

from . import _native

Path: TypeAlias = str | PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]


def listed(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message.removeprefix("warning: "), stacklevel=stacklevel)


def schema(layouts: Paths = (), *, core: bool = False) -> dict[str, Any]:
    """The layouts' syntax tree, as `rookscope schema` prints it."""
    text, messages = _native.schema(listed(layouts), core)
    warn(messages)
    return dict(json.loads(text))


def generate(
    layouts: Paths = (),
    *,
    name: str | None = None,
    core: bool = False,
    std: bool = False,
    libraries: Sequence[str] = (),
) -> dict[str, str]:
    """The text of each file that `rookscope gen` would write, by the file's name."""
    files, messages = _native.generate(listed(layouts), name, core, std, libraries)
    warn(messages)
    return dict(files)


def lint(layouts: Paths, *, exe: Path | None = None, symbols: Paths = ()) -> dict[str, Any]:
    """The layouts' mistakes, as `rookscope lint --json` gives them. `exe` has the types."""
    text, messages = _native.lint(listed(layouts), exe, listed(symbols))
    warn(messages)
    return dict(json.loads(text))


def import_natvis(path: Path) -> str:
    """A Natvis file as the text of a layout. What cannot be translated gives a warning."""
    text, messages = _native.import_natvis(path)
    warn(messages)
    return text
