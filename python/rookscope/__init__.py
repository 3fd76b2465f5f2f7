"""Read cores, minidumps and live processes through the layouts of your own containers."""

from . import _native
from ._dump import Dump, open
from ._errors import (
    CorruptError,
    Error,
    ExpressionError,
    LayoutError,
    OpenError,
    ReadError,
    UnreadableError,
)
from ._layouts import generate, schema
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
    "UnreadableError",
    "Value",
    "generate",
    "open",
    "schema",
]

# Tracebacks and pickles name them as users do.
for _name in __all__:
    globals()[_name].__module__ = __name__
