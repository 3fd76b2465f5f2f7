"""The GDB adapter, which connects the runtime to GDB's Python interface.

GDB calls `GdbSession` for each value that it prints. If the value's type has a layout, the session
returns one of the printers in `gdb_printers`, which passes a view's text and children to GDB.

`GdbProgram` gives the runtime memory and symbols, and `gdb_types` gives it types. `gdb_units` tells
apart the types of one name in different compilation units. `gdb_foreign` shows values through other
authors' printers. A type or value of GDB's own is called native.
"""
