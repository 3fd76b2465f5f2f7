"""Reads the heap commands' JSON."""

import json

from harness import rookscope


def report(*arguments, status=0):
    return json.loads(rookscope(*arguments, "--json", status=status).stdout)


def rows(*arguments, status=0):
    """Each row's blocks and bytes, by name, in the report's order."""
    found = report(*arguments, status=status)["rows"]
    return {row["name"]: {"blocks": row["blocks"], "bytes": row["bytes"]} for row in found}


def tagged(*arguments, status=0):
    found = rows(*arguments, status=status)
    return {name: usage for name, usage in found.items() if name != "(untagged)"}


def in_use(books):
    """A program's own books, without the tags that have nothing."""
    return {name: usage for name, usage in books.items() if usage["blocks"] or usage["bytes"]}
