"""LLDB's types and symbols in the runtime's model."""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Any, Iterator

from rookscope_runtime.debuggee.debug_facts import DebugFacts
from rookscope_runtime.debuggee.dwarf import DW_AT_BYTE_SIZE
from rookscope_runtime.faults import Ambiguous, Fault, failed, require_one_variable
from rookscope_runtime.lazy import lazy
from rookscope_runtime.names import (
    Name,
    abbreviates,
    is_unit_local,
    parse_name,
    scopes_of,
    unscoped_words,
    with_true_value,
    without_functions,
)
from rookscope_runtime.typeinfo.doubts import is_named_uniquely
from rookscope_runtime.typeinfo.exact_types import has_exact_namesakes
from rookscope_runtime.typeinfo.fundamentals import CHARACTER_NAMES
from rookscope_runtime.typeinfo.identity import distinct, only_type_named, plain_classes
from rookscope_runtime.typeinfo.model import Member, Program, Symbol, Type

import lldb

from .lldb_natives import (
    bytes_of,
    in_module_of,
    is_c_library,
    kind_of,
    may_be_declared,
    module_key,
    variable_address,
    variant_tags,
)
from .lldb_search import MOST_DEFINITIONS, TypeSearch, visible_parts
from .reachable_types import ReachableTypes

# Listing a unit's enums parses all its types, which for a whole large program takes minutes.
SEARCHED_UNITS = 64
RUST_LIBRARY = ("std::", "core::", "alloc::")
MOST_STATIC_MEMBERS = 4096
# Before version 19, LLDB may call a class complete once it has made up an empty definition for it.
MARKS_DECLARED_CLASSES = hasattr(lldb.SBType, "GetStaticFieldWithName")
PLAIN_CLASS_NAME = re.compile(r"[\w:]+")
LOST_ARGUMENT = re.compile(r"(<|, )(const )?void ?[,>]")


class KnownModule:
    def __init__(self, module: Any, search: TypeSearch) -> None:
        self.module, self.key, self._search = module, module_key(module), search

    @lazy
    def facts(self) -> DebugFacts | None:
        return self._search.debug_facts_in(self.module)


class LldbTypes(Program):
    """Gives each LLDB type one `Type`."""

    def __init__(self, target: Any, *arguments: Any) -> None:
        self.target = target
        self.reachable = ReachableTypes(target)
        super().__init__(*arguments)
        self._named: dict[str, list[tuple[Any, Type]]] = {}
        self._enums: list[Type] | None = None
        self._modules: list[KnownModule] | None = None
        self._clashes: dict[Type, list[Type]] = {}
        self.search = TypeSearch(target, self.debug_facts)
        self.lost_arguments = self.search.lost_arguments

    def root_value(self) -> Any:
        """A value from which to create others.

        Pointers in a value that the target itself creates from bytes would not lead into the
        process.
        """
        start = lldb.SBAddress(0, self.target)
        return self.target.CreateValueFromAddress("anchor", start, self.basic("char").native)

    def type(self, native: Any) -> Type:
        native = native.GetCanonicalType().GetUnqualifiedType()
        name = native.GetName() or ""
        held = self._named_as(name[len("_Atomic(") : -1]) if name.startswith("_Atomic(") else None
        if held and held.size == native.GetByteSize():
            return held
        # LLDB's names leave out some template arguments, so a name alone does not tell types apart.
        known = self._named.setdefault(name, [])
        for other, type in known:
            if other == native:
                return type
        self.reachable.add(native)
        type = LldbType(self, native, name)
        if type.kind == "class" and type.may_be_defined_elsewhere() and not is_unit_local(name):
            # Most of these are empty classes, for which the costly search is not worth while.
            search = self.search.spelled_exactly if type.is_complete() else self.search.named
            defined = [each for each in search(name) if not may_be_declared(each)]
            named = [each for each in defined if each.GetName() == name]
            found = distinct(map(self.type, in_module_of(native, named)))
            if len(found) > 1:
                reason = f"the program has {len(found)} different definitions of it"
                type.known_ambiguity = Ambiguous(name, reason)
            elif found:
                known.append((native, found[0]))
                return found[0]
        known.append((native, type))
        return type

    def is_surely_plain(self, native: Any) -> bool:
        """A fast path for a class that has no layout, and none of the signs of doubt that
        `needs_exact_type` looks for. Most that LLDB asks about are such, and need no `Type`."""
        if self.lost_arguments.has_rust or self.reachable.is_needed:
            return False
        name = native.GetUnqualifiedType().GetName() or ""
        if not PLAIN_CLASS_NAME.fullmatch(name) or self.catalog.patterns_for(parse_name(name)):
            return False
        if native.GetNumberOfDirectBaseClasses() or not native.GetNumberOfFields():
            return False
        module = self.module_of(native)
        return bool(module and module.facts and not module.facts.has_gcc_type_units())

    def _named_as(self, name: str) -> Type | None:
        """LLDB gives the type inside an `_Atomic` only as text."""
        if name.endswith("*"):
            target = self._named_as(name[:-1].strip())
            return target and target.pointer()
        name = name[len("const ") :] if name.startswith("const ") else name
        return self.fundamental(name) or only_type_named(self, name)

    def find_types(self, spelling: str, near: Type | None) -> list[Type]:
        natives = self.search.named(
            spelling, is_unit_local(spelling) or bool(near and self._clash_in(near))
        )
        if not natives:
            reached = self.reachable.find(spelling)
            return [] if reached is None else [self.type(reached)]
        if near and near.native is not None:
            natives = in_module_of(near.native, natives)
        # A name with no anonymous namespace in it means such a type only inside that type's unit.
        if not is_unit_local(spelling) and not (near and is_unit_local(near.name)):
            natives = [each for each in natives if not is_unit_local(each.GetName())] or natives
        return [self.type(native) for native in natives]

    def debug_facts_of(self, type: Type) -> DebugFacts | None:
        if type.native is None:
            return None
        module = type.module if isinstance(type, LldbType) else self.module_of(type.native)
        if module:
            return module.facts
        # The type of an expression's result is a copy that belongs to no module.
        originals = self.search.named(type.name)
        return self.search.debug_facts_in(originals[0].GetModule()) if originals else None

    def module_of(self, native: Any) -> KnownModule | None:
        if self._modules is None:
            modules = (each for each in self.target.module_iter() if not is_c_library(each))
            self._modules = [KnownModule(each, self.search) for each in modules]
        key = module_key(native)
        for index, module in enumerate(self._modules):
            if module.key == key:
                # There may be hundreds, and the next type is likely to be from the same one.
                self._modules.insert(0, self._modules.pop(index))
                return module
        return None

    def guess_inline(self, namespace: tuple[str, ...], type: Type) -> bool:
        # The name for display leaves inline namespaces out.
        shown, word = (
            (type.native and type.native.GetDisplayTypeName()) or type.name,
            f"{namespace[-1]}::",
        )
        return word not in shown and "<" not in type.name.split(word)[0]

    def find_merged(self, type: Type) -> Ambiguous | None:
        """LLDB takes the instances of a template in one module to be one type if their names and
        sizes are equal, although each unit or function may have given it its own `TypedValue`."""
        namesakes = self._clash_in(type) if "<" in type.name else []
        if not namesakes or not self._has_lost_definitions(type):
            return None
        return Ambiguous(
            type.name,
            f"the program has {len(namesakes)} different types named "
            f"'{namesakes[0].parsed[2]}', and LLDB does not keep their templates apart",
        )

    def may_confuse(self, type: Type) -> bool:
        if self._clash_in(type) or without_functions(type.name) != type.name:
            return True
        # LLDB gives `void` for some local classes, and spells Rust's arrays as C does.
        if LOST_ARGUMENT.search(type.name) or (self.lost_arguments.has_rust and "[" in type.name):
            return True
        if self.lost_arguments.has_rust:
            return any(map(self.is_merged, plain_classes(type, False)))
        words = unscoped_words(type.parsed)
        if any(len(self._namesakes(word, type)) != 1 for word in words):
            return True
        is_shared = not words and not is_unit_local(type.name)
        return not is_shared and any(map(self.is_merged, plain_classes(type, False)))

    def is_merged(self, type: Type) -> bool:
        """LLDB makes one type of those that have one name and size, also in different functions."""
        if self.lost_arguments.has_rust:
            return not type.name.startswith(RUST_LIBRARY) and has_exact_namesakes(type)
        return ("::" not in type.name or is_unit_local(type.name)) and has_exact_namesakes(type)

    def _namesakes(self, word: str, near: Type) -> list[Type]:
        """The different types of this name in no namespace or an anonymous one."""
        return distinct(map(self.type, in_module_of(near.native, self.search.named(word))))

    def _clash_in(self, type: Type) -> list[Type]:
        """The different types in its module that share a name with it or one of its arguments."""
        is_shared = is_named_uniquely(type.parsed) and not is_unit_local(type.name)
        if is_shared and not self.lost_arguments.has_rust:
            return []
        if type not in self._clashes:
            self._clashes[type] = []
            for each in plain_classes(type, False):
                # A Rust program may have two versions of one crate.
                is_rust = self.lost_arguments.has_rust and not each.name.startswith(RUST_LIBRARY)
                if "::" not in each.name or is_unit_local(each.name) or is_rust:
                    natives = [
                        it for it in self.search.named(each.name) if it.GetName() == each.name
                    ]
                    namesakes = distinct(map(self.type, in_module_of(type.native, natives)))
                    if len(namesakes) > 1:
                        self._clashes[type] = namesakes
        return self._clashes[type]

    def _has_lost_definitions(self, type: Type) -> bool:
        """Whether the debug info may define this template twice with one name and size."""
        facts, parts = self.debug_facts_of(type), visible_parts(type.name)
        scopes = [part.split("<")[0] for part in parts[:-1]]
        # With clang's `-gsimple-template-names`, all instances have the template's bare name.
        spellings = self.search.spellings.of_part(parts[-1]) or [parts[-1].split("<")[0]]
        count = 0
        for spelling in spellings:
            entries = (
                None if facts is None else facts.definitions(scopes, spelling, MOST_DEFINITIONS)
            )
            if entries is None:
                return True
            sizes = [each.attributes.get(DW_AT_BYTE_SIZE, (0, 0))[1] for each in entries]
            if sizes.count(type.size) > 1:
                return True
            count += len(entries)
        return not count

    def find_symbol(self, scope: str, name: str) -> Symbol | None:
        def variable_key(value: Any) -> tuple[str, object]:
            native, address = value.GetType().GetCanonicalType(), variable_address(value)
            if address is not None and native.GetName().startswith("const "):
                with contextlib.suppress(Fault):
                    return native.GetName(), self.memory.read(address, native.GetByteSize())
            return native.GetName(), bytes_of(value) if address is None else address

        def look_up(is_first: bool = False) -> Any:
            # The name of a variable has the demangler's spelling of the template arguments.
            is_in_template = "<" in scope
            wanted = parse_name(scope + name)
            query, most = (name, MOST_STATIC_MEMBERS) if is_in_template else (scope + name, 64)
            found = self.target.FindGlobalVariables(query, most)
            values = [found.GetValueAtIndex(index) for index in range(found.GetSize())]
            named = [
                (own, value)
                for value in values
                if abbreviates(wanted, own := parse_name(value.GetName() or ""))
                and not is_c_library(value.GetAddress().module)
            ]
            exact = [value for own, value in named if own == wanted]
            if is_first and all(it.GetValueType() == lldb.eValueTypeVariableStatic for it in exact):
                require_one_variable(scope + name, map(variable_key, exact))
            if exact or len({own for own, _ in named}) != 1:
                return next(iter(exact), None)
            return named[0][1]

        def locate() -> int:
            value = look_up()
            address = None if value is None else variable_address(value)
            if address is None:
                raise failed("a global variable has no address now")
            return address

        value = look_up(is_first=True)
        if value is None:
            return None
        if variable_address(value) is None:
            return self.constant(value)
        return Symbol(self.type(value.GetType()), None, locate)

    def constant(self, value: Any) -> Symbol | None:
        if not value.IsValid() or value.GetError().Fail():
            return None
        type = self.type(value.GetType())
        if not type.is_scalar:
            return None
        return Symbol(type, self.reader(type)(self.memory.to_scratch(bytes_of(value))))

    def search_enumerator(self, scopes: list[str], name: str) -> Symbol | None:
        if self._enums is None:
            self._enums = [self.type(native) for native in self._native_enums()]
        for scope in scopes:
            for type in self._enums:
                if name in type.enumerators and [*scopes_of(type.name), ""][0] == scope:
                    return Symbol(type, type.enumerators[name])
        return None

    def _native_enums(self) -> Iterator[Any]:
        frame = self.target.GetProcess().GetSelectedThread().GetSelectedFrame()
        modules = [self.target.GetModuleAtIndex(0), frame.GetModule()]
        sources = [each for each in modules if each.GetNumCompileUnits() <= SEARCHED_UNITS]
        for source in sources if is_c_library(modules[1]) else (*sources, frame.GetCompileUnit()):
            found = source.GetTypes(lldb.eTypeClassEnumeration)
            yield from (found.GetTypeAtIndex(index) for index in range(found.GetSize()))

    def spells_rust_as_c(self, type: Type) -> bool:
        return self.lost_arguments.has_rust

    def with_constants(self, name: Name) -> Name:
        return self.lost_arguments.restored(name)


class LldbType(Type):
    program: LldbTypes
    known_ambiguity: Ambiguous | None = None
    _is_shown_wrongly: bool | None = None
    _tags: tuple[int, list[int | None]] | None = None
    _arguments: list[Type] | None = None

    def __init__(self, program: LldbTypes, native: Any, name: str) -> None:
        kind = kind_of(native)
        size = native.GetByteSize()
        super().__init__(program, kind, name, size, native)
        self._may_be_merged = kind == "class"
        if kind in ("int", "enum"):
            integer = native.GetEnumerationIntegerType() if kind == "enum" else native
            self.signed = bool(integer.GetCanonicalType().GetTypeFlags() & lldb.eTypeIsSigned)
            self.is_character = self.name in CHARACTER_NAMES
        elif kind == "array":
            self.size = 0 if self.name.endswith("[]") else size
            self.length = self.size // max(self.target.size, 1)
            self._resize_for_declared_elements()
        elif kind == "class" and size == 1 and program.spells_rust_as_c(self):
            # LLDB gives Rust's empty structs the one byte that they would have in C++.
            self.size = int(self.has_variants or any(member.type.size for member in self.members))

    @lazy
    def has_variants(self) -> bool:
        return self.kind == "class" and self.native.GetFieldAtIndex(0).GetName() == "$variants$"

    @lazy
    def module(self) -> KnownModule | None:
        return self.program.module_of(self.native)

    @lazy
    def _is_defined(self) -> bool:
        return bool(self.native.IsTypeComplete())

    def may_be_defined_elsewhere(self) -> bool:
        """A search by name goes through all instances of a template, and most templates have
        empty bases. So a class is taken to be empty where LLDB would say if it was not."""
        if not self._is_defined:
            return True
        if self.size > 1 or not may_be_declared(self.native):
            return False
        facts = self.module.facts if MARKS_DECLARED_CLASSES and self.module else None
        return not facts or not facts.has_readable_types() or facts.confuses_debuggers()

    def _resize_for_declared_elements(self) -> None:
        """LLDB counts one byte for an element whose class only another module defines."""
        element, target = self.native.GetArrayElementType(), self.target
        if self.size and target.size > (element.GetByteSize() or target.size):
            self.length = self.size // element.GetByteSize()
            # LLDB cannot show such an array by itself.
            self.size, self.native = self.length * target.size, None

    def load_name(self) -> Name:
        name = super().load_name()
        lost = self.program.lost_arguments
        is_template = self.kind == "class" and name[0] == "name" and name[3] is not None
        if is_template and "'" in self.name:
            name = (*name[:3], tuple(map(self._with_sign_of_type, itertools.count(), name[3])))
        if is_template and self.native.GetNumberOfTemplateArguments() > len(name[3]):
            return self._with_default_arguments(name)
        if self.name.endswith("<>"):
            return lost.restored(name)
        return lost.with_unsized(name, self) if lost.has_rust else name

    def _with_sign_of_type(self, index: int, argument: Name) -> Name:
        """LLDB writes `(unsigned char)200` as a character, which reads as -56."""
        basic = self.native.GetTemplateArgumentType(index).GetCanonicalType().GetBasicType()
        is_unsigned = argument[0] == "int" and basic == lldb.eBasicTypeUnsignedChar
        return with_true_value(argument, argument[1] % 256) if is_unsigned else argument

    def _with_default_arguments(self, name: Name) -> Name:
        """LLDB's names leave out the arguments that the debug info marks as defaults."""
        native, known = self.native, list(name[3])
        for index in range(len(known), native.GetNumberOfTemplateArguments()):
            is_type = native.GetTemplateArgumentKind(index) == lldb.eTemplateArgumentKindType
            argument = native.GetTemplateArgumentType(index).GetCanonicalType()
            known.append(parse_name(argument.GetName() or "") if is_type else None)
        if None in known:
            # Only the compiler's name has the value of an argument that is no type.
            spellings = self.program.search.spellings.of_part(visible_parts(self.name)[-1])
            instances = {parse_name(without_functions(each))[3:] for each in spellings}
            fitting = [
                each[0]
                for each in instances
                if each
                and len(each[0]) == len(known)
                and all(own is None or abbreviates(own, it) for own, it in zip(known, each[0]))
            ]
            if len(fitting) != 1:
                return name
            known = [own or other for own, other in zip(known, fitting[0])]
        return (*name[:3], tuple(known))

    def load_target(self) -> Type:
        native = self.native
        if self.kind == "array":
            is_vector = native.IsVectorType()
            target = native.GetVectorElementType() if is_vector else native.GetArrayElementType()
        else:
            target = (
                native.GetPointeeType() if self.kind == "pointer" else native.GetDereferencedType()
            )
        return self.program.type(target)

    def load_bases(self) -> list[Member]:
        """Choosing a layout needs only these, and LLDB would have to lay out each member's type."""
        bases, members = self.native.get_bases_array(), []
        virtual = {base.GetName() for base in self.native.get_vbases_array()} if bases else ()
        for base in bases:
            name, type = base.GetName(), self.program.type(base.GetType())
            offset = None if name in virtual else base.GetOffsetInBits()
            members.append(Member(name, type, offset, 0, True))
        return members

    def load_members(self) -> list[Member]:
        members, type_of = list(self.bases), self.program.type
        for index, field in enumerate(self.native.get_fields_array()):
            name, bits = field.GetName() or "", field.GetBitfieldSizeInBits()
            if not index and name == "$variants$":
                return self._variants()
            # A nameless bit-field is padding.
            if not name.startswith("_vptr") and (name or not field.IsBitfield()):
                members.append(
                    Member(name, type_of(field.GetType()), field.GetOffsetInBits(), bits)
                )
        return members

    def _variants(self) -> list[Member]:
        members = []
        for variant in self.native.GetFieldAtIndex(0).GetType().get_fields_array():
            for field in variant.GetType().get_fields_array():
                if field.GetName() == "value":
                    type = self.program.type(field.GetType())
                    name = type.name[len([*scopes_of(type.name), ""][0]) :].split("<")[0]
                    # LLDB puts it after the tag, but its fields count from the start of the enum.
                    members.append(Member(name, type, 0))
        return members

    def find_variant(self, address: int) -> str | None:
        """LLDB writes each variant's tag into a name, but does not say where a tag lies, and may
        cut it to 32 bits. That is no loss if every variant has one: it is then at the start."""
        if self._tags is None:
            self._tags = variant_tags(self.native)
        size, numbers = self._tags
        if len(numbers) != len(self.members) or None in numbers:
            return None
        tag = self.program.memory.integer(self.program.memory.read(address, size))
        return self.members[numbers.index(tag)].name if tag in numbers else None

    def load_enumerators(self) -> dict[str, int]:
        bits, half = 8 * self.size, self.signed << 8 * self.size - 1
        return {
            member.GetName(): (member.GetValueAsSigned() + half) % (1 << bits) - half
            for member in self.native.get_enum_members_array()
        }

    def declares_vtable(self) -> bool:
        return bool(self.native.IsPolymorphicClass())

    def is_complete(self) -> bool:
        if self.kind == "array":
            return not self.name.endswith("[]") or self.program.spells_rust_as_c(self)
        return self._is_defined

    def may_lack_members(self) -> bool:
        return may_be_declared(self.native) and not self.program.find_types(self.name, None)

    def ambiguity(self) -> Ambiguous | None:
        if self._may_be_merged:
            self._may_be_merged = False
            self.known_ambiguity = self.known_ambiguity or self.program.find_merged(self)
        return self.known_ambiguity

    def may_be_confused(self) -> bool:
        return bool(self.known_ambiguity) or self.program.may_confuse(self)

    def is_likely_wrong(self) -> bool:
        """The standard libraries' templates are left to LLDB's own formatters."""
        if self.kind != "class" or self.name.startswith(RUST_LIBRARY):
            return False
        if "<" not in self.name:
            return self.program.lost_arguments.has_rust and self.program.is_merged(self)
        return not self.has_variants and bool(self.ambiguity() or LOST_ARGUMENT.search(self.name))

    def has_own_members(self) -> bool:
        is_copy = self.module is None
        return not (is_copy or "<" in self.name or self.program.is_merged(self))

    def possible_modules(self) -> list[DebugFacts]:
        # The type of an expression's result is a copy that belongs to no module.
        if self.native is None or self.module is not None:
            return super().possible_modules()
        return [each for each in self.program.all_debug_facts() if each.has_readable_types()]

    def is_shown_wrongly(self) -> bool:
        """LLDB drops the sign of a bit-field of `signed char`."""
        if self._is_shown_wrongly is None:
            self._is_shown_wrongly = self.kind == "array" and self.target.is_shown_wrongly()
            self._is_shown_wrongly |= any(
                (0 < each.bit_size < 8 and each.type.signed and each.type.size == 1)
                or each.type.is_shown_wrongly()
                for each in self.members
            )
        return self._is_shown_wrongly

    def declared_alignment(self) -> int | None:
        return int(self.native.GetByteAlign()) if hasattr(self.native, "GetByteAlign") else None

    def argument_types(self) -> list[Type]:
        if self._arguments is None:
            count = self.native.GetNumberOfTemplateArguments() if self.kind == "class" else 0
            arguments = (self.native.GetTemplateArgumentType(index) for index in range(count))
            self._arguments = [self.program.type(each) for each in arguments if each.IsValid()]
        return self._arguments

    def nested_type(self, name: str) -> Type | None:
        if self.kind != "class" or not hasattr(self.native, "FindDirectNestedType"):
            return None
        native = self.native.FindDirectNestedType(name)
        return self.program.type(native) if native.IsValid() else None

    def static_member(self, name: str) -> Symbol | None:
        if self.kind != "class" or not hasattr(self.native, "GetStaticFieldWithName"):
            return None
        field = self.native.GetStaticFieldWithName(name)
        if not field.IsValid():
            return None
        return self.program.constant(field.GetConstantValue(self.program.target))
