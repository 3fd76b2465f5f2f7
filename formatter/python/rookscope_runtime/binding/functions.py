"""The built-in functions that read memory."""

from __future__ import annotations

from functools import partial

from ..debuggee.memory import Memory
from ..faults import BindError, failed
from ..limits import MAX_TEXT, PAUSES_PER_ITEM, STEPS_PER_PAUSE
from ..typeinfo.model import Program, Type
from .code_builder import Term
from .operators import Operators


def string_length(memory: Memory, width: int, address: int, most: int | None = None) -> int:
    bound = MAX_TEXT + 1 if most is None else min(most, MAX_TEXT + 1)
    length = len(memory.until_zero(address, width, bound)) // width
    if length > MAX_TEXT:
        raise failed(f"a string is longer than {MAX_TEXT} characters")
    return length


def compare_strings(
    memory: Memory, width: int, ignores_case: bool, left: int, right: int, most: int = -1
) -> int:
    for index in range(MAX_TEXT):
        if index == most:
            return 0
        a, b = (memory.integer(memory.read(at + index * width, width)) for at in (left, right))
        if ignores_case:
            a, b = (unit | 0x20 if 0x41 <= unit <= 0x5A else unit for unit in (a, b))
        if a != b or not a:
            return (a > b) - (a < b)
    raise failed(f"a string is longer than {MAX_TEXT} characters")


def find_unit(memory: Memory, width: int, start: int, wanted: int, count: int | None = None) -> int:
    """`strchr` or, with a count, `memchr`."""
    for index in range(MAX_TEXT):
        if index == count:
            return 0
        unit = memory.integer(memory.read(start + index * width, width))
        if unit == wanted % (1 << 8 * width):
            return start + index * width
        if not unit and count is None:
            return 0
    raise failed(f"a string is longer than {MAX_TEXT} characters")


def find_text(memory: Memory, width: int, start: int, wanted: int) -> int:
    text, part = (
        memory.read(at, string_length(memory, width, at) * width) for at in (start, wanted)
    )
    offset = text.find(part)
    while offset > 0 and offset % width:
        offset = text.find(part, offset + 1)
    return 0 if offset < 0 else start + offset


def first_non_null(program: Program, array: int, count: int) -> int:
    budget = STEPS_PER_PAUSE * PAUSES_PER_ITEM
    read = program.reader(program.basic("void").pointer())
    for index in range(min(count, budget)):
        if read(array + index * program.pointer_size):
            return index
    if count > budget:
        raise failed(f"no item after {budget} steps")
    return -1


def highest_bit(value: int) -> int:
    return value.bit_length() - 1


def string_literal(program: Program, text: str, unit: Type) -> Term:
    """A literal, in the encoding that has code units of this type."""
    order = "-le" if program.memory.little_endian else "-be"
    data = (text + "\0").encode(f"utf-{8 * unit.size}{order if unit.size > 1 else ''}")
    return Term(unit.pointer(), str(program.memory.literal(data)), text=text)


def unit_type(program: Program, width: int) -> Type:
    return program.basic({1: "char", 2: "char16_t", 4: "char32_t"}[width])


def built_in_call(operators: Operators, name: str, arguments: list[Term]) -> Term:
    program, call = operators.program, operators.builder.call
    if name == "__log2":
        value = operators.promote(operators.integer(arguments[0]))
        value = operators.convert(value, program.integer(value.type.size, False))
        return operators.result(program.basic("int"), call(highest_bit, value.code), value)
    pointers = 2 if name.endswith(("cmp", "str")) else 1
    if any(term.type.kind != "pointer" for term in arguments[:pointers]):
        raise BindError(f"'{name}' needs a pointer or an array")
    if name == "__findNonNull":
        codes = arguments[0].code, operators.integer(arguments[1]).code
        return Term(program.basic("int"), call(partial(first_non_null, program), *codes))
    return string_call(operators, name, arguments[:pointers], arguments[pointers:])


def string_call(operators: Operators, name: str, strings: list[Term], numbers: list[Term]) -> Term:
    program, width = operators.program, 1
    if name.startswith("w"):
        # A wide function reads units of the size that its first string from the program has.
        widths = [
            2 if each.has_16_bit_units else each.type.target.size
            for each in strings
            if each.text is None
        ]
        width = next((each for each in widths if each in (2, 4)), program.basic("wchar_t").size)
    unit, size_t = unit_type(program, width), program.integer(program.pointer_size, False)
    strings = [it if it.text is None else string_literal(program, it.text, unit) for it in strings]
    codes = [each.code for each in strings + [operators.convert(it, size_t) for it in numbers]]
    type = strings[0].type if strings[0].type.target.size == width else unit.pointer()
    function = partial(find_unit if name.endswith("chr") else find_text, program.memory, width)
    if name.endswith("len"):
        type, function = size_t, partial(string_length, program.memory, width)
    elif name.endswith("cmp"):
        type = program.basic("int")
        function = partial(compare_strings, program.memory, width, name.endswith("icmp"))
    return Term(type, operators.builder.cached(operators.builder.call(function, *codes)))
