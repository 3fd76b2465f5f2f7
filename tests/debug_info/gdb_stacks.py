"""Runs inside GDB: prints every thread's frames, and their integers and pointers, as JSON."""

import json

import gdb

KINDS = {gdb.INLINE_FRAME: "inlined", gdb.TAILCALL_FRAME: "tail call", gdb.SIGTRAMP_FRAME: "signal"}


def numbers(frame):
    """By name. None for what is optimised out."""
    found = {}
    try:
        block = frame.block()
    except RuntimeError:
        return found
    while block:
        for symbol in block:
            is_label = symbol.addr_class == gdb.SYMBOL_LOC_LABEL
            if symbol.is_argument or (symbol.is_variable and not is_label):
                found.setdefault(symbol.name, number(symbol, frame))
        block = None if block.function else block.superblock
    return {name: value for name, value in found.items() if value != "other"}


def number(symbol, frame):
    kind = symbol.type.strip_typedefs()
    if kind.code not in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) or kind.sizeof == 1:
        return "other"
    try:
        return int(symbol.value(frame))
    except gdb.error:
        return None


def frames():
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        yield {
            "address": hex(frame.pc()),
            "kind": KINDS.get(frame.type(), "call"),
            "function": frame.name(),
            "file": place.symtab and place.symtab.filename,
            "line": place.line or None,
            "numbers": numbers(frame),
        }
        frame = frame.older()


gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = list(frames())
print("@@json@@" + json.dumps(stacks))
