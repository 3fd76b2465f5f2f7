"""Compares a reader with the truth of a generated program."""

import json
import re
import tempfile

from harness import EXPORT, NATVIS, rookscope
from harness.shown import ANY_VALUE, json_differences


def differences(subject, reader):
    """Each difference, followed by the declaration of the variable that it is in."""
    layouts = [subject.layout] if reader is NATVIS else [subject.layout, "--std"]
    truth = _for_reader(subject.crash.truth, reader)
    assert len(truth) == len(subject.variables)
    if reader is EXPORT and _exports_all_at_once(subject, truth):
        return
    for difference in reader.differences(subject.crash, layouts, truth, {}):
        # GDB/MI lists a static member among the others, with nothing to mark it.
        if reader.name == "gdb-mi" and difference.endswith("also has ['kLimit']"):
            continue
        variable = re.match(r"\*?(\w*)", difference)[1]
        yield f"{difference.strip()}\n    in {subject.variables.get(variable)}"


def _for_reader(truth, reader):
    """Only `export` has a fixed form for what `native` in support.rs has marked."""
    if isinstance(truth, list):
        return [_for_reader(item, reader) for item in truth]
    if not isinstance(truth, dict):
        return truth
    if "$native" in truth:
        return _for_reader(truth["$native"], reader) if reader is EXPORT else ANY_VALUE
    return {name: _for_reader(value, reader) for name, value in truth.items()}


def _exports_all_at_once(subject, truth):
    """Saves a start of the command for each variable, by a layout that has them all as fields."""
    fields = "".join(f'field "{expression}" = {expression};' for expression in truth)
    with tempfile.NamedTemporaryFile("w", suffix=".layout") as layout:
        layout.write(f"layout truth::Everything | support::Everything {{ {fields} }}")
        layout.flush()
        options = ["-l", subject.layout, "-l", layout.name, subject.crash.core]
        done = rookscope("export", *options, "EVERYTHING", status=None)
    return done.returncode == 0 and not any(json_differences(json.loads(done.stdout), truth, ""))
