"""Compiles a layout for one concrete type into Python functions.

Binding turns names into offsets and widths once, so that reading the millionth item looks up no
name. `binder.layout_of` is the way in: it tries each matching layout and keeps the first
`BoundLayout`. A layout that does not fit raises `BindError`.

`Expressions` turns each expression of the layout's JSON into a `Term`, which is a type and a piece
of Python source. It leaves C++'s rules to `operators` and `overloads`, and the built-in functions
to `functions`. `walks` does the same for the loops that yield items. `CodeBuilder` compiles the
source into functions of the object's address.
"""
