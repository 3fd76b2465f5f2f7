"""The built-in functions that read memory."""

from __future__ import annotations

from functools import partial

from .emit import Term
from .faults import BindError, failed
from .limits import MAX_TEXT, PAUSES_PER_ITEM, STEPS_PER_PAUSE
from .memory import Memory
from .model import Format, Item
from .operators import Operators
from .program import Program


def string_length(memory: Memory, width: int, address: int, most: int | None = None) -> int:
    bound = MAX_TEXT + 1 if most is None else min(most, MAX_TEXT + 1)
    length = len(memory.until_zero(address, width, bound)) // width
    if length > MAX_TEXT:
        raise failed(f"a string is longer than {MAX_TEXT} characters")
    return length


def compare_strings(memory: Memory, width: int, left: int, right: int, most: int = -1) -> int:
    for index in range(MAX_TEXT):
        if index == most:
            return 0
        a, b = (memory.integer(memory.read(at + index * width, width)) for at in (left, right))
        if a != b or not a:
            return (a > b) - (a < b)
    raise failed(f"a string is longer than {MAX_TEXT} characters")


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


def trait_object(program: Program, address: int, vtable: int, format: Format) -> Item:
    """A Rust vtable holds the destructor, size and alignment, then the methods. The debug info
    of any of those functions gives the object's type."""
    slots = [vtable + index * program.pointer_size for index in range(4)]
    size = program.read_pointer(slots[1])
    for slot in (slots[0], slots[3]):
        receiver = program.first_parameter(program.read_pointer(slot))
        if receiver and receiver.kind in ("pointer", "reference") and receiver.target.size == size:
            return Item(receiver.target, address, None, format)
    raise failed(f"the debug info has no type for the vtable at {vtable:#x}")


def built_in_call(operators: Operators, name: str, arguments: list[Term]) -> Term:
    program, call = operators.program, operators.unit.call
    size_t, int_t = program.integer(program.pointer_size, False), program.basic("int")
    if name == "__log2":
        value = operators.promote(operators.integer(arguments[0]))
        value = operators.convert(value, program.integer(value.type.size, False))
        return operators.result(int_t, call(highest_bit, value.code), value)
    pointers = 2 if name.endswith("cmp") else 1
    terms = [operators.load(argument) for argument in arguments[:pointers]]
    if any(term.type.kind != "pointer" for term in terms):
        raise BindError(f"'{name}' needs a pointer or an array")
    codes = [term.code for term in terms]
    if name == "__findNonNull":
        count = operators.integer(arguments[1]).code
        return Term(int_t, call(partial(first_non_null, program), *codes, count))
    codes += [operators.convert(count, size_t).code for count in arguments[pointers:]]
    width = 1
    if name.startswith("wcs"):
        width = terms[0].type.target.size
        width = width if width in (2, 4) else program.basic("wchar_t").size
    function = partial(compare_strings if pointers == 2 else string_length, program.memory, width)
    return Term(int_t if pointers == 2 else size_t, operators.unit.once(call(function, *codes)))
