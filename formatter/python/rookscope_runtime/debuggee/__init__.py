"""The bytes of the program that is being debugged. Nothing here knows about types or layouts.

`Target` is what an adapter implements to give access to memory and symbols. All reads go through
its `Memory`, a page cache, which raises `Unreadable` for what it cannot get.

Two things are read from the files themselves, because the debuggers do not tell them or get them
wrong. `ElfCore` knows which memory a core really holds. `DebugFacts` answers a few questions about
a module's DWARF, such as whether a namespace is inline, with the small reader in `dwarf`.
`DwarfIndex` parses whole units into trees, for the types that a debugger gets wrong.
"""
