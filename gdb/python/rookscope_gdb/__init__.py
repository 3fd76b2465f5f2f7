"""The GDB adapter: types, memory and registration."""
