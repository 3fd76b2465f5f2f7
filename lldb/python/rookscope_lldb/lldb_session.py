"""Registration with LLDB: which values get a summary and a provider."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from rookscope_runtime.binder import layout_of
from rookscope_runtime.faults import Fault
from rookscope_runtime.model import Item, Type
from rookscope_runtime.scripts import Session, load_script, registry, reload_scripts
from rookscope_runtime.trail import Visit
from rookscope_runtime.values import view_of
from rookscope_runtime.views import Child, Leaf, Line

import lldb

from .lldb_foreign import HAS_TYPE_CALLBACKS, ForeignValue, names_regex
from .lldb_program import LldbProgram
from .lldb_providers import Provider
from .lldb_types import address_of, bytes_of

# LLDB has no value for a group, a failure or a format, so one of an unlikely type stands in. Its
# bytes are the view's number, and its length tells which session knows that number.
CARRIER_ELEMENT = "void ****"
OBJECT_CLASSES = (
    lldb.eTypeClassClass | lldb.eTypeClassStruct | lldb.eTypeClassUnion | lldb.eTypeClassEnumeration
)


class LldbSession(Session):
    def __init__(self, debugger: Any, namespace: dict[str, Any], number: int) -> None:
        super().__init__()
        self.debugger = debugger
        self.carrier_length = number + 1
        self.name = f"rookscope_{debugger.GetID()}_{number}"
        self.category = "rookscope" if number == 0 else f"rookscope_{number}"
        self._programs: list[tuple[Any, Any, LldbProgram]] = []
        namespace[self.name] = self._entry_points()
        if number == 0:
            self._add_commands()

    def _add_commands(self) -> None:
        container = "command container add -o -h 'Commands of the rookscope formatters.' rookscope"
        add = "command script add -o -h 'Read each loaded rookscope script again from its file.'"
        self.debugger.HandleCommand(container)
        self.debugger.HandleCommand(f"{add} -f {self.name}.reload rookscope reload")

    def _entry_points(self) -> Any:
        """LLDB finds these by name, and counts their parameters."""
        session = self

        class Children(Provider):
            def __init__(self, value: Any, _namespace: Any) -> None:
                super().__init__(session, value)

        return SimpleNamespace(
            Children=Children,
            summary=lambda value, _namespace: session.summary(value),
            recognises=lambda native, _namespace: session.recognises(native),
            reload=lambda debugger, command, result, namespace: reload_command(
                debugger, command, result, namespace
            ),
        )

    def layouts_changed(self) -> None:
        """A new category also empties LLDB's cache of which type has which formatter."""
        self._programs.clear()
        self.debugger.DeleteCategory(self.category)
        category = self.debugger.CreateCategory(self.category)
        options = lldb.eTypeOptionCascade
        if HAS_TYPE_CALLBACKS:
            options |= lldb.eTypeOptionSkipPointers | lldb.eTypeOptionSkipReferences
            types = lldb.SBTypeNameSpecifier(
                f"{self.name}.recognises", lldb.eFormatterMatchCallback
            )
        else:
            types = lldb.SBTypeNameSpecifier(names_regex(self.catalog), True)
        carriers = lldb.SBTypeNameSpecifier(f"{CARRIER_ELEMENT}[{self.carrier_length}]")
        for specifier in (carriers, types):
            summary = lldb.SBTypeSummary.CreateWithFunctionName(f"{self.name}.summary", options)
            children = lldb.SBTypeSynthetic.CreateWithClassName(f"{self.name}.Children", options)
            category.AddTypeSummary(specifier, summary)
            category.AddTypeSynthetic(specifier, children)
        self.debugger.HandleCommand(f"type category enable {self.category}")

    def program(self, target: Any) -> LldbProgram:
        state = target.GetNumModules(), target.GetProcess().GetUniqueID()
        for known, known_state, program in self._programs:
            if known_state == state and known == target:
                return program
        program = LldbProgram(target, self.catalog)
        others = [entry for entry in self._programs if entry[0].IsValid() and entry[0] != target]
        self._programs = [(target, state, program), *others]
        return program

    def recognises(self, native: Any) -> bool:
        native = native.GetCanonicalType().GetDereferencedType().GetCanonicalType()
        if native.IsPointerType():
            native = native.GetPointeeType().GetCanonicalType()
        if not native.GetTypeClass() & OBJECT_CLASSES:
            return False
        return layout_of(self.program(self.debugger.GetSelectedTarget()).type(native)) is not None

    def visit(self, program: LldbProgram, value: Any) -> Visit:
        # LLDB has no event for a write to memory, but has a cache of its own.
        program.memory.forget()
        value = value.GetNonSyntheticValue().GetStaticValue()
        type = program.type(value.GetType())
        if type.kind == "array":
            visit = self.trail.carried(
                program.memory.integer(bytes_of(value)[: program.pointer_size])
            )
            return visit or Visit(Leaf("<error: show the parent again>"), None, False)
        place = address = address_of(value)
        by_pointer = type.kind in ("pointer", "reference")
        try:
            if by_pointer:
                type, address = pointee_of(program, type, value)
                place = address if place is None else place
            elif not (value.GetLocation() or "").startswith("0x"):
                # In a register, whose content LLDB gives as the address.
                address = program.memory.lodge(bytes_of(value))
            elif address is None or is_copy(value):
                address = own_address(program, value, address)
        except Fault as fault:
            return Visit(view_of(fault), None, False)
        if by_pointer and not address:
            return Visit(Leaf(""), None, False)
        view = view_of(Item(type, address))
        is_ours = value.GetValueType() == lldb.eValueTypeConstResult
        parent = self.trail.parent_of(place, None if by_pointer else type) if is_ours else None
        visit = Visit(view, parent, by_pointer)
        if visit.stop and not is_handed_out(value):
            return Visit(view, None, by_pointer)
        return visit

    def summary(self, value: Any) -> str:
        program = self.program(value.GetTarget())
        visit = self.visit(program, value)
        return visit.stop or Line().of(visit.view)

    def native_child(self, program: LldbProgram, parent: Any, visit: Visit, child: Child) -> Any:
        name, thing = child
        if isinstance(thing, Item):
            return program.native_value(parent, name, thing)
        if isinstance(thing, ForeignValue):
            return thing.value
        element = program.basic("void").pointer().pointer().pointer().pointer()
        number = program.memory.encode(self.trail.carry(thing, visit), element.size)
        native = element.native.GetArrayType(self.carrier_length)
        return program.from_bytes(parent, name, number * self.carrier_length, native)


def pointee_of(program: LldbProgram, type: Type, value: Any) -> tuple[Type, int]:
    target, address = type.target, value.GetValueAsUnsigned()
    if target.kind == "pointer":
        return target.target, program.read_pointer(address)
    return target, address


def is_copy(value: Any) -> bool:
    """An expression's result is a copy, whose address LLDB may since have given back."""
    return (value.GetName() or "").startswith("$")


def own_address(program: LldbProgram, value: Any, address: int | None) -> int:
    content = bytes_of(value)
    try:
        if address is not None and program.memory.read(address, len(content)) == content:
            return address
    except Fault:
        pass
    # On a core, an expression's result has no address, though layouts may depend on it.
    original = program.core.original_of(content) if program.core else None
    return original or program.memory.lodge(content)


def is_handed_out(value: Any) -> bool:
    """The path of what a provider made starts with a cast, and an expression's with its name."""
    path = lldb.SBStream()
    value.GetExpressionPath(path)
    return (path.GetData() or "").lstrip("*&").startswith("(")


def reload_command(debugger: Any, command: str, result: Any, namespace: dict[str, Any]) -> None:
    if command.strip():
        result.SetError("rookscope reload takes no arguments")
        return
    report, problems = reload_scripts(
        f"lldb_{debugger.GetID()}", lambda script: script["__lldb_init_module"](debugger, namespace)
    )
    if report:
        result.AppendMessage(report)
    if problems:
        result.SetError(problems)


def install(script: dict[str, Any], debugger: Any, namespace: dict[str, Any]) -> None:
    key = f"lldb_{debugger.GetID()}"
    # The object that LLDB passes is valid only during the call.
    debugger = lldb.SBDebugger.FindDebuggerWithID(debugger.GetID())
    load_script(key, script, lambda: LldbSession(debugger, namespace, len(registry(key).sessions)))
