"""Runs inside LLDB: expands values through whatever formatters are registered, as IDEs do."""

import json

import lldb

MAX_DEPTH = 12


def show_as_json(expressions, limit):
    target = lldb.debugger.GetSelectedTarget()
    trees = {text: tree(find(target, text), limit, 0) for text in expressions}
    print("@@json@@" + json.dumps(trees))


def find(target, expression):
    frame = target.GetProcess().GetSelectedThread().GetSelectedFrame()
    value = frame.GetValueForVariablePath(expression)
    if value.GetError().Success():
        return value
    if expression.startswith("*"):
        return find(target, expression[1:]).Dereference()
    name, dot, path = expression.partition(".")
    value = target.FindFirstGlobalVariable(name)
    if not value.IsValid():
        return target.EvaluateExpression(expression)
    return value.GetValueForExpressionPath(dot + path) if dot else value


def tree(value, limit, depth):
    value.SetPreferSyntheticValue(True)
    if value.GetError().Fail():
        return [f"<lldb: {value.GetError().GetCString()}>", []]
    if value.GetType().IsReferenceType() and not value.IsSynthetic():
        return tree(value.Dereference(), limit, depth)
    shown = children(value, limit) if depth < MAX_DEPTH else []
    return [summary(value), [[child.GetName(), tree(child, limit, depth + 1)] for child in shown]]


def summary(value):
    kind = value.GetType().GetCanonicalType()
    if kind.GetTypeFlags() & lldb.eTypeIsInteger and (value.GetValue() or "").startswith("'"):
        signed = kind.GetTypeFlags() & lldb.eTypeIsSigned
        number = value.GetValueAsSigned() if signed else value.GetValueAsUnsigned()
        return f"{number} {value.GetValue()}"
    if kind.IsPointerType() and value.IsSynthetic():
        return f"{value.GetValue()} {value.GetSummary() or ''}".strip()
    return value.GetSummary() or value.GetValue() or ""


def children(value, limit):
    kind = value.GetType().GetCanonicalType()
    if value.IsSynthetic():
        return [value.GetChildAtIndex(index) for index in range(value.GetNumChildren(limit))]
    if kind.IsPointerType() or value.GetSummary() and kind.IsArrayType():
        return []
    bases = {base.GetName() for base in kind.get_bases_array()}
    found = []
    for index in range(value.GetNumChildren(limit)):
        child = value.GetChildAtIndex(index)
        if not child.GetName() or child.GetName() in bases:
            found += children(child, limit)
        else:
            found.append(child)
    return found
