"""GDB's types and symbols in the runtime's model."""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Any, cast

from rookscope_runtime.debuggee.debug_facts import DebugFacts
from rookscope_runtime.faults import Ambiguous, failed, require_one_variable
from rookscope_runtime.names import (
    Name,
    base_name,
    is_unit_local,
    split_outside_brackets,
    unscoped_words,
    with_true_value,
    without_functions,
)
from rookscope_runtime.typeinfo.fundamentals import CHARACTER_NAMES
from rookscope_runtime.typeinfo.identity import belongs_with, distinct, plain_classes
from rookscope_runtime.typeinfo.model import INTEGER_KINDS, Member, Program, Symbol, Type

import gdb

from .gdb_natives import (
    KINDS,
    argument_at,
    class_arguments,
    current_value,
    holds_variants,
    is_c_library,
    named_type,
    native_arguments,
    object_at,
    programs_own,
    starts_with_tag,
    static_variables,
)
from .gdb_units import (
    CompilationUnit,
    CompilationUnits,
    is_in_source_file,
    is_namespace,
    is_type_symbol,
    last_word,
    type_symbol,
)

KEPT_TAGS = 1024
STANDARD_PACKS = ("tuple", "variant")
ANONYMOUS_WORD = re.compile(r"\(anonymous namespace\)::(?:\w+::)*(\w+)")


class GdbTypes(Program):
    """Gives each GDB type one `Type`."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._named: dict[tuple[str, int, Any], list[GdbType]] = {}
        self._has_rust: dict[Any, bool] = {}
        self.units = CompilationUnits()

    def type(self, native: Any, of_value: bool = False) -> Type:
        alias, native = native.name, native.strip_typedefs().unqualified()
        is_class = KINDS.get(native.code) in ("class", "enum")
        name = native.name or (alias or "" if is_class else None)
        if name is None:
            if native.code == gdb.TYPE_CODE_PTR and native.target().name:
                return self.type(native.target()).pointer()
            return GdbType(self, native, str(native))
        key = name, native.sizeof, native.objfile if is_class else None
        for type in self._named.get(key, ()):
            if not is_class or type.is_described_by(native):
                return type
        if of_value and holds_variants(native):
            # A value's type has only the variants that this value holds, and may be shorter.
            wholes = [it for it in self._in_objfile(native.objfile, name) if it.sizeof >= key[1]]
            if not wholes:
                # It would be wrong for the next value of this name, so it is not kept.
                return GdbType(self, native, name)
            native = min(wholes, key=lambda each: each.sizeof)
            if native.sizeof != key[1]:
                whole = cast(GdbType, self.type(native))
                self._named.setdefault(key, []).append(whole)
                return whole
        type = GdbType(self, native, name or str(native))
        if "<" in name and not type.is_complete():
            type = self._defined_with_simple_name(name) or type
        self._named.setdefault(key, []).append(type)
        return type

    def has_rust(self, objfile: Any) -> bool:
        if objfile not in self._has_rust:
            self._has_rust[objfile] = bool(
                objfile and self.debug_facts(objfile.filename).has_rust()
            )
        return self._has_rust[objfile]

    def has_namesakes(self, objfile: Any, name: str) -> bool:
        """Asking GDB takes a search of all its symbols, so the file itself is asked first."""
        facts, word = self.debug_facts(objfile.filename), name.rpartition("::")[2]
        if not word.isidentifier():
            return self.units.has_namesakes(name)
        return facts.may_be_in_several_units(word) and self.units.has_namesakes(name)

    def debug_facts_of(self, type: Type) -> DebugFacts | None:
        objfile = type.native and type.native.objfile
        return self.debug_facts(objfile.filename) if objfile else None

    def _defined_with_simple_name(self, name: str) -> GdbType | None:
        """With clang's `-gsimple-template-names`, GDB's index lacks the arguments, so GDB finds the
        definition only after it has read the unit."""
        bare = "::".join(part.split("<")[0] for part in split_outside_brackets(name, "::"))
        word = last_word(bare).encode(errors="replace")
        for objfile in gdb.objfiles():
            strings = b"" if is_c_library(objfile) else self.debug_facts(objfile.filename).strings()
            if strings and word + b"\0" in strings and word + b"<" not in strings:
                type_symbol(objfile, bare)
                symbol = type_symbol(objfile, name)
                if symbol and symbol.type.sizeof:
                    return GdbType(self, symbol.type, name)
        return None

    def find_types(self, spelling: str, near: Type | None) -> list[Type]:
        owner = near if isinstance(near, GdbType) and near.native.objfile else None
        if owner and owner.belongs_to_a_unit():
            found = self._in_units(owner.units(), spelling)
            if found:
                return found
        first = named_type(spelling)
        if first is None and "<" not in spelling:
            scope, separator, word = spelling.rpartition("::")
            spelling = f"{scope}{separator}(anonymous namespace)::{word}"
            first = named_type(spelling)
        if first is None or first.objfile is None:
            return [] if first is None else [self.type(first)]
        name = first.name or spelling
        own = [owner.native.objfile] if owner else []
        others = [each for each in gdb.objfiles() if each not in own and not is_c_library(each)]
        for objfiles in (own, others):
            found = [type for each in objfiles for type in self._definitions(each, name, owner)]
            if found:
                return found
        return [] if is_c_library(first.objfile) or is_namespace(first) else [self.type(first)]

    def _in_units(self, units: list[CompilationUnit], spelling: str) -> list[Type]:
        return [self.type(native) for unit in units for native in unit.types_named(spelling)]

    def _in_objfile(self, objfile: Any, name: str) -> list[Any]:
        """What GDB's own look-up gives, unless that is a namespace of the same name."""
        symbol = objfile and type_symbol(objfile, name)
        if symbol and is_namespace(symbol.type):
            # The namespace may be from a unit that has the type's methods and not the type.
            others = (it for it in gdb.lookup_static_symbols(name) if is_type_symbol(it))
            own = [it.type for it in others if it.symtab and it.symtab.objfile == objfile]
            return self.units.of_symbol(symbol).types_named(name) or own[:1]
        if objfile and not symbol and "->" in name:
            # GDB 18 finds no name that has a Rust function type in it. A unit that has such a
            # type also has the function's result type.
            result = split_outside_brackets(name.rpartition("-> ")[2][:-1], ",")[0]
            symbols = (it for it in gdb.lookup_static_symbols(result) if it.symtab)
            units = (self.units.of_symbol(it) for it in symbols if it.symtab.objfile == objfile)
            found = (unit.types_named(name) for unit in units if unit.mentions(name))
            return next(found, [])
        return [symbol.type] if symbol else []

    def _definitions(self, objfile: Any, name: str, owner: GdbType | None) -> list[Type]:
        """All the units are searched only if there is a sign that they may differ."""
        symbol = type_symbol(objfile, name)
        first = [self.type(native) for native in self._in_objfile(objfile, name)]
        if not first:
            return []
        own = type_symbol(objfile, owner.name) if owner else None
        if is_in_source_file(symbol):
            # The one file that defines `owner` means its own type.
            is_beside = own and own.symtab.fullname() == symbol.symtab.fullname()
            is_certain = bool(is_beside and own and owner and self.type(own.type).same(owner))
        else:
            is_certain = not is_unit_local(name) and (not owner or belongs_with(first[0], owner))
        if is_certain:
            return first
        self.has_namesakes(objfile, name)
        if owner and owner.native.objfile == objfile:
            owner.read_units_again()
            found = self._in_units(owner.units(), name)
            if found:
                return found
        units = [unit for unit in self.units.read_so_far(objfile) if unit.mentions(name)]
        return first + self._in_units(units, name)

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        def look_up() -> Any:
            symbol = gdb.lookup_global_symbol(scope + name) or gdb.lookup_static_symbol(
                scope + name
            )
            if symbol and symbol.symtab and is_c_library(symbol.symtab.objfile):
                return programs_own(scope + name, gdb.SYMBOL_VAR_DOMAIN)
            return symbol

        try:
            symbol = look_up()
            if symbol is None or not (symbol.is_variable or symbol.is_constant):
                return None
            if symbol.is_variable and gdb.lookup_global_symbol(scope + name) is None:
                require_one_variable(scope + name, static_variables(scope + name))
            return self.symbol(lambda: current_value(look_up()))
        except gdb.error:
            return None

    def symbol(self, value_of: Any) -> Symbol | None:
        def locate() -> int:
            try:
                return int(value_of().address)
            except (gdb.error, TypeError, AttributeError):
                raise failed("a global variable has no address now") from None

        value = value_of()
        type = self.type(value.type, of_value=True)
        if value.address is not None:
            return Symbol(type, None, locate)
        if not type.is_scalar or value.is_optimized_out:
            return None
        return Symbol(type, float(value) if type.kind == "float" else int(value))


class GdbType(Type):
    program: GdbTypes
    lists_all_variants = False

    def __init__(self, program: GdbTypes, native: Any, name: str) -> None:
        kind, size = KINDS.get(native.code, "other"), native.sizeof or 0
        kind = "other" if kind in INTEGER_KINDS and not size else kind
        super().__init__(program, kind, name, size, native)
        # GDB makes new objects for all the fields each time that it is asked.
        self._fields: list[Any] = native.fields() if kind == "class" else []
        if kind in ("int", "enum"):
            signed = getattr(native, "is_signed", None)
            self.signed = int(gdb.Value(-1).cast(native)) < 0 if signed is None else signed
            self.is_character = self.name in CHARACTER_NAMES
        elif kind == "array":
            self.length = max(native.range()[1] + 1, 0)
        elif kind == "class":
            self.has_variants = native.code == gdb.TYPE_CODE_STRUCT and starts_with_tag(
                self._fields
            )
        self._arguments: list[Type] | None = None
        self._units: list[CompilationUnit] | None = None
        # What `is_described_by` compares. It is worked out when a second value has this name.
        self._latest = native
        self._class_arguments: list[tuple[tuple[int, ...], Any]] | None = None
        self._is_unique = False
        self._is_shown_wrongly: bool | None = None

    def is_described_by(self, native: Any) -> bool:
        """Whether a GDB type with this name and size, from this object file, is this type.

        This runs for each value that GDB prints. GDB's `==` compares members, and is quick if both
        sides come from one unit, but it ignores template arguments.
        """
        if self._class_arguments is None:
            self._class_arguments = list(class_arguments(self.native))
            names = [self.name, *(argument.name or "" for _, argument in self._class_arguments)]
            is_shared = all(
                "::" in name.split("<")[0] and not is_unit_local(name) for name in names
            )
            # A Rust program may have two versions of one crate.
            is_shared = is_shared and not self.program.has_rust(self.native.objfile)
            self._is_unique = is_shared or holds_variants(self.native)
        if self._is_unique:
            return True
        if native != self._latest:
            return False
        arguments = [(path, argument_at(native, path)) for path, _ in self._class_arguments]
        if arguments != self._class_arguments:
            return False
        self._latest, self._class_arguments = native, arguments
        return True

    def belongs_to_a_unit(self) -> bool:
        """Whether other units may have other types of this name. A local class does not say so in
        its name, but GDB does not find it by that name."""
        if is_unit_local(self.name):
            return True
        objfile = self.native.objfile
        for each in plain_classes(self, False):
            if "::" not in each.name and each.is_complete() and objfile:
                symbol = type_symbol(objfile, each.name)
                if not symbol or not self.program.type(symbol.type).same(each):
                    return True
        return False

    def may_be_confused(self) -> bool:
        objfile, program = self.native.objfile, self.program
        if program.has_rust(objfile):
            return False
        if "<unnamed>" in self.name or without_functions(self.name) != self.name:
            return True
        # Where GDB finds an argument by its name, a member may have the one that is meant.
        words = set(unscoped_words(self.parsed)) - set(ANONYMOUS_WORD.findall(self.name))
        for each in plain_classes(self, True) if words else ():
            if each.name in words and each.is_complete():
                symbol = type_symbol(objfile, each.name)
                if not symbol or not program.type(symbol.type).same(each):
                    return True
        return self.is_shown_wrongly()

    def require_sure_names(self) -> None:
        for word in ANONYMOUS_WORD.findall(self.name):
            if any(facts.may_be_in_several_units(word) for facts in self.possible_modules()):
                raise Ambiguous(self.name, f"several units may each have their own '{word}'")
        # GDB finds the arguments of a pack by their names, and does not say which those are.
        may_have_pack = (
            not self.name.startswith("std::") or base_name(self.parsed) in STANDARD_PACKS
        )
        for word in unscoped_words(self.parsed) if may_have_pack and "<" in self.name else ():
            if any(facts.may_define_twice(word, None) for facts in self.possible_modules()):
                raise Ambiguous(self.name, f"the program may have several types named '{word}'")

    def is_shown_wrongly(self) -> bool:
        """GDB finds a base class by its name, which a local class may share with its base."""
        if self._is_shown_wrongly is None:
            self._is_shown_wrongly = False
            classes = {each for each, _ in self.ancestry()} if self.bases else ()
            parts = [self.target] if self.kind == "array" else [it.type for it in self.members]
            self._is_shown_wrongly = len({each.name for each in classes}) < len(classes) or any(
                each.is_shown_wrongly() for each in parts if each.kind in ("class", "array")
            )
        return self._is_shown_wrongly

    def is_likely_wrong(self) -> bool:
        return self.kind == "class" and self.is_shown_wrongly()

    def units(self) -> list[CompilationUnit]:
        """Those that describe this very type, among the units that GDB has read."""
        if self._units is None:
            units = self.program.units.read_so_far(self.native.objfile)
            self._units = [
                unit
                for unit in units
                if unit.mentions(self.name)
                and any(self._is_type_of(unit, each) for each in unit.types_named(self.name))
            ]
        return self._units

    def _is_type_of(self, unit: CompilationUnit, native: Any) -> bool:
        block = unit.blocks[1]
        own, others = (list(class_arguments(each, block)) for each in (self.native, native))
        return bool(native == self.native) and own == others

    def read_units_again(self) -> None:
        self._units = None

    def load_name(self) -> Name:
        name = super().load_name()
        if not ("'" in self.name or "-" in self.name) or name[0] != "name" or not name[3]:
            return name
        return (*name[:3], tuple(map(self._true_value, itertools.count(), name[3])))

    def _true_value(self, index: int, argument: Name) -> Name:
        """GDB may write `(unsigned char)200` as a character or as -56."""
        if argument[0] != "int":
            return argument
        try:
            value = int(self.native.template_argument(index))
        except (RuntimeError, TypeError):
            return argument
        return with_true_value(argument, value)

    def load_target(self) -> Type:
        return self.program.type(self.native.target())

    def load_members(self) -> list[Member]:
        members = []
        for field in self._fields:
            if field.artificial or not hasattr(field, "bitpos"):
                continue
            offset = field.bitpos
            if field.is_base_class and offset is not None and offset < 0:
                offset = None
            type = self.program.type(field.type)
            members.append(
                Member(field.name or "", type, offset, field.bitsize, field.is_base_class)
            )
        return members

    def load_enumerators(self) -> dict[str, int]:
        mask = -1 if self.signed else (1 << 8 * self.size) - 1
        return {field.name.split("::")[-1]: field.enumval & mask for field in self.native.fields()}

    def find_variant(self, address: int) -> str | None:
        """GDB leaves all but the live variant out of a value's type."""
        memory, tag = self.program.memory, self._fields[0]
        bits = memory.read(address + tag.bitpos // 8, tag.type.sizeof)
        known: dict[bytes, str] = self.program.caches["variants"].setdefault(self, {})
        if bits not in known and not memory.is_scratch(address):
            with contextlib.suppress(gdb.error):
                live = object_at(self.native, address).type.fields()[1:]
                if len(live) == 1:
                    if len(known) >= KEPT_TAGS:
                        known.clear()
                    known[bits] = live[0].name
        return known.get(bits)

    def declares_vtable(self) -> bool:
        return any((field.name or "").startswith("_vptr") for field in self._fields)

    def is_complete(self) -> bool:
        if self.size or self.kind != "class" or self._fields:
            return True
        # An empty Rust struct has no size either.
        return "incomplete" not in object_at(self.native, 0).format_string(raw=True)

    def declared_alignment(self) -> int | None:
        return int(self.native.alignof)

    def argument_types(self) -> list[Type]:
        """GDB does not read packs of arguments, and GCC leaves out other arguments too. GDB then
        looks them up by name, so it has to be told in which unit."""
        if self._arguments is None:
            self._arguments = self._arguments_in(None)
            classes = [native.name or "" for _, native in class_arguments(self.native)]
            objfile = self.native.objfile
            if objfile and any(
                self.program.has_namesakes(objfile, name) for name in classes if is_unit_local(name)
            ):
                in_units = [self._arguments_in(unit.blocks[1]) for unit in self.units()]
                is_certain = all(len(distinct(choices)) == 1 for choices in zip(*in_units))
                self._arguments = next(iter(in_units), self._arguments) if is_certain else []
            elif objfile and classes and (symbol := type_symbol(objfile, self.name)):
                self._arguments = self._arguments_in(symbol.symtab.static_block())
        return self._arguments

    def _arguments_in(self, block: Any) -> list[Type]:
        arguments = native_arguments(self.native, block) if self.kind == "class" else []
        return [self.program.type(argument) for argument in arguments]

    def static_member(self, name: str) -> Symbol | None:
        for field in self._fields:
            if field.name == name and not hasattr(field, "bitpos"):
                try:
                    return self.program.symbol(lambda: object_at(self.native, 0)[name])
                except gdb.error:
                    return None
        return None
