"""Writes a random C++ program: a header, two units and a shared library, and layouts for it.

Names come from short lists, so that different types often share one. They may do so wherever C++
allows it: in anonymous namespaces, in functions, and in the library, which hides its symbols.
"""

import itertools
import random
import re
from dataclasses import dataclass, field

import cxx_containers as containers
from cxx_types import (
    BYTES,
    INTEGERS,
    SCALARS,
    STRING,
    Alias,
    Array,
    Container,
    Enum,
    Record,
)

NAMESPACES = ["app", "detail", "v2", "__1", "_V2", "debian3", "__cxx11", "lts_2024"]
DECOY_NAMESPACES = ["v1", "__2", "_V3", "__cxx20"]
TYPES = ["Item", "Item", "Item", "Node", "Node", "Cell", "Entry", "Link", "Vec", "Kind"]
MEMBERS = "abcdefghijklmnopqrstuvwxyz"
# Each unit and function declares a type of this name, and often puts it in the same template.
SHARED_NAME = "Item"
CONSTANTS = ["3", "-1", "(short)-2", "8ul", "5u", "7ll", "true", "'x'", "(unsigned char)200"]
# The most values in one variable, and in a type that others contain.
MAX_WEIGHT = 40
MAX_PART_WEIGHT = 10


@dataclass(frozen=True)
class Namespace:
    # What opens each level, such as "inline namespace v2".
    openings: tuple[str, ...] = ()
    # The names that cannot be left out, each with its "::".
    prefix: str = ""

    def child(self, name, inline=False):
        opening = f"{'inline ' * inline}namespace {name}".strip()
        return Namespace(
            (*self.openings, opening), self.prefix + ("" if inline or not name else f"{name}::")
        )

    def around(self, code):
        return "".join(f"{o} {{ " for o in self.openings) + code + " }" * len(self.openings)


@dataclass
class Scope:
    """The header, a unit or a function: what it can use, and what it has declared."""

    kind: str
    types: list = field(default_factory=list)
    names: set = field(default_factory=set)
    lines: list = field(default_factory=list)
    inherited: int = 0

    def inner(self, kind):
        names = set() if kind == "function" else self.names - {SHARED_NAME}
        return Scope(kind, list(self.types), names, inherited=len(self.types))


class CxxProgram:
    """`files` has the text of each file, and `variables` the declaration of each global.

    A `portable` program has only what the check of Natvis can take: one file, no standard
    containers, and no name that Visual Studio would spell otherwise than the source does.
    """

    def __init__(self, seed, portable=False):
        self.seed, self.portable = seed, portable
        self.random = random.Random(seed)
        self.numbers = itertools.count(1)
        self.variables, self.places, self.layouts = {}, {}, []
        self.namespaces = self._namespaces()
        self.headers = [] if portable else self.random.sample([*containers.STANDARD, "string"], 2)
        self.templates = self.random.sample(list(containers.OWN.values()), 4)
        self.templates += [t for name in self.headers for t in containers.STANDARD.get(name, [])]
        self.random.shuffle(self.templates)
        self.keys = self.random.sample(INTEGERS, 2)
        # Records of these names have a layout, whichever unit declares them.
        self.described = {
            namespace.prefix + self.random.choice(["Item", "Node"])
            for namespace in self.random.sample(self.namespaces, 2)
            if namespace.prefix
        }
        self.layouts += [f"layout {n} {{ field marked = mark; }}" for n in sorted(self.described)]
        self.files = self._files()

    def chance(self, probability):
        return self.random.random() < probability

    def _namespaces(self):
        found, taken = [Namespace()], set()
        # The check of Natvis takes a name with "__" for one of the standard library's.
        names = [name for name in NAMESPACES if not (self.portable and "__" in name)]
        while len(found) < 6:
            parent, name = self.random.choice(found), self.random.choice(names)
            if len(parent.openings) < 3 and parent.prefix + name not in taken:
                taken.add(parent.prefix + name)
                is_inline = not self.portable and self.chance(0.45)
                # If all were inline, the names for types would run out.
                is_inline &= len(found) < 5 or any(namespace.prefix for namespace in found)
                found.append(parent.child(name, is_inline))
        return found

    def _qualified(self, text):
        return re.sub(r"@(\w+)", lambda name: self.places[name[1]], text)

    def _files(self):
        header = Scope("header", names={SHARED_NAME})
        instances = self._declare_templates(header)
        self._declare_types(header, 4)
        exported = [containers.EXPORTED_CODE, *(f"template struct {i};" for i in instances)]
        exported = self._qualified("\n".join(exported))
        shared = [
            '#include "support.hpp"',
            '#define EXPORT __attribute__((visibility("default")))',
            *header.lines,
        ]
        units = ["main"] if self.portable else ["main", "other", "library"]
        code = {unit: self._unit(header, unit) for unit in units}
        code[units[-1]].insert(0, exported)
        if "string" in self.headers:
            code["library"].append("std::string g_defines_the_type;")
        calls = " ".join(f"run_{unit}();" for unit in units)
        code["main"].append("truth::Everything EVERYTHING;")
        code["main"].append(f"int main() {{ truth::begin({self.seed}); {calls} truth::crash(); }}")
        shared += [f"EXPORT void run_{unit}();" for unit in units]
        includes = [f"#include <{name}>" for name in self.headers]
        if self.portable:
            files = {"main.cpp": shared + code["main"]}
        else:
            files = {f"{unit}.cpp": ['#include "shared.hpp"', *code[unit]] for unit in units}
            files["shared.hpp"] = includes + shared
        files["program.layout"] = map(self._qualified, self.layouts)
        return {name: "\n".join(lines) + "\n" for name, lines in files.items()}

    def _place(self, header, name, definition, namespace=None):
        namespace = namespace or self.random.choice(self.namespaces)
        self.places[name] = namespace.prefix + name
        header.names.add(namespace.prefix + name)
        # Without the leading "::", a nearer namespace of the same name could hide this one.
        header.lines.append(namespace.around(self._qualified(definition.replace("@", "::@"))))
        return namespace

    def _declare_templates(self, header):
        """Returns the instances of `Store` that the library has to define."""
        for name, definition in (containers.PARTS | containers.EXPORTED).items():
            self._place(header, name, definition)
        self._place(header, "Owner", containers.OWNER)
        self.layouts += [containers.STORE_LAYOUT, containers.OWNER_LAYOUT]
        for name, template in containers.OWN.items():
            if template in self.templates or name == "Vec":
                home = self._place(header, name, template.definition)
                self.layouts.append(template.layout)
            if name == "Vec":
                decoy = home.child("v1" if self.portable else self.random.choice(DECOY_NAMESPACES))
                header.lines.append(decoy.around(containers.DECOY))
                self.places["Decoy"] = decoy.prefix + "Vec"
        instances = []
        for element in self.random.sample(INTEGERS, 2):
            name = f"::{self.places['Store']}<{element.name}>"
            header.lines.append(f"extern template struct {name};")
            header.types.append(Record(name, {"kept": element}, marked="kept"))
            instances.append(name)
        return instances

    def _unit(self, header, name):
        unit = header.inner(name)
        self._declare_types(unit, 4)
        variables = {}
        for number in range(3 if name == "library" else 5 + 5 * self.portable):
            variable = f"g_{name}{number}"
            if number < 3 or self.portable:
                chosen = self._variable_type(unit, clashes=number == 0)
                self.variables[variable] = chosen.declare(variable) + ";"
            else:
                function = unit.inner("function")
                self._declare_types(function, 2)
                chosen = self._variable_type(function, clashes=self.chance(0.6))
                # `unsigned long()` is no expression.
                value = f"({chosen.name})0" if chosen in SCALARS else f"{chosen.name}()"
                body = "\n  ".join([*function.lines, f"return {value};"])
                unit.lines.append(f"static auto make{number}() {{\n  {body}\n}}")
                self.variables[variable] = f"auto {variable} = make{number}();  // {chosen.name}"
            unit.lines.append(self.variables[variable])
            variables[variable] = chosen
        steps = [f"  {t.fill(variable, 0)}" for variable, t in variables.items()]
        steps += [
            f'  key("{variable}"); {t.write(variable, 0)}' for variable, t in variables.items()
        ]
        return [*unit.lines, f"void run_{name}() {{", "  using namespace truth;", *steps, "}"]

    def _variable_type(self, scope, clashes):
        if clashes:
            return self._apply(self.templates[0], scope.types[scope.inherited], scope)
        return self._type(scope, MAX_WEIGHT, nested=0.95)

    def _type(self, scope, room, nested=0.4):
        """Any type that this scope can name, of about `room` values at most."""
        if room >= 3 and self.chance(nested):
            return self._instance(scope, room)
        own = scope.types[scope.inherited :]
        declared = [
            t for t in (own if own and self.chance(0.7) else scope.types) if t.weight <= room
        ]
        if declared and self.chance(0.75 if nested else 0.3):
            return self.random.choice(declared)
        if "string" in self.headers and self.chance(0.5):
            return STRING
        return self.random.choice(SCALARS)

    def _instance(self, scope, room):
        element = self._type(scope, room // 2, nested=0.3)
        if self.chance(0.1):
            members = {"data": element, "used": INTEGERS[1]}
            return Record(f"::{self.places['Decoy']}<{element.name}>", members)
        if self.chance(0.1):
            second = self._type(scope, room // 2)
            name = f"::{self.places['Pair']}<{element.name}, {second.name}>"
            return Record(name, {"first": element, "second": second})
        return self._apply(self.random.choice(self.templates), element, scope)

    def _apply(self, template, element, scope):
        enums = [t for t in scope.types if isinstance(t, Enum)]
        constants = CONSTANTS + [f"{t.name}::{next(iter(t.enumerators))}" for t in enums]
        name = (
            self._qualified(template.spelling.replace("@", "::@"))
            .replace("$K", self.random.choice(self.keys).name)
            .replace("$V", self.random.choice(constants))
            .replace("$T", element.name)
        )
        return template.instance(name, element)

    def _declare_types(self, scope, count):
        kinds = [self._struct] * 5 + [self._union, self._alias, self._derived_container]
        kinds += [self._enum] * (not self.portable) + [self._shape] * (scope.kind != "function")
        for _ in range(count):
            namespace, name = self._new_name(scope)
            is_local = scope.kind == "function"
            qualified = name if is_local else f"::{namespace.prefix}{name}"
            # A layout for this name expects a struct.
            described = qualified[2:] in self.described
            declare = self._struct if described else self.random.choice(kinds)
            declared, definition = declare(scope, name, qualified)
            scope.types.append(declared)
            scope.lines.append(namespace.around(definition))

    def _new_name(self, scope):
        while True:
            # Most go in few namespaces, so that their whole names clash.
            namespace = self.random.choice(self.namespaces[: self.random.choice([1, 2, 6])])
            is_first = SHARED_NAME not in scope.names
            if is_first or scope.kind == "function":
                namespace = Namespace()
            if not self.portable and scope.kind not in ("header", "function"):
                # Two units of one program may share a name only in anonymous namespaces.
                is_own = scope.kind != "other"
                namespace = namespace if is_own and self.chance(0.5) else namespace.child("")
            name = SHARED_NAME if is_first else self.random.choice(TYPES)
            if namespace.prefix + name not in scope.names:
                scope.names.add(namespace.prefix + name)
                return namespace, name

    def _members(self, scope, names, count):
        """The members by name, and their declarations."""
        members, lines = {}, []
        for _ in range(count):
            name = next(names)
            if self.chance(0.2):
                for bit_field in (name, next(names)):
                    members[bit_field] = self.random.choice([t for t in SCALARS if t.bits])
                    width = self.random.randint(1, members[bit_field].bits)
                    lines.append(f"{members[bit_field].declare(bit_field)} : {width};")
            elif self.chance(0.1):
                overlaid = {n: self.random.choice(INTEGERS) for n in (name, next(names))}
                members |= overlaid
                lines.append(f"union {{ {_declarations(overlaid)} }};")
            else:
                member = self._type(scope, MAX_PART_WEIGHT // count, nested=0.4)
                # Debuggers show an array of bytes as text.
                if self.chance(0.15) and _resolved(member) not in BYTES:
                    member = Array(member, 2)
                members[name] = member
                lines.append(f"{member.declare(name)};")
        return members, lines

    def _struct(self, scope, name, qualified):
        inherited, bases, base_names = {}, [], frozenset()
        candidates = [t for t in scope.types if isinstance(t, Record) and t.can_be_base]
        for base in self.random.sample(candidates, min(len(candidates), self.random.randint(0, 2))):
            if base.weight <= MAX_PART_WEIGHT // 2 and not inherited.keys() & base.members.keys():
                inherited |= base.members
                base_names |= base.class_names
                bases.append("virtual " * self.chance(0.3) + base.name)
        # Most start at "a", so that types of one name differ only in their members' types.
        letters = MEMBERS[self.random.choice([0, 0, 8]) :]
        names = (letter for letter in letters if letter not in inherited)
        members, lines = self._members(scope, names, self.random.randint(1, 3))
        marked = "mark" if qualified[2:] in self.described else None
        if marked:
            members[marked] = self.random.choice(INTEGERS)
            lines.append(f"{members[marked].declare(marked)};")
        if self.chance(0.2):
            lines.append(f"virtual void method{next(self.numbers)}() {{}}")
        if scope.kind != "function" and self.chance(0.15):
            lines.append("static constexpr int kLimit = 9;")
        record = Record(qualified, inherited | members, marked=marked, can_be_base=not marked)
        record.class_names = base_names | {name}
        heading = f"struct {name}{' : ' * bool(bases)}{', '.join(bases)}"
        return record, self._definition(heading, lines, base_names)

    def _definition(self, heading, lines, base_names):
        """Uses an alias for any local type that the name of a base class would hide."""
        aliases, body = "", " ".join(lines)
        for name in sorted(base_names):
            alias = f"Outer{name}"
            body, uses = re.subn(rf"(?<![:\w]){name}\b", alias, body)
            aliases += f"using {alias} = {name}; " * bool(uses)
        return f"{aliases}{heading} {{ {body} }};"

    def _union(self, scope, name, qualified):
        members = {member: self.random.choice(INTEGERS) for member in MEMBERS[:3]}
        return Record(qualified, members), f"union {name} {{ {_declarations(members)} }};"

    def _enum(self, scope, name, qualified):
        first, number = self.random.randint(0, 2), next(self.numbers)
        enumerators = {f"k{word}{number}": first + i for i, word in enumerate(["Red", "Green"])}
        listed = ", ".join(f"{enumerator} = {value}" for enumerator, value in enumerators.items())
        keyword = self.random.choice(["enum", "enum class"])
        underlying = self.random.choice(INTEGERS + BYTES).name
        return Enum(qualified, enumerators), f"{keyword} {name} : {underlying} {{ {listed} }};"

    def _alias(self, scope, name, qualified):
        target = self._type(scope, MAX_PART_WEIGHT)
        return Alias(qualified, target), f"typedef {target.declare(name)};"

    def _derived_container(self, scope, name, qualified):
        element = self._type(scope, 3, nested=0)
        base = containers.OWN["Vec"].instance(f"::{self.places['Vec']}<{element.name}>", element)
        # In Natvis, an inherited entry hides the members that a class adds.
        count = 0 if self.portable else self.random.randint(0, 1)
        members, lines = self._members(scope, iter(MEMBERS), count)
        definition = self._definition(f"struct {name} : {base.name}", lines, {"Vec"})
        return Record(qualified, members, container=base), definition

    def _shape(self, scope, name, qualified):
        """A class that is only ever reached through a pointer to its base."""
        members, lines = self._members(scope, iter(MEMBERS), self.random.randint(1, 2))
        derived = Record(qualified, members)
        owner = Container(
            f"::{self.places['Owner']}",
            derived,
            f"auto& $e = *new {qualified}(); $x.shape = &$e; FILL($e);",
            f"auto& $e = *({qualified}*)$x.shape; open('{{'); key(\"held\"); WRITE($e); "
            "close('}');",
            items=1,
        )
        return owner, f"struct {name} : ::{self.places['Shape']} {{ {' '.join(lines)} }};"


def _declarations(members):
    return " ".join(f"{member.declare(name)};" for name, member in members.items())


def _resolved(declared):
    return _resolved(declared.target) if isinstance(declared, Alias) else declared
