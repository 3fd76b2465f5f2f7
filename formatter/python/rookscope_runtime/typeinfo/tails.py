"""Rust's structs whose last field is unsized, such as `Mutex<dyn Trait>` or `Packet<[u8]>`.

The debug info describes such a struct as if that field were empty. What a wide pointer adds is
enough to make an ordinary type for one object.
"""

from __future__ import annotations

from ..debuggee.debug_facts import DebugFacts
from ..escaping import printable
from ..faults import failed
from .model import DEEPEST_ANCESTRY, Member, Type


class CompletedStruct(Type):
    is_exact = True

    def __init__(self, outer: Type, last: Type, least: int, replaced: dict[Type, Type]) -> None:
        step = max(last.alignment(), least)
        offset = -(-(outer.members[-1].bit_offset or 0) // (8 * step)) * step
        self._outer, self._whole_alignment = outer, max(step, outer.alignment())
        size = -(-(offset + last.size) // self._whole_alignment) * self._whole_alignment
        name = outer.name
        for unsized, sized in list(replaced.items())[:1]:
            name = name.replace(unsized.name, sized.name) if is_trait_object(unsized) else name
        super().__init__(outer.program, "class", name, size, None)
        self.members = [*outer.members[:-1], Member(outer.members[-1].name, last, 8 * offset)]
        self._arguments = [replaced.get(each, each) for each in outer.argument_types()]

    def declared_alignment(self) -> int:
        return self._whole_alignment

    def argument_types(self) -> list[Type]:
        return self._arguments

    def debug_facts(self) -> DebugFacts | None:
        return self._outer.debug_facts()


def is_trait_object(type: Type) -> bool:
    return type.name.lstrip("(").startswith("dyn ")


def with_tail(outer: Type, tail: Type | int, alignment: int = 1) -> Type:
    """`tail` is the length of the slice, or the concrete type of the trait object. A debugger may
    not know that type's `alignment`, which its vtable gives."""
    chain = [outer]
    while len(chain) <= DEEPEST_ANCESTRY and chain[-1].members:
        last = chain[-1].members[-1]
        if isinstance(tail, Type):
            sized = tail if is_trait_object(last.type) else None
        else:
            sized = slice_in(chain[-1], last, tail)
        if sized:
            replaced = {last.type: sized} if isinstance(tail, Type) else {}
            for each in reversed(chain):
                sized = replaced[each] = CompletedStruct(each, sized, alignment, replaced)
            return sized
        chain.append(last.type)
    raise failed(f"the unsized field of '{printable(outer.name)}' cannot be located")


def slice_in(outer: Type, last: Member, length: int) -> Type | None:
    """The slice, unless the last member is a struct that ends in it. Compilers before 1.98 give a
    slice the type of its element."""
    type = last.type
    if type.kind == "array" and not type.size:
        return type.target.array(length)
    # A struct's size covers every member but the slice.
    sticks_out = (last.bit_offset or 0) // 8 + type.size > outer.size
    if not type.members or sticks_out or f"[{type.name}]" in outer.name:
        return type.array(length)
    # A small element may lie in the padding at the end. A larger member cannot.
    if "]>" in type.name or "<str>" in type.name or not 0 < type.size < outer.alignment():
        return None
    raise failed(f"the unsized field of '{printable(outer.name)}' cannot be located")
