"""Binds a layout's expressions to one concrete type."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator, Sequence

from ..faults import BindError, Omitted, failed, most_telling, suggestion
from ..limits import METHOD_DEPTH
from ..names import spellings
from ..typeinfo.exact_types import exact_alignment
from ..typeinfo.model import Step, Symbol, Type
from ..typeinfo.patterns import Captures, matching_layouts
from ..typeinfo.scope import Scope
from ..typeinfo.typed_value import PLAIN, Format
from ..typeinfo.variants import holds_variant
from .code_builder import Term
from .dynamic import DYNAMIC_FUNCTIONS, dynamic_name, dynamic_object, type_finder
from .functions import built_in_call, string_literal
from .operators import Operators, path_to_base, to_single
from .overloads import behave_alike, call_overloaded

GLOBAL_SCOPE = ("name", None, "", None)
# The last operand of these forms is their place in the layout file.
LOCATED = (
    *("name", "capture", "member", "method", "cast", "argument", "overloaded"),
    *("sizeof_type", "alignof"),
)
ENCODINGS = ("ansi", "utf8", "utf16", "utf32")
LITERAL_UNITS = {"": "char", "L": "wchar_t", "u": "char16_t", "U": "char32_t"}
KEEP_UNUSED = (
    "either the layout is for another version of the code, or the compiler left out an unused "
    "constant or typedef, which -fno-eliminate-unused-debug-types keeps"
)


def no_pointer() -> int:
    raise failed("no 'pointer' statement applies")


def applies_to_view(statement: dict[str, Any], view: str | None) -> bool:
    return view in statement.get("only", [view]) and view not in statement.get("except", [])


class Expressions:
    """Turns expressions into terms.

    An expression is a list: the name of its form, then its operands. The method `_FORM` binds each
    form.
    """

    def __init__(
        self,
        operators: Operators,
        this: Term,
        captures: Captures,
        file: str,
        arguments: Sequence[Term] = (),
        depth: int = 0,
    ) -> None:
        self.operators = operators
        self.builder = operators.builder
        self.program = operators.program
        self.this = this
        self.scope = Scope(this.type, captures)
        self.file = file
        self.arguments = arguments
        self.depth = depth
        self.variables: dict[str, Term] = {}
        # By the identity of each expression, which is kept so that no other can take its place.
        self._bound: dict[int, tuple[Term, list[Any]]] = {}

    def declare(self, name: str, variable: Term) -> None:
        self.variables[name] = variable
        self._bound.clear()

    def bind(self, expression: list[Any]) -> Term:
        if known := self._bound.get(id(expression)):
            return known[0]
        form, *operands = expression
        where = operands.pop() if form in LOCATED else ""
        try:
            term: Term = getattr(self, f"_{form}")(*operands)
        except BindError as error:
            self.locate(error, where)
            raise
        self._bound[id(expression)] = term, expression
        return term

    def locate(self, error: BindError, where: str) -> None:
        if where and not error.where:
            error.where = self.file + where if where.startswith(":") else where

    def value(self, expression: list[Any]) -> Term:
        """Binds an expression as a number or pointer. A smart pointer gives the pointer that it
        holds.
        """
        return self._scalar(self.bind(expression))

    def test(self, expression: list[Any]) -> str:
        term = self.value(expression)
        return (
            self.builder.cached(term.code)
            if term.constant is None
            else str(int(bool(term.constant)))
        )

    def count(self, expression: list[Any]) -> str:
        """Code for a size or a length. A 64-bit one with its highest bit set is negative."""
        term = self.operators.integer(self.bind(expression))
        return self.operators.convert(term, self.operators.long_long).code

    def item(self, shown: dict[str, Any]) -> str:
        """Code that gives the `TypedValue` for `value as format`."""
        if len(shown) == 1:
            return self._item(shown["value"], shown, PLAIN)
        format = Format(**{key: shown[key] for key in Format._fields if key in shown})
        return self._item(shown["value"], shown, PLAIN if format == PLAIN else format)

    def _item(self, value: list[Any], shown: dict[str, Any], format: Format) -> str:
        constant = self.builder.constant
        if value[0] == "either":
            code: str = first_that_binds(value[1:], lambda each: self._item(each, shown, format))
            return code
        if value[0] == "call" and value[1] in DYNAMIC_FUNCTIONS:
            return self._dynamic_item(dynamic_object, value, format)
        if value[:2] == ["call", "nameof"] and value[2][0] != "capture":
            return self._dynamic_item(dynamic_name, value[2], format)
        term = self.bind(value)
        if value[:2] == ["call", "base"]:
            format = format._replace(static=True)
        # `enum { kSize = 5 }` is an old way to write a constant, whose number is what is wanted.
        is_constant = term.type.kind == "enum" and term.constant is not None
        if is_constant and not format.style and not f"_{term.type.name[-1:] or ' '}".isidentifier():
            term = self.operators.promote(term)
        unit = term.type.target if term.type.kind in ("pointer", "array") else None
        is_text = unit is not None and unit.is_character
        # `wchar_t` has 16 bits on Windows, so a Natvis file calls every wide string UTF-16.
        if format.style == "utf16" and unit and is_text and unit.size == 4:
            format = format if term.has_16_bit_units else format._replace(style="utf32")
        if term.is_flexible and (format.style in ENCODINGS or (is_text and not format.style)):
            term = self.operators.load(term)
        parts = [constant(term.type), term.code, "None"]
        if not term.is_place:
            parts = [constant(term.type), "None", term.code]
        if "length" in shown:
            if term.type.kind == "class":
                term = self._scalar(term)
                parts = [constant(term.type), "None", term.code]
            if term.type.kind not in ("pointer", "array"):
                raise BindError(f"a length needs a pointer or an array, not {term.type.name}")
            term.type.target.require_complete()
            parts += [constant(format), self.count(shown["length"])]
        elif format is not PLAIN:
            parts.append(constant(format))
        return f"TypedValue({', '.join(parts)})"

    def _dynamic_item(self, show: Callable[..., Any], value: list[Any], format: Format) -> str:
        if value[0] == "either":
            code: str = first_that_binds(value[1:], lambda it: self._dynamic_item(show, it, format))
            return code
        if value[0] != "call" or value[1] not in DYNAMIC_FUNCTIONS:
            raise BindError("'nameof' takes a capture, or an object from 'dynamic' or the like")
        pointer, word = (self.value(each) for each in value[2:4])
        more = None
        for last in value[4:]:
            more = last[1] if last[0] == "string" else self.value(last).constant
        find = type_finder(value[1], self.this.type, pointer, word, more)
        codes = pointer.code, word.code, self.builder.constant(format)
        return self.builder.call(partial(show, find), *codes)

    def type(self, name: list[Any]) -> Type:
        expanded = self._type_name(name)
        try:
            return self.scope.type(expanded)
        except BindError as error:
            raise Omitted(*error.args) from None

    def _type_name(self, name: list[Any] | None) -> Any:
        return self.scope.expand(name, lambda operand: self.bind(operand).type)

    def _int(self, value: int, suffix: str = "") -> Term:
        """`suffix` is C's, with an x if the literal is not decimal."""
        known: dict[tuple[int, str], Term] = self.program.caches["integer literals"]
        if (value, suffix) not in known:
            known[value, suffix] = self.operators.literal(self._literal_type(value, suffix), value)
        return known[value, suffix]

    def _literal_type(self, value: int, suffix: str) -> Type:
        names = ["int", "long", "long long"][suffix.count("l") :]
        signs = ["unsigned "] if "u" in suffix else ["", "unsigned "] if "x" in suffix else [""]
        types = [self.program.basic(sign + name) for name in names for sign in signs]
        fitting = (type for type in types if not value >> 8 * type.size - type.signed)
        return next(fitting, self.program.integer(8, False))

    def _float(self, text: str, single: bool) -> Term:
        type = self.program.basic("float" if single else "double")
        return self.operators.literal(type, to_single(float(text)) if single else float(text))

    def _char(self, value: int, wide: bool) -> Term:
        number = self.operators.literal(self.program.basic("unsigned int"), value)
        return self.operators.convert(number, self.program.basic("char32_t" if wide else "char"))

    def _string(self, text: str, prefix: str = "") -> Term:
        return string_literal(self.program, text, self.program.basic(LITERAL_UNITS[prefix]))

    def _bool(self, value: bool) -> Term:
        return self.operators.literal(self.operators.bool, value)

    def _null(self) -> Term:
        return self.operators.literal(self.program.basic("void").pointer(), 0)

    def _this(self) -> Term:
        return Term(self.this.type.pointer(), self.this.code)

    def _local(self, name: str) -> Term:
        return self.variables[name]

    def _parameter(self, index: int) -> Term:
        return self.arguments[index]

    def _capture(self, name: str) -> Term:
        return self._symbol(self.scope.argument_value(self.scope.capture(name)))

    def _symbol(self, symbol: Symbol) -> Term:
        if symbol.locate is None:
            return self.operators.literal(symbol.type, symbol.constant)
        address = self.builder.cached(self.builder.call(symbol.locate))
        return self.operators.referent(Term(symbol.type, address, True))

    def _name(self, name: str, scope: list[Any] | None = None) -> Term:
        if scope is None and (path := self.this.type.find_member(name)):
            return self._follow(self.this, path)
        scope_name = self._type_name(scope)
        if scope_name == GLOBAL_SCOPE:
            return self._global(name)
        owner = self.this.type if scope is None else self.scope.find_type(scope_name)
        base = path_to_base(self.this.type, owner) if owner else None
        path = owner.find_member(name) if owner else None
        if base is not None and path:
            return self._follow(self.this, base + path)
        symbol = self.scope.symbol(scope_name, name)
        if symbol:
            return self._symbol(symbol)
        error = missing_member(self.this.type if scope is None else self.type(scope), name)
        if str(error).endswith("?"):
            raise error
        raise (BindError if scope is None else Omitted)(f"{error}; {KEEP_UNUSED}")

    def _follow(self, term: Term, path: tuple[Step, ...]) -> Term:
        member = self.operators.follow(term, path)
        if member.type.kind != "array" or member.type.length > 1:
            return member
        is_last = all(
            (other.bit_offset or 0) <= (step.member.bit_offset or 0)
            for step in path
            for other in step.owner.members
        )
        return member._replace(is_flexible=is_last)

    def _global(self, name: str) -> Term:
        symbol = self.program.find_symbol("", name) or self.program.search_enumerator([""], name)
        if symbol is None:
            raise BindError(f"no global '{name}'; {KEEP_UNUSED}")
        return self._symbol(symbol)

    def _member(self, object: list[Any], name: str, scope: list[Any] | None = None) -> Term:
        term = self.bind(object)
        if scope is not None:
            term = self._as_base(term, scope)
        path = term.type.find_member(name)
        if not path and name.lstrip("_").isdigit():
            index = name.lstrip("_")
            path = term.type.find_member(f"__{index}") or term.type.find_member(index)
        if path:
            return self._follow(term, path)
        symbol = self.scope.symbol_in(term.type, name) if term.type.kind == "class" else None
        if symbol:
            return self._symbol(symbol)
        raise missing_member(term.type, name)

    def _as_base(self, term: Term, scope: list[Any]) -> Term:
        base = Scope(term.type, {}).find_type(self._type_name(scope)) or self.type(scope)
        path = path_to_base(term.type, base)
        if path is None:
            raise BindError(f"{base.name} is no base of {term.type.name}")
        return self.operators.follow(term, path)

    def _dereference(self, operand: list[Any]) -> Term:
        return self._pointee(self.value(operand))

    def _pointee(self, pointer: Term) -> Term:
        if pointer.type.kind != "pointer" or pointer.type.target.kind == "void":
            raise BindError(f"cannot dereference {pointer.type.name}")
        return Term(pointer.type.target, pointer.code, True)

    def _address(self, operand: list[Any]) -> Term:
        term = self.bind(operand)
        if not term.is_place:
            raise BindError("cannot take the address of a computed value or a bit-field")
        return Term(term.type.pointer(), term.code)

    def _index(self, object: list[Any], index: list[Any]) -> Term:
        term = self.bind(object)
        try:
            pointer = self._scalar(term)
        except BindError:
            if term.type.kind != "class":
                raise
            return self._call_method(term, "[]", [self.bind(index)])
        return self._pointee(self.operators.binary("+", pointer, self.value(index)))

    def _unary(self, symbol: str, operand: list[Any]) -> Term:
        term = self.value(operand)
        if symbol == "!":
            return self.operators.result(self.operators.bool, f"(not {term.code})", term)
        return self.operators.unary(symbol, term)

    def _binary(self, symbol: str, left: list[Any], right: list[Any]) -> Term:
        operators = self.operators
        a, b = self.value(left), self.value(right)
        if symbol not in ("&&", "||"):
            return operators.binary(symbol, a, b)
        a, b = operators.convert(a, operators.bool), operators.convert(b, operators.bool)
        word = " and " if symbol == "&&" else " or "
        return operators.result(
            operators.bool, f"({word.join(operators.operand_codes(a, b))})", a, b
        )

    def _conditional(self, test: list[Any], then: list[Any], otherwise: list[Any]) -> Term:
        return self.operators.choose(self.test(test), self.bind(then), self.bind(otherwise))

    def _either(self, *alternatives: list[Any]) -> Term:
        term: Term = first_that_binds(alternatives, self.bind)
        return term

    def _ambiguous(self, name: list[Any], as_type: list[Any], as_value: list[Any]) -> Term:
        is_member = name[0] == "name" and not name[1] and self.this.type.find_member(name[2])
        is_type = not is_member and self.scope.find_type(self._type_name(name))
        return self.bind(as_type if is_type else as_value)

    def _cast(self, name: list[Any], operand: list[Any], adjust: bool) -> Term:
        to, term = self.type(name), self.bind(operand)
        if to.is_scalar and not (name[0] == "ref" and term.is_place):
            term = self._scalar(term)
            cast = self.operators.cast(term, to, adjust)
            if to.kind == term.type.kind == "pointer" and to.target.name.endswith("wchar_t"):
                unit = term.type.target
                return cast._replace(has_16_bit_units=unit.is_integer and unit.size == 2)
            return cast
        if not term.is_place or (name[0] != "ref" and path_to_base(term.type, to) is None):
            raise BindError(f"cannot convert {term.type.name} to {to.name}")
        pointer = self.operators.cast(Term(term.type.pointer(), term.code), to.pointer(), adjust)
        return Term(to, pointer.code, True)

    def _argument(self, name: list[Any], operand: list[Any]) -> Term:
        """An argument as its parameter's type. It stays as it is if it has that type already, so
        that its address can still be taken."""
        term = self.bind(operand)
        try:
            to = self.type(name)
        except BindError as error:
            if term.type.is_number:
                self.builder.caveats.append(("an argument is not converted", error))
            return term
        if behave_alike(term.type, to):
            return term
        try:
            if to.is_scalar:
                return self.operators.cast(self._scalar(term), to)
            return self.operators.follow(term, path_to_base(term.type, to) or ())
        except BindError:
            return term

    def _overloaded(self, arguments: list[list[Any]], overloads: list[list[Any]]) -> Term:
        terms = [self.bind(each) for each in arguments]
        return call_overloaded(overloads, terms, self.type, self.bind)

    def _size(self, size: int) -> Term:
        return self.operators.literal(self.program.integer(self.program.pointer_size, False), size)

    def _sizeof(self, operand: list[Any]) -> Term:
        return self._size(complete(self.bind(operand).type).size)

    def _sizeof_type(self, name: list[Any]) -> Term:
        return self._size(complete(self.type(name)).size)

    def _alignof(self, name: list[Any]) -> Term:
        return self._size(exact_alignment(complete(self.type(name))))

    def _call(self, name: str, *arguments: list[Any]) -> Term:
        if name in DYNAMIC_FUNCTIONS or (name == "nameof" and arguments[0][0] != "capture"):
            raise BindError(f"'{name}' can only be shown")
        if name == "holds":
            return self._holds(self.bind(arguments[0]), arguments[1][1])
        if name == "rustc_version":
            facts = self.this.type.debug_facts()
            version = facts and facts.rustc_version()
            if not version:
                raise BindError("the debug info does not give a version of rustc")
            return self._int(version)
        if name == "nameof":
            return self._string(next(spellings(self.scope.capture(arguments[0][1]))))
        if name != "base":
            return built_in_call(self.operators, name, [self.value(each) for each in arguments])
        term, index = self.bind(arguments[0]), self.value(arguments[1]).constant
        paths = [path for _, path in complete(term.type).ancestry() if len(path) == 1]
        if not isinstance(index, int) or not 0 <= index < len(paths):
            raise BindError(f"{term.type.name} has {len(paths)} direct bases, and no base {index}")
        return self.operators.follow(term, paths[index])

    def _holds(self, term: Term, variant: str) -> Term:
        type, operators = term.type, self.operators
        if variant in type.enumerators:
            wanted = operators.literal(type, type.enumerators[variant])
            return operators.binary("==", operators.load(term), wanted)
        if not (type.has_variants and term.is_place and variant in type.member_names()):
            hint = suggestion(variant, [*type.member_names(), *type.enumerators])
            raise BindError(f"{type.name} has no variant '{variant}'{hint}")
        return Term(
            operators.bool, self.builder.call(partial(holds_variant, type, variant), term.code)
        )

    def _method(self, object: list[Any], name: str, arguments: list[list[Any]]) -> Term:
        return self._call_method(self.bind(object), name, [self.bind(each) for each in arguments])

    def _call_method(self, term: Term, name: str, arguments: list[Term]) -> Term:
        """A function that a layout of the object defines, or else one that its statements imply."""
        errors = []
        for kind in ("methods", "implied"):
            for layout, inner in self._layouts_of(term, arguments):
                for method in layout.get(kind, []):
                    if (method["name"], method["arity"]) == (name, len(arguments)):
                        try:
                            return inner.bind(method["value"])
                        except BindError as error:
                            errors.append(error)
            if errors:
                raise most_telling(errors)
        what = "can be indexed" if name == "[]" else f"has a function '{name}'"
        hint = "; generate the script with --std" if term.type.name.startswith("std::") else ""
        raise BindError(f"no layout of {term.type.name} {what}{hint}")

    def _scalar(self, term: Term) -> Term:
        if term.type.kind == "class":
            for layout, inner in self._layouts_of(term, []):
                try:
                    pointer = inner.held_pointer(layout)
                except BindError:
                    continue
                if pointer:
                    return pointer
        return self.operators.load(term)

    def held_pointer(self, layout: dict[str, Any]) -> Term | None:
        """What the layout's `pointer` statements give."""
        held = None
        for statement in reversed(layout["body"]):
            if statement["is"] != "pointer" or not applies_to_view(statement, None):
                continue
            try:
                term = self.value(statement["value"])
                if "if" in statement:
                    held = held or Term(term.type, self.builder.call(no_pointer))
                    term = self.operators.choose(self.test(statement["if"]), term, held)
                held = term
            except BindError:
                if "optional" not in statement:
                    raise
        return held

    def _layouts_of(self, term: Term, arguments: list[Term]) -> Iterator[tuple[Any, Expressions]]:
        if self.depth >= METHOD_DEPTH:
            raise BindError("member functions or smart pointers refer to each other without end")
        for base, path in term.type.ancestry():
            for layout, captures in matching_layouts(base, bool(path)):
                this, parsed = self.operators.follow(term, path), layout.parsed
                yield (
                    parsed,
                    Expressions(
                        self.operators, this, captures, parsed["file"], arguments, self.depth + 1
                    ),
                )


def first_that_binds(alternatives: Sequence[Any], bind: Callable[[Any], Any]) -> Any:
    errors = []
    for alternative in alternatives:
        try:
            return bind(alternative)
        except BindError as error:
            errors.append(error)
    raise most_telling(errors)


def complete(type: Type) -> Type:
    type.require_complete()
    # LLDB 19 loses the length of an array in a union that GCC compiled.
    if type.kind == "array" and not type.size and not type.is_complete():
        raise BindError(f"the debugger does not give the length of {type.name}")
    return type


def missing_member(type: Type, name: str) -> BindError:
    hint = suggestion(name, [*type.member_names(), *type.enumerators])
    for base, _ in type.ancestry():
        base.require_complete(for_members=not hint)
    if type.kind == "pointer":
        return BindError(f"{type.name} is a pointer; did you mean '->{name}'?")
    return BindError(f"no member '{name}' in {type.name}{hint}")
