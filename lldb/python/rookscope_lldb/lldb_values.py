"""Turns LLDB's values into the runtime's views, and the views' children back into LLDB's values."""

from __future__ import annotations

import itertools
import re
from typing import Any, Iterator

from rookscope_runtime.display.nesting import NestingTracker, Visit
from rookscope_runtime.display.value_views import view_of
from rookscope_runtime.display.views import Child, LineWriter, TextView
from rookscope_runtime.faults import Fault, failed
from rookscope_runtime.typeinfo.catalog import Catalog
from rookscope_runtime.typeinfo.doubts import needs_exact_type
from rookscope_runtime.typeinfo.exact_types import with_exact_type
from rookscope_runtime.typeinfo.model import Type
from rookscope_runtime.typeinfo.typed_value import TypedValue

import lldb

from .lldb_foreign import ForeignValue
from .lldb_natives import address_of, bytes_of, variable_address
from .lldb_program import LldbProgram

# LLDB has no value for a group, a failure or a format, so one of an unlikely type stands in. Its
# bytes are the view's number, and its length tells which session knows that number.
PLACEHOLDER_ELEMENT = "void ****"
# A variable, and the members and elements that lead from it to a value.
PATH_STEP = re.compile(r"(?:\.|->)\w+|\[(\d+)\]")
VARIABLE_PATH = re.compile(rf"(?:::)?([A-Za-z_][\w:]*)((?:{PATH_STEP.pattern})*)")


class LldbValues:
    """The programs of a session's targets, and the translation of their values."""

    def __init__(self, catalog: Catalog, tracker: NestingTracker, placeholder_length: int) -> None:
        self.catalog, self.tracker, self.placeholder_length = catalog, tracker, placeholder_length
        self._programs: list[tuple[Any, Any, LldbProgram]] = []

    def forget_programs(self) -> None:
        self._programs.clear()

    def program(self, target: Any) -> LldbProgram:
        state = target.GetNumModules(), target.GetProcess().GetUniqueID()
        for known, known_state, program in self._programs:
            # A process's ID, which is 0 if there is none, also tells its target.
            if known_state == state and (state[1] or known == target):
                return program
        program = LldbProgram(target, self.catalog)
        others = [entry for entry in self._programs if entry[0].IsValid() and entry[0] != target]
        self._programs = [(target, state, program), *others]
        return program

    def visit(self, program: LldbProgram, value: Any) -> Visit:
        """Starts to show a value, which is an object, a pointer to one or a placeholder."""
        # LLDB has no event for a write to memory, but has a cache of its own. It never writes to
        # a core.
        if program.core is None:
            program.memory.forget()
        value = value.GetNonSyntheticValue().GetStaticValue()
        type = program.type(value.GetType())
        if type.kind == "array":
            visit = self.tracker.visit_placeholder(
                program.memory.integer(bytes_of(value)[: program.pointer_size])
            )
            return visit or Visit(TextView("<error: show the parent again>"), None, False)
        place = address = address_of(value)
        by_pointer = type.kind in ("pointer", "reference")
        try:
            if by_pointer:
                type, address = pointee_of(program, type, value)
                place = address if place is None else place
            elif not (value.GetLocation() or "").startswith("0x"):
                # In a register, whose content LLDB gives as the address.
                address = program.memory.to_scratch(bytes_of(value))
            elif address is None or is_copy(value):
                address = own_address(program, value, address)
            elif value.GetByteSize() < type.size:
                address = element_address(value, address, type)
            if address and needs_exact_type(type):
                program.frame = value.GetFrame()
                holders = itertools.chain(
                    holders_of(program, value, by_pointer), self.tracker.holders_of(place)
                )
                type = with_exact_type(TypedValue(type, address), holders).type
        except Fault as fault:
            return Visit(view_of(fault), None, False)
        if by_pointer and not address:
            return Visit(TextView(""), None, False)
        view = view_of(TypedValue(type, address))
        is_ours = value.GetValueType() == lldb.eValueTypeConstResult
        parent = self.tracker.parent_of(place, None if by_pointer else type) if is_ours else None
        visit = Visit(view, parent, by_pointer)
        if visit.stop_reason and not is_from_provider(value):
            return Visit(view, None, by_pointer)
        return visit

    def summary(self, value: Any) -> str:
        program = self.program(value.GetTarget())
        visit = self.visit(program, value)
        return visit.stop_reason or LineWriter().of(visit.view)

    def native_child(self, program: LldbProgram, parent: Any, visit: Visit, child: Child) -> Any:
        name, content = child
        if isinstance(content, TypedValue):
            return program.native_value(parent, name, content)
        if isinstance(content, ForeignValue):
            return content.value
        element = program.basic("void").pointer().pointer().pointer().pointer()
        number = program.memory.encode(self.tracker.add_placeholder(content, visit), element.size)
        native = element.native.GetArrayType(self.placeholder_length)
        return program.from_bytes(parent, name, number * self.placeholder_length, native)


def holders_of(program: LldbProgram, value: Any, by_pointer: bool) -> Iterator[TypedValue]:
    """The values through which LLDB reached this one, the nearest first. Only its path tells."""
    # LLDB writes a member of `*p` as `*(p).member`.
    path = VARIABLE_PATH.fullmatch(re.sub(r"[*()]", "", expression_path(value)))
    if by_pointer:
        yield as_holder(program, value, 1)
    if path is None:
        return
    root = program.frame.FindVariable(path[1], lldb.eNoDynamicValues)
    root = root if root.IsValid() else program.target.FindFirstGlobalVariable(path[1])
    steps = [(step.start(), int(step[1] or 0) + 1) for step in PATH_STEP.finditer(path[2])]
    for end, length in reversed([*steps, (len(path[2]), 1)]):
        holder = root.GetValueForExpressionPath(path[2][:end]) if end else root
        # The whole path is the value itself, unless that was dereferenced.
        is_itself = end == len(path[2]) and (by_pointer or not holder.TypeIsPointerType())
        if holder.IsValid() and not is_itself:
            yield as_holder(program, holder.GetNonSyntheticValue().GetStaticValue(), length)


def as_holder(program: LldbProgram, value: Any, length: int) -> TypedValue:
    """If it is a pointer, `length` is the number of objects to which it is taken to point."""
    type, is_in_memory = program.type(value.GetType()), (value.GetLocation() or "").startswith("0x")
    address = variable_address(value) if is_in_memory else None
    number = value.GetValueAsUnsigned() if address is None else None
    return TypedValue(type, address, number, length=length)


def pointee_of(program: LldbProgram, type: Type, value: Any) -> tuple[Type, int]:
    target, address = type.target, value.GetValueAsUnsigned()
    if target.kind == "pointer":
        return target.target, program.read_pointer(address)
    return target, address


def element_address(value: Any, address: int, type: Type) -> int:
    """In an array of a class that is only declared, LLDB puts the elements one byte apart."""
    indices = re.search(r"(\[\d+\])*$", expression_path(value))
    *outer, index = map(int, re.findall(r"\d+", indices[0] if indices else "") or ["0"])
    if any(outer):
        raise failed(f"LLDB does not know where the elements of an array of {type.name} lie")
    return address + index * (type.size - int(value.GetByteSize()))


def expression_path(value: Any) -> str:
    path = lldb.SBStream()
    value.GetExpressionPath(path)
    return path.GetData() or ""


def is_copy(value: Any) -> bool:
    """An expression's result is a copy, whose address LLDB may since have given back."""
    return (value.GetName() or "").startswith("$")


def own_address(program: LldbProgram, value: Any, address: int | None) -> int:
    """The address at which to read an object that LLDB may have copied."""
    content = bytes_of(value)
    try:
        if address is not None and program.memory.read(address, len(content)) == content:
            return address
    except Fault:
        pass
    # On a core, an expression's result has no address, though layouts may depend on it.
    original = program.core.original_of(content) if program.core else None
    return original or program.memory.to_scratch(content)


def is_from_provider(value: Any) -> bool:
    """Whether a provider made this value. Its path then starts with a cast, not with a name."""
    return expression_path(value).lstrip("*&").startswith("(")
