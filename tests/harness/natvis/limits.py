"""Where Natvis is known to differ from the other readers. docs/natvis.md tells users."""

import re

# For each test program, a pattern for the start of a difference, and its cause.
EXCUSED = {
    "statements": {
        r"g_counted: shows '', not 'size": "a debugger cannot count items for a one-line form",
        r"g_fields: shows '', not '\{": "the debugger sums up conditional fields itself",
        r"g_named_span: has (no id|the children)": "an inherited entry hides other members",
    },
    "formats": {
        r"g_numbers: has the children": "this check does not format characters, enums or floats",
    },
    "patterns": {
        r"\*?g_\w+: shows '', not '(box|hidden) ": (
            "Visual Studio does not skip inline or anonymous namespaces"
        ),
        r"g_nameless_pointer:": "a `*` cannot be part of an argument",
    },
    "expressions": {
        r".*(decltype|base)\(.*: shows <error: Natvis cannot": "Natvis has neither",
        r"g_beyond_cxx\.\w+ (<<|>>) width:": "a shift by the width is up to the debugger",
    },
}


def unexcused(program, differences):
    patterns = EXCUSED.get(program, {})
    return (found for found in differences if not any(re.match(p, found) for p in patterns))
