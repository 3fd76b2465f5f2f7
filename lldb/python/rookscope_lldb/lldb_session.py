"""Registration with LLDB: which values get a summary and a provider."""

from __future__ import annotations

import inspect
from types import SimpleNamespace
from typing import Any

from rookscope_runtime.binding.binder import layout_of
from rookscope_runtime.scripts import Session, load_script, registry, reload_scripts
from rookscope_runtime.typeinfo.model import Type

import lldb

from .lldb_foreign import HAS_TYPE_CALLBACKS, names_regex
from .lldb_providers import Provider
from .lldb_values import PLACEHOLDER_ELEMENT, LldbValues

OBJECT_CLASSES = (
    lldb.eTypeClassClass | lldb.eTypeClassStruct | lldb.eTypeClassUnion | lldb.eTypeClassEnumeration
)
INDIRECT_CLASSES = lldb.eTypeClassPointer | lldb.eTypeClassReference


class LldbSession(Session):
    def __init__(self, debugger: Any, namespace: dict[str, Any], number: int) -> None:
        super().__init__()
        self.debugger = debugger
        self.values = LldbValues(self.catalog, self.tracker, number + 1)
        # LLDB asks about a type for its summary and again for its children, and then about a
        # pointer's target too. These are the latest, with their classes.
        self._recent: list[tuple[Any, Type | None]] = []
        self._target: Any = None
        self._module_count = 0
        self.name = f"rookscope_{debugger.GetID()}_{number}"
        self.category = "rookscope" if number == 0 else f"rookscope_{number}"
        namespace[self.name] = self._entry_points()
        if number == 0:
            self._add_commands()

    def _add_commands(self) -> None:
        container = "command container add -o -h 'Commands of the rookscope formatters.' rookscope"
        add = "command script add -o -h 'Read each loaded rookscope script again from its file.'"
        self.debugger.HandleCommand(container)
        self.debugger.HandleCommand(f"{add} -f {self.name}.reload rookscope reload")

    def _entry_points(self) -> Any:
        """The functions that LLDB calls. It finds them by name, and counts their parameters."""
        session = self

        class Children(Provider):
            def __init__(self, value: Any, _namespace: Any) -> None:
                super().__init__(session.values, value)

        def summary(value: Any, _namespace: Any) -> str:
            return session.values.summary(value)

        # LLDB has `inspect` work out the signature before each call, unless it is stored here.
        vars(summary)["__signature__"] = inspect.signature(summary)
        return SimpleNamespace(
            Children=Children,
            summary=summary,
            recognises=lambda native, _namespace: session.recognises(native),
            reload=lambda debugger, command, result, namespace: reload_command(
                debugger, command, result, namespace
            ),
        )

    def layouts_changed(self) -> None:
        """Registers again. A new category also empties LLDB's cache of each type's formatter."""
        self.values.forget_programs()
        self._recent = []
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
        placeholders = lldb.SBTypeNameSpecifier(
            f"{PLACEHOLDER_ELEMENT}[{self.values.placeholder_length}]"
        )
        for specifier in (placeholders, types):
            summary = lldb.SBTypeSummary.CreateWithFunctionName(f"{self.name}.summary", options)
            children = lldb.SBTypeSynthetic.CreateWithClassName(f"{self.name}.Children", options)
            category.AddTypeSummary(specifier, summary)
            category.AddTypeSynthetic(specifier, children)
        self.debugger.HandleCommand(f"type category enable {self.category}")

    def recognises(self, native: Any) -> bool:
        type = self._class_of(native)
        return type is not None and layout_of(type) is not None

    def _class_of(self, asked: Any) -> Type | None:
        """The class or enum through whose layout a value of this type may be shown."""
        for native, type in self._recent:
            if native != asked:
                continue
            # A new module may define a class that was only declared.
            if self._target.GetNumModules() == self._module_count:
                return type
        native = object_type(asked)
        if native is None:
            return None
        self._target = self.debugger.GetSelectedTarget()
        self._module_count = self._target.GetNumModules()
        program = self.values.program(self._target)
        type = None if program.is_surely_plain(native) else program.type(native)
        self._recent = [(asked, type)] if native is asked else [(asked, type), (native, type)]
        return type


def object_type(native: Any) -> Any:
    """The class or enum that a type is, refers to or points to, if any."""
    # Each call to LLDB is costly, so the usual forms are tried first.
    type_class = native.GetTypeClass()
    if type_class & OBJECT_CLASSES:
        return native
    if type_class == lldb.eTypeClassBuiltin:
        return None
    if type_class & INDIRECT_CLASSES:
        target = native.GetPointeeType()
        if target.GetTypeClass() & OBJECT_CLASSES:
            return target
    native = native.GetCanonicalType().GetDereferencedType().GetCanonicalType()
    if native.IsPointerType():
        native = native.GetPointeeType().GetCanonicalType()
    return native if native.GetTypeClass() & OBJECT_CLASSES else None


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
