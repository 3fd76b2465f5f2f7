"""The qualified names of the types in a module's DWARF."""

from __future__ import annotations

from ..debuggee.dwarf import DW_AT_BYTE_SIZE, DW_AT_CONST_VALUE, DW_AT_TYPE, DW_TAG_NAMESPACE
from ..debuggee.dwarf_index import DW_AT_SIGNATURE, DwarfIndex
from ..debuggee.dwarf_tree import (
    DW_TAG_ARGUMENT_PACK,
    DW_TAG_ARRAY,
    DW_TAG_BASE_TYPE,
    DW_TAG_CONST,
    DW_TAG_FUNCTION,
    DW_TAG_PARAMETER,
    DW_TAG_SUBRANGE,
    DW_TAG_TYPE_ARGUMENT,
    DW_TAG_TYPEDEF,
    DW_TAG_VALUE_ARGUMENT,
    Die,
    is_named_scope,
)

DW_AT_CONTAINING_TYPE, DW_AT_UPPER_BOUND, DW_AT_COUNT = 0x1D, 0x2F, 0x37
DW_AT_ENCODING, DW_AT_TEMPLATE_NAME = 0x3E, 0x2110
DW_TAG_POINTER, DW_TAG_FUNCTION_TYPE, DW_TAG_MEMBER_POINTER = 0x0F, 0x15, 0x1F
DECLARATORS = {DW_TAG_CONST: "const", DW_TAG_POINTER: "*", 0x10: "&", 0x42: "&&"}
# Typedefs, `const`, `volatile`, `restrict` and `_Atomic`.
TRANSPARENT_TAGS = (DW_TAG_TYPEDEF, DW_TAG_CONST, 0x35, 0x37, 0x47)
DW_ATE_BOOLEAN, DW_ATE_FLOAT, SIGNED_ENCODINGS = 0x02, 0x04, (0x05, 0x06)
# The forms of a constant, as opposed to those of an expression or a reference.
CONSTANT_FORMS = (0x05, 0x06, 0x07, 0x0B, 0x0D, 0x0F, 0x21)
LONGEST_ALIASING = 256


class DwarfNames:
    """Every method may raise one of `FILE_ERRORS`, or `RecursionError` if entries form a cycle."""

    def __init__(self, index: DwarfIndex) -> None:
        self.index = index
        self._names: dict[Die, str] = {}

    def stripped(self, die: Die | None) -> tuple[Die | None, Die | None]:
        """The type behind typedefs, qualifiers and signatures, and the last typedef on the way."""
        alias = None
        for _ in range(LONGEST_ALIASING):
            if die and DW_AT_SIGNATURE in die.attributes:
                die = self.index.target(die, DW_AT_SIGNATURE)
            if die is None or die.tag not in TRANSPARENT_TAGS:
                return die, alias
            alias = die if die.tag == DW_TAG_TYPEDEF else alias
            die = self.index.target(die, DW_AT_TYPE)
        raise ValueError("a typedef stands for itself")

    def qualified(self, die: Die) -> str:
        """The name of a scope or a typedef. A function is a scope too, as in `make()::Item`."""
        if die not in self._names:
            defined = self.index.target(die, DW_AT_SIGNATURE) if not die.own_name else None
            self._names[die] = self.qualified(defined) if defined else self._qualified(die)
        return self._names[die]

    def _qualified(self, die: Die) -> str:
        name, scope = self.index.name(die), self.index.chain(die)[-1].parent
        while scope and not is_named_scope(scope):
            scope = scope.parent
        if die.tag == DW_TAG_FUNCTION:
            name = f"{name if name.isidentifier() else 'function'}()"
        elif not name:
            name = "(anonymous namespace)" if die.tag == DW_TAG_NAMESPACE else "(unnamed)"
        elif "<" not in name and not die.tree.is_rust and die.tag != DW_TAG_TYPEDEF:
            arguments = die.template_arguments()
            if arguments or die.tagged(DW_TAG_ARGUMENT_PACK):
                name += f"<{', '.join(map(self._argument, arguments))}>"
        return f"{self.qualified(scope)}::{name}" if scope else name

    def _argument(self, argument: Die) -> str:
        type = self.index.target(argument, DW_AT_TYPE)
        if argument.tag == DW_TAG_TYPE_ARGUMENT:
            return self.written(type)
        if argument.tag != DW_TAG_VALUE_ARGUMENT:
            name = argument.tree.unit.text(argument.attributes.get(DW_AT_TEMPLATE_NAME))
            return name.decode(errors="replace")
        value, type = self.integer(argument), self.stripped(type)[0]
        if type and type.get(DW_AT_ENCODING) == DW_ATE_BOOLEAN:
            return "true" if value else "false"
        return str(value)

    def integer(self, die: Die) -> int | None:
        """The value of a constant or of a template's argument, with the sign of its type."""
        form, value = die.attributes.get(DW_AT_CONST_VALUE, (0, 0))
        type = self.stripped(self.index.target(die, DW_AT_TYPE))[0]
        if form not in CONSTANT_FORMS or type is None:
            return None
        return wrapped_to(value, type.get(DW_AT_BYTE_SIZE, 8), self.is_signed(type))

    def is_signed(self, type: Die) -> bool:
        underlying = self.stripped(self.index.target(type, DW_AT_TYPE))[0] or type
        return underlying.get(DW_AT_ENCODING) in SIGNED_ENCODINGS

    def written(self, die: Die | None) -> str:
        """Any type's name without typedefs, in a form that `parse_name` reads."""
        if die is None:
            return "void"
        if is_named_scope(die):
            return self.qualified(die)
        if die.tag == DW_TAG_BASE_TYPE or (die.own_name and die.tag != DW_TAG_TYPEDEF):
            return die.own_name
        inner = self.written(self.index.target(die, DW_AT_TYPE))
        if die.tag == DW_TAG_TYPEDEF and inner.endswith("(unnamed)"):
            return self.qualified(die)
        if die.tag == DW_TAG_ARRAY:
            return inner + "".join(f"[{length or ''}]" for length in array_lengths(die))
        if die.tag == DW_TAG_MEMBER_POINTER:
            return f"{inner} {self.written(self.index.target(die, DW_AT_CONTAINING_TYPE))}::*"
        if die.tag == DW_TAG_FUNCTION_TYPE:
            types = (self.index.target(each, DW_AT_TYPE) for each in die.tagged(DW_TAG_PARAMETER))
            return f"{inner} ({', '.join(map(self.written, types))})"
        return f"{inner} {DECLARATORS.get(die.tag, '')}".rstrip()


def wrapped_to(value: int, size: int, signed: bool) -> int:
    bits = 8 * min(max(size, 1), 16)
    half = signed << bits - 1
    return (value + half) % (1 << bits) - half


def array_lengths(array: Die) -> list[int]:
    """The outermost first. A length that is missing or not constant counts as 0."""
    lengths = []
    for bounds in array.tagged(DW_TAG_SUBRANGE):
        is_count = DW_AT_COUNT in bounds.attributes
        form, value = bounds.attributes.get(DW_AT_COUNT if is_count else DW_AT_UPPER_BOUND, (0, 0))
        lengths.append((value + (not is_count)) % (1 << 64) if form in CONSTANT_FORMS else 0)
    return lengths or [0]
