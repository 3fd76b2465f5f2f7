"""Registration with GDB: which values get a printer."""

from __future__ import annotations

from itertools import chain
from typing import Any

from rookscope_runtime.binding.binder import layout_of
from rookscope_runtime.display.nesting import Visit
from rookscope_runtime.display.value_views import view_of, whole_object
from rookscope_runtime.faults import Fault
from rookscope_runtime.scripts import Session, load_script, registry, reload_scripts
from rookscope_runtime.typeinfo.exact_types import with_exact_type
from rookscope_runtime.typeinfo.fundamentals import CHARACTER_NAMES
from rookscope_runtime.typeinfo.typed_value import TypedValue

import gdb

from .gdb_printers import PLACEHOLDER_WORDS, LinePrinter, TreePrinter
from .gdb_program import GdbProgram, encodable

OBJECT_CODES = frozenset((gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION, gdb.TYPE_CODE_ENUM))
REFERENCE_CODES = frozenset((gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF))
CANDIDATE_CODES = OBJECT_CODES | REFERENCE_CODES | {gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY}


class GdbSession(Session):
    """The look-up function that `info pretty-printer` lists."""

    name = "rookscope"

    def __init__(self) -> None:
        super().__init__()
        self.enabled = True
        self._programs: dict[Any, GdbProgram] = {}
        # The latest type that had no layout. In an array, the next value has the same type.
        self._declined: Any = None
        events = gdb.events
        for event in (events.cont, events.stop, events.memory_changed, events.inferior_call):
            event.connect(self._memory_changed)
        events.new_objfile.connect(self.layouts_changed)
        events.clear_objfiles.connect(self.layouts_changed)
        events.before_prompt.connect(self._come_first)

    def layouts_changed(self, _event: Any = None) -> None:
        self._programs.clear()
        self._declined = None
        self._come_first()

    def _come_first(self) -> None:
        """Registers with the first object file, to be asked before the standard libraries'
        printers.
        """
        for progspace in gdb.progspaces():
            for index, objfile in enumerate(progspace.objfiles()):
                printers = objfile.pretty_printers
                if self in printers:
                    printers.remove(self)
                if index == 0:
                    printers.insert(0, self)

    def _memory_changed(self, _event: Any = None) -> None:
        self.tracker.visits.clear()
        for program in self._programs.values():
            program.memory.forget()

    def program(self) -> GdbProgram:
        progspace = gdb.current_progspace()
        if progspace not in self._programs:
            self._programs[progspace] = GdbProgram(self.catalog)
        return self._programs[progspace]

    def __call__(self, value: Any) -> LinePrinter | None:
        native = value.type
        # GDB asks about each number that it prints.
        if native.code == gdb.TYPE_CODE_INT or native == self._declined:
            return None
        native = native.strip_typedefs()
        code = native.code
        if code not in CANDIDATE_CODES:
            return None
        try:
            if code == gdb.TYPE_CODE_ARRAY:
                return self._placeholder(value, native)
            if code in OBJECT_CODES:
                return self._object(value, value.type, None)
            target = native.target().strip_typedefs()
            if target.code not in OBJECT_CODES:
                is_text = code == gdb.TYPE_CODE_PTR and target.name in CHARACTER_NAMES
                return self._missing_text(value) if is_text else None
            if code in REFERENCE_CODES:
                return self._object(value.referenced_value(), native.target(), None)
            return self._object(value, native.target(), int(value)) if int(value) else None
        except gdb.error:
            # The value may be optimised out, and GDB's own message says that best.
            return None

    def _missing_text(self, pointer: Any) -> LinePrinter | None:
        """GDB shows a string that the core lacks as an empty one."""
        program = self.program()
        program.follow_target()
        address, type = int(pointer), program.type(pointer.type)
        if program.can_read_text(address, type.target.size):
            return None
        visit = Visit(view_of(TypedValue(type, None, address)), None, False)
        return self._printer(visit, f"{address:#x}")

    def _placeholder(self, value: Any, native: Any) -> LinePrinter | None:
        if native.target().code != gdb.TYPE_CODE_PTR or value.address is not None:
            return None
        program = self.program()
        if native.sizeof != PLACEHOLDER_WORDS * program.pointer_size:
            return None
        is_ours = int(value[0]) == id(self.tracker) % (1 << 8 * program.pointer_size)
        visit = self.tracker.visit_placeholder(int(value[1])) if is_ours else None
        return self._printer(visit, "") if visit else None

    def _object(self, value: Any, native: Any, pointer: int | None) -> LinePrinter | None:
        program = self.program()
        type = program.type(native, of_value=True)
        if not layout_of(type) and not type.is_polymorphic:
            # GDB takes nameless types with the same members to be equal.
            if native.strip_typedefs().name:
                self._declined = value.type
            return None
        place = value.address
        place = pointer if place is None else int(place)
        parent = self.tracker.parent_of(place, None if pointer else type)
        if parent is None:
            # Not every change of memory has an event: think of `core-file`, or a running thread.
            program.follow_target()
            program.memory.forget()
        address = pointer or place
        shown = TypedValue(
            type, program.memory.to_scratch(program.bytes_of(value)) if address is None else address
        )
        try:
            if not layout_of(type) and not layout_of(whole_object(shown).type):
                return None
        except Fault:
            return None
        holders = [TypedValue(type.pointer(), place)] if pointer and value.address else []
        try:
            view = view_of(with_exact_type(shown, chain(holders, self.tracker.holders_of(place))))
        except Fault as fault:
            view = view_of(fault)
        visit = Visit(view, parent, pointer is not None)
        return self._printer(visit, "" if pointer is None else f"{pointer:#x}")

    def _printer(self, visit: Visit, prefix: str) -> LinePrinter:
        # GDB/MI offers to expand whatever has a `children` method, and GDB 13 then hides its text.
        is_tree = visit.view.has_children and not visit.stop_reason and not visit.view.is_empty()
        return (TreePrinter if is_tree else LinePrinter)(
            self.program(), self.tracker, visit, prefix
        )


class Commands(gdb.Command):  # type: ignore[misc]
    """Commands of the formatters that rookscope generated."""


class ReloadCommand(gdb.Command):  # type: ignore[misc]
    """Read each loaded rookscope script again from its file.
    Usage: rookscope reload"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if argument:
            raise gdb.GdbError("rookscope reload takes no arguments")
        report, problems = reload_scripts("gdb", lambda namespace: None)
        if report:
            print(encodable(report))
        if problems:
            raise gdb.GdbError(encodable(problems))


def install(script: dict[str, Any]) -> None:
    shared = registry("gdb")
    if not shared.sessions:
        Commands("rookscope", gdb.COMMAND_DATA, gdb.COMPLETE_COMMAND, True)
        ReloadCommand("rookscope reload", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)
    load_script("gdb", script, GdbSession)
