"""The LLDB adapter, which connects the runtime to LLDB's Python interface.

`LldbSession` registers a summary function and a `Provider` of children for every type that has a
layout. Both get the value's view from `LldbValues`. LLDB asks for children by number, which
`lldb_children` arranges.

`LldbProgram` gives the runtime memory and symbols, and `lldb_types` gives it types. `lldb_foreign`
shows values through other formatters. A type or value of LLDB's own is called native.

The other modules make up for what LLDB cannot find: `lldb_search` and `compiler_spellings` for
templates, `lost_arguments` for Rust's const generics, and `reachable_types` and `microsoft_rtti`
for programs built for Windows.
"""
