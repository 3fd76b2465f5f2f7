"""Triages a folder of dumps in parallel, and prints JSON Lines: one row a dump, or a signature."""

import argparse
import json
import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import rookscope

EXPLAINED = ("cause", "confidence", "summary", "signature")
MEASURED = ("heap_bytes", "leaked_bytes", "corrupt")
COLUMNS = ("dump", "error", "signal", *EXPLAINED, "functions", *MEASURED)


def triage(path: Path, layouts: list[Path], symbols: list[Path]) -> dict[str, Any]:
    """What cannot be learnt stays null, and `error` says why."""
    row: dict[str, Any] = {**dict.fromkeys(COLUMNS), "dump": path.name, "warnings": []}
    dump = None
    try:
        dump = rookscope.open(path, layouts, symbols=symbols)
        row["signal"] = dump.crash and dump.crash["name"]
        explanation = dump.explain()
        row.update({key: explanation[key] for key in EXPLAINED})
        for thread in dump.threads:
            if thread["crashed"]:
                row["functions"] = [frame["function"] for frame in thread["frames"][:20]]
        row["heap_bytes"] = sum(tag["bytes"] for tag in dump.heap())
        row["corrupt"] = [problem["path"] for problem in dump.verify()]
        row["leaked_bytes"] = sum(tag["bytes"] for tag in dump.leaks())
    except rookscope.Error as error:
        row["error"] = str(error)
    if dump is not None:
        row["warnings"] = dump.warnings
    return row


def grouped(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """One row for each signature, the commonest first. A dump that cannot be read has none."""
    groups: dict[str | None, dict[str, Any]] = {}
    for row in rows:
        group = {"signature": row["signature"], "summary": row["summary"], "dumps": []}
        groups.setdefault(row["signature"], group)["dumps"].append(row["dump"])
    return sorted(groups.values(), key=lambda group: -len(group["dumps"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-l", "--layout", type=Path, action="append", default=[])
    parser.add_argument("--symbols", type=Path, action="append", default=[])
    parser.add_argument("--group", action="store_true", help="one row for each signature")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    try:
        rookscope.schema(options.layout, core=True)
        paths = sorted(path for path in options.folder.iterdir() if path.is_file())
    except (rookscope.LayoutError, OSError) as error:
        parser.exit(2, f"{error}\n")
    # Each row has its own.
    warnings.simplefilter("ignore")
    # Threads are enough, since rookscope works without the GIL.
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = pool.map(lambda path: triage(path, options.layout, options.symbols), paths)
        for row in grouped(rows) if options.group else rows:
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
