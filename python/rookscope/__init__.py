"""Read cores, minidumps and live processes through the layouts of your own containers."""

from . import _native
from ._dump import Dump, Rows, open, snapshot
from ._errors import (
    CorruptError,
    Error,
    ExpressionError,
    LayoutError,
    OpenError,
    ReadError,
    UnreadableError,
)
from ._layouts import generate, import_natvis, lint, schema
from ._values import Value

__version__ = _native.VERSION
__all__ = [
    "CorruptError",
    "Dump",
    "Error",
    "ExpressionError",
    "LayoutError",
    "OpenError",
    "ReadError",
    "Rows",
    "UnreadableError",
    "Value",
    "generate",
    "import_natvis",
    "lint",
    "open",
    "schema",
    "snapshot",
]

# This makes tracebacks and pickles say `rookscope.Error`, not `rookscope._errors.Error`.
for _name in __all__:
    globals()[_name].__module__ = __name__
