"""Types, in one model for both debuggers.

`model` has `Type` and `Program`, which an adapter subclasses. A `TypedValue` is a type with an
address or a number.

Names lead to types in three ways. `patterns` finds the layouts in the `Catalog` that fit a type.
`Scope` finds the types and constants that such a layout names. `vtables` finds the dynamic type of
an object. Where several types share a name, `identity` picks the right one or raises `Ambiguous`.

`doubts` says when the debugger's type cannot be relied on. `exact_types` then finds the object's
own entry in the debug info, which `dwarf_types` reads as a third kind of `Type`.
"""
