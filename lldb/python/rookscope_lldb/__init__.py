"""The LLDB adapter: types, memory and registration."""
