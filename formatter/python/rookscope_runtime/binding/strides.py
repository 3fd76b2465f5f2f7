"""Finds, in a walk's compiled code, whether its items lie evenly spaced."""

from __future__ import annotations

import ast
import functools

from .code_builder import VARIABLE


@functools.lru_cache(maxsize=1 << 10)
def item_stride(code: str, pointer_size: int) -> int | None:
    """The distance between the items that `code` gives for successive indices, if constant."""
    call = ast.parse(code, mode="eval").body
    if not code.startswith("TypedValue(") or not isinstance(call, ast.Call) or len(call.args) != 3:
        return None
    stride = slope_of(call.args[1], (1 << 8 * pointer_size) - 1)
    return stride if stride is not None and stride > 0 else None


def slope_of(node: ast.expr, address_bits: int) -> int | None:
    """How much `node` grows when the index grows by 1, if that is constant.

    A mask that keeps all of `address_bits` only wraps a pointer, and is ignored.
    """
    names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    if not any(map(VARIABLE.fullmatch, names)):
        return 0
    if not isinstance(node, ast.BinOp):
        return 1 if isinstance(node, ast.Name) else None
    left, right = slope_of(node.left, address_bits), slope_of(node.right, address_bits)
    if left is None or right is None:
        return None
    if isinstance(node.op, (ast.Add, ast.Sub)):
        return left + right if isinstance(node.op, ast.Add) else left - right
    for slope, other in ((left, node.right), (right, node.left)):
        if isinstance(other, ast.Constant) and isinstance(other.value, int):
            if isinstance(node.op, ast.Mult):
                return slope * other.value
            if isinstance(node.op, ast.BitAnd) and other.value & address_bits == address_bits:
                return slope
    return None
