"""C++'s operators and conversions, over terms."""

from __future__ import annotations

import math
import re
import struct
from typing import Any

from ..faults import BindError, Fault, failed
from ..typeinfo.model import Step, Type
from .code_builder import CodeBuilder, Term, expression_code, uses_variable

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
OFFSET_CODE = re.compile(r"\((\w+) \+ (\d+)\)")


def quotient(left: Any, right: Any) -> Any:
    if not right:
        raise failed("division by zero")
    if isinstance(left, float):
        return left / right
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def remainder(left: int, right: int) -> Any:
    return left - right * quotient(left, right)


def shifted_left(value: int, count: int, bits: int) -> int:
    return value << count if 0 <= count < bits else 0


def shifted_right(value: int, count: int, bits: int) -> int:
    return value >> (count if 0 <= count < bits else bits)


def to_single(value: float) -> Any:
    try:
        return struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def truncated(value: float) -> int:
    if not math.isfinite(value):
        raise failed(f"{value} is no integer")
    return int(value)


def offset_pointer(pointer: int, offset: int) -> int:
    return pointer and pointer + offset


class Operators:
    def __init__(self, builder: CodeBuilder) -> None:
        self.builder = builder
        self.program = builder.program
        self.bool = self.program.basic("bool")
        self.long_long = self.program.basic("long long")
        # Counts the reads whose address depends on a walk's variables.
        self.varying_reads = 0

    def literal(self, type: Type, value: Any) -> Term:
        code = self.builder.constant(value) if isinstance(value, float) else str(int(value))
        return Term(type, f"({code})" if code.startswith("-") else code, False, value)

    def result(self, type: Type, code: str, *operands: Term) -> Term:
        """The term for an operation. It is folded into a constant if all its operands are
        constants.
        """
        if None not in [operand.constant for operand in operands]:
            try:
                return self.literal(type, eval(expression_code(code), self.builder.namespace))
            except Fault:
                pass
        return Term(type, self.builder.shortened(code))

    def operand_codes(self, left: Term, right: Term) -> tuple[str, str]:
        """The code of two operands. If only one changes during a walk, the other is hoisted."""
        if uses_variable(left.code) or uses_variable(right.code):
            return self.builder.cached(left.code), self.builder.cached(right.code)
        return left.code, right.code

    def load(self, term: Term) -> Term:
        """The value of a number or pointer; an array decays."""
        type = term.type
        if type.kind == "array":
            return Term(type.target.pointer(), term.code)
        if not type.is_scalar:
            raise BindError(f"{type.name} is no number or pointer")
        if not term.is_place:
            return term
        return Term(type, self.read(type, term.code))

    def read(self, type: Type, address: str) -> str:
        self.varying_reads += uses_variable(address)
        return self.builder.cached(self.builder.call(self.program.reader(type), address))

    def wrapped(self, type: Type, code: str) -> str:
        """Wraps code so that its result overflows or rounds as a value of `type` does."""
        if type.kind == "float":
            return self.builder.call(to_single, code) if type.size == 4 else f"({code})"
        if type.kind == "pointer":
            return f"({code} & {self.program.memory.pointer_mask})"
        mask, half = (1 << 8 * type.size) - 1, 1 << 8 * type.size - 1
        return f"((({code}) + {half} & {mask}) - {half})" if type.signed else f"({code} & {mask})"

    def convert(self, term: Term, to: Type) -> Term:
        term = self.load(term)
        source, code = term.type, term.code
        if not to.is_scalar or {source.kind, to.kind} == {"float", "pointer"}:
            raise BindError(f"cannot convert {source.name} to {to.name}")
        if to.kind == "bool":
            code = code if source.kind == "bool" else f"({code} != 0)"
        elif to.kind == "float":
            code = self.wrapped(to, f"float({code})")
        elif source.kind == "float":
            code = self.wrapped(to, self.builder.call(truncated, code))
        elif to.kind == "pointer":
            if source.kind != "pointer":
                code = f"({code} & {(1 << 8 * to.size) - 1})"
        elif not holds_all(to, source):
            code = self.wrapped(to, code)
        return self.result(to, code, term)

    def cast(self, term: Term, to: Type, adjust: bool = True) -> Term:
        """As `convert`, and between pointers to related classes it moves the address."""
        term = self.load(term)
        if adjust and term.type.kind == to.kind == "pointer":
            down = path_to_base(to.target, term.type.target)
            up = path_to_base(term.type.target, to.target)
            offset = fixed_offset(up or down or ())
            if offset is None and up:
                base = self.follow(Term(term.type.target, term.code, True), up)
                return Term(to, self.builder.shortened(f"({term.code} and {base.code})"))
            if offset is None:
                raise BindError(f"cannot cast from the virtual base {term.type.target.name}")
            if offset:
                return Term(
                    to, self.builder.call(offset_pointer, term.code, str(offset if up else -offset))
                )
        return self.convert(term, to)

    def follow(self, term: Term, path: tuple[Step, ...]) -> Term:
        """The member or base of an object that `path` leads to."""
        for owner, member in path:
            if member.bit_offset is None:
                arguments = self.builder.constant(owner), self.builder.constant(member), term.code
                term = Term(
                    member.type, self.builder.call(self.program.virtual_base, *arguments), True
                )
            elif member.bit_size:
                term = self._bit_field(term.code, member.type, member.bit_offset, member.bit_size)
            else:
                term = Term(member.type, offset_by(term.code, member.bit_offset // 8), True)
        return self.referent(term)

    def referent(self, term: Term) -> Term:
        if term.type.kind != "reference":
            return term
        return Term(term.type.target, self.read(term.type, term.code), True)

    def _bit_field(self, address: str, type: Type, offset: int, size: int) -> Term:
        skipped = offset % (8 * type.size)
        if self.program.memory.little_endian and skipped + size <= 8 * type.size <= 64:
            word = self.program.integer(type.size, False)
            code = self.read(word, offset_by(address, (offset - skipped) // 8))
            code = f"({code} >> {skipped} & {(1 << size) - 1})"
            if type.signed:
                code = f"(({code} ^ {1 << size - 1}) - {1 << size - 1})"
        else:
            arguments = address, str(offset), str(size), str(type.signed)
            code = self.builder.call(self.program.bit_field, *arguments)
        # A narrow bit-field is promoted to int, whatever its declared type.
        if type.kind == "int" and type.size >= 4 and size < 32:
            type = self.program.basic("int")
        return Term(type, code)

    def promote(self, term: Term) -> Term:
        term = self.load(term)
        type = term.type
        if type.kind == "pointer":
            raise BindError(f"{type.name} is no number")
        if type.kind == "float":
            return term
        promoted = self.program.integer(max(type.size, 4), type.signed or type.size < 4)
        return term._replace(type=promoted)

    def balance(self, left: Term, right: Term) -> tuple[Term, Term]:
        """The usual arithmetic conversions."""
        left, right = self.promote(left), self.promote(right)
        common = max(left.type, right.type, key=lambda t: (t.kind == "float", t.size, not t.signed))
        return self.convert(left, common), self.convert(right, common)

    def integer(self, term: Term) -> Term:
        term = self.load(term)
        if not term.type.is_integer:
            raise BindError(f"{term.type.name} is no integer")
        return term

    def unary(self, symbol: str, term: Term) -> Term:
        term = self.promote(self.integer(term) if symbol == "~" else term)
        operator = {"-": "-", "+": "+", "~": "~"}[symbol]
        return self.result(term.type, self.wrapped(term.type, operator + term.code), term)

    def binary(self, symbol: str, left: Term, right: Term) -> Term:
        left, right = self.load(left), self.load(right)
        if "pointer" in (left.type.kind, right.type.kind):
            return self._with_pointer(symbol, left, right)
        if symbol in ("<<", ">>"):
            return self._shift(symbol, self.promote(self.integer(left)), self.integer(right))
        if symbol in ("%", "&", "|", "^"):
            left, right = self.integer(left), self.integer(right)
        left, right = self.balance(left, right)
        type, (a, b) = left.type, self.operand_codes(left, right)
        if symbol in COMPARISONS:
            type, code = self.bool, f"({a} {symbol} {b})"
        elif symbol in ("&", "|", "^"):
            code = f"({a} {symbol} {b})"
        elif symbol in ("+", "-", "*"):
            code = self.wrapped(type, f"{a} {symbol} {b}")
        elif type.kind == "int" and not type.signed and right.constant:
            code = f"({a} {'//' if symbol == '/' else '%'} {b})"
        else:
            code = self.wrapped(
                type, self.builder.call({"/": quotient, "%": remainder}[symbol], a, b)
            )
        return self.result(type, code, left, right)

    def _shift(self, symbol: str, left: Term, right: Term) -> Term:
        (a, b), bits = self.operand_codes(left, right), 8 * left.type.size
        if right.constant is not None and 0 <= right.constant < bits:
            code = f"({a} {symbol} {b})"
        else:
            code = self.builder.call(
                shifted_left if symbol == "<<" else shifted_right, a, b, str(bits)
            )
        code = self.wrapped(left.type, code) if symbol == "<<" else code
        return self.result(left.type, code, left, right)

    def _with_pointer(self, symbol: str, left: Term, right: Term) -> Term:
        if symbol in COMPARISONS:
            left, right = self.common_pointers(left, right)
            # A constant, such as null or a marker, is compared with all the bits.
            if left.constant is None and right.constant is None:
                left, right = self.untagged(left), self.untagged(right)
            a, b = self.operand_codes(left, right)
            return Term(self.bool, self.builder.shortened(f"({a} {symbol} {b})"))
        if symbol == "+" and right.type.kind == "pointer":
            left, right = right, left
        if symbol not in ("+", "-") or left.type.kind != "pointer":
            raise BindError(f"cannot apply '{symbol}' to {left.type.name} and {right.type.name}")
        left.type.target.require_complete()
        stride = 1 if left.type.target.kind == "void" else left.type.target.size
        a, b = self.operand_codes(left, right)
        if symbol == "-" and right.type.kind == "pointer":
            a, b = self.operand_codes(self.untagged(left), self.untagged(right))
            type = self.program.integer(self.program.pointer_size, True)
            code = self.wrapped(type, f"{a} - {b}")
            return Term(
                type, code if stride == 1 else self.builder.call(quotient, code, str(stride))
            )
        self.integer(right)
        distance = b if stride == 1 else f"{b} * {stride}"
        return Term(
            left.type, self.builder.shortened(self.wrapped(left.type, f"{a} {symbol} {distance}"))
        )

    def untagged(self, term: Term) -> Term:
        """On AArch64, two pointers to one object may differ in their tags or signatures."""
        memory = self.program.memory
        if not memory.tag_mask or term.type.kind != "pointer":
            return term
        return Term(term.type, f"{self.builder.constant(memory)}.untagged({term.code})")

    def common_pointers(self, left: Term, right: Term) -> tuple[Term, Term]:
        type = left.type if left.type.kind == "pointer" and left.constant is None else right.type
        if type.kind != "pointer":
            type = left.type
        elif right.type.kind == "pointer" and path_to_base(type.target, right.type.target):
            type = right.type
        return self.cast(left, type), self.cast(right, type)

    def choose(self, test: str, then: Term, otherwise: Term) -> Term:
        places = then.is_place and otherwise.is_place and then.type.same(otherwise.type)
        if not places and then.type.kind == otherwise.type.kind == "class":
            upward = path_to_base(then.type, otherwise.type)
            downward = path_to_base(otherwise.type, then.type)
            if not (upward or downward):
                raise BindError(f"'?:' has both {then.type.name} and {otherwise.type.name}")
            then, otherwise = (
                self.follow(then, upward or ()),
                self.follow(otherwise, downward or ()),
            )
        elif not places:
            then, otherwise = self.load(then), self.load(otherwise)
            if "pointer" in (then.type.kind, otherwise.type.kind):
                then, otherwise = self.common_pointers(then, otherwise)
            elif not then.type.same(otherwise.type):
                then, otherwise = self.balance(then, otherwise)
        if test in ("0", "1"):
            return then if test == "1" else otherwise
        code = self.builder.shortened(f"({then.code} if {test} else {otherwise.code})")
        return Term(then.type, self.builder.cached(code), then.is_place)


def holds_all(wide: Type, narrow: Type) -> bool:
    if narrow.kind == "pointer":
        return False
    if wide.signed == narrow.signed:
        return wide.size >= narrow.size
    return wide.signed and wide.size > narrow.size


def offset_by(address: str, offset: int) -> str:
    earlier = OFFSET_CODE.fullmatch(address)
    if earlier:
        address, offset = earlier[1], offset + int(earlier[2])
    return f"({address} + {offset})" if offset else address


def path_to_base(derived: Type, base: Type) -> tuple[Step, ...] | None:
    if derived.kind == base.kind == "class":
        if derived is base:
            return ()
        return next((path for each, path in derived.ancestry() if each.same(base)), None)
    return None


def fixed_offset(path: tuple[Step, ...]) -> int | None:
    offsets = [step.member.bit_offset for step in path]
    return None if None in offsets else sum(offset or 0 for offset in offsets) // 8
