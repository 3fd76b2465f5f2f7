"""Runs inside GDB: C++ has no way to list a class's members."""

import json
import re

import gdb


def own_members(class_type):
    for member in class_type.fields():
        if member.is_base_class or member.artificial or not hasattr(member, "bitpos"):
            continue
        if member.name:
            yield member.name
        elif member.type.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            yield from own_members(member.type)


def list_classes(folder):
    classes = {}
    unit = gdb.lookup_global_symbol("main").symtab
    for symbol in (*unit.global_block(), *unit.static_block()):
        if symbol.addr_class != gdb.SYMBOL_LOC_TYPEDEF or symbol.symtab is None:
            continue
        found = symbol.type
        is_class = found.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
        is_named = found.name and not re.search(r"\b__|\(lambda|\{", found.name)
        if is_class and is_named and symbol.symtab.fullname().startswith(folder):
            classes[found.name] = {
                "bases": [base.type.name for base in found.fields() if base.is_base_class],
                "members": list(own_members(found)),
            }
    print("@@json@@" + json.dumps(classes, sort_keys=True))
