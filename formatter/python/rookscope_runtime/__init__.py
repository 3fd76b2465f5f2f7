"""The part of the generated scripts that GDB and LLDB share.

A script holds its layouts as JSON, this runtime, and one debugger's adapter. When the debugger asks
about a value, the adapter turns its type into a `Type`, `binding` compiles the matching layout for
that type, and `display` runs the result to give a one-line form and children.

Each of these imports only from those above it:

    limits, lazy, escaping            Constants and helpers, which everything uses
    faults, names                     Failures and type names
    debuggee/                         The program's bytes: memory, cores and DWARF
    typeinfo/                         Types, and finding them by name or pattern
    binding/                          Compiles a layout for one type into Python functions
    display/                          Views: what is shown for a value
    scripts                           Loading and reloading scripts

The generator joins the modules into one scope, in the order that `formatter/src/lib.rs` gives. So a
top-level name must be unique among them and each adapter, and is imported with `from .module import
name`. The code must run on Python 3.8 with the standard library only.
"""
