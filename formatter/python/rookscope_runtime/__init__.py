"""The part of the generated scripts that GDB and LLDB share.

The generator joins these modules into one scope, so a top-level name must be unique among them
and the adapters, and is imported with `from .module import name`. Python 3.8, standard library.
"""
