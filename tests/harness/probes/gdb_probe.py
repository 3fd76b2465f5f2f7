"""Runs inside GDB: expands values through whatever printers are registered, as GDB/MI does."""

import itertools
import json

import gdb

MAX_DEPTH = 12


def show_as_json(expressions, limit):
    trees = {}
    for expression in expressions:
        try:
            trees[expression] = probe_tree(probe_find(expression), limit, 0)
        except gdb.error as error:
            trees[expression] = [f"<gdb: {error}>", []]
    print("@@json@@" + json.dumps(trees))


def probe_find(expression):
    try:
        return gdb.parse_and_eval(expression)
    except gdb.error:
        # GDB knows a Rust static only by its full path.
        value = probe_rust_static(f"::{expression.lstrip('*')}")
        if value is None:
            raise
        return value.dereference() if expression.startswith("*") else value


def probe_rust_static(ending):
    """`info variables` gives no name for one that is not mangled, so search the stack's units."""
    frame = gdb.newest_frame()
    while frame:
        unit = frame.find_sal().symtab
        for symbol in unit.global_block() if unit and unit.filename.endswith(".rs") else ():
            if symbol.is_variable and symbol.name.endswith(ending):
                return symbol.value()
        frame = frame.older()
    return None


def probe_tree(value, limit, depth):
    try:
        summary, children = probe_parts(value)
        children = itertools.islice(children, limit if depth < MAX_DEPTH else 0)
        return [summary, [[name, probe_tree(child, limit, depth + 1)] for name, child in children]]
    except gdb.MemoryError as error:
        return [f"<gdb: {error}>", []]


def probe_parts(value):
    if not isinstance(value, gdb.Value):
        return str(value), []
    if printer := gdb.default_visualizer(value):
        return probe_printed(printer)
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return probe_parts(value.referenced_value())
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return "", probe_members(value)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        if kind.target().strip_typedefs().unqualified().name == "char":
            return json.dumps(value.string(errors="replace"), ensure_ascii=False), []
        return "", ((f"[{index}]", value[index]) for index in range(kind.range()[1] + 1))
    return value.format_string(max_elements=0, repeat_threshold=0, symbols=False), []


def probe_printed(printer):
    summary = printer.to_string() if hasattr(printer, "to_string") else None
    hint = printer.display_hint() if hasattr(printer, "display_hint") else None
    children = iter(printer.children()) if hasattr(printer, "children") else iter(())
    if isinstance(summary, gdb.Value):
        summary, inner = probe_parts(summary)
        return summary, itertools.chain(inner, children)
    if hint == "string":
        summary = json.dumps(summary, ensure_ascii=False)
    if hint == "map":
        pairs = zip(children, children)  # noqa: B905 (GDB's Python may predate `strict`)
        children = ((f"[{probe_parts(key)[0]}]", item) for (_, key), (_, item) in pairs)
    return summary or "", children


def probe_members(value):
    for member in value.type.strip_typedefs().fields():
        if member.artificial or not hasattr(member, "bitpos"):
            continue
        if member.is_base_class or not member.name:
            yield from probe_members(value[member])
        else:
            yield member.name, value[member]
