"""Compiles single Rust files against the core crate, which is quicker than a project for each."""

import json
from functools import cache
from pathlib import Path

from harness import ROOT, run, tool

SANITIZER = "-Zsanitizer=address"


@cache
def _library_options(sanitized):
    command = [tool("cargo"), "build", "-p", "rookscope-core", "--message-format=json"]
    command += ["--config", "profile.dev.package.rookscope-core.debug=2"]
    env = {}
    if sanitized:
        # With --target, the flag stays away from build scripts and macros.
        command += ["--target", run(tool("rustc"), "--print", "host-tuple").stdout.strip()]
        env = {"RUSTC_BOOTSTRAP": "1", "RUSTFLAGS": SANITIZER}
    messages = map(json.loads, run(*command, cwd=ROOT, env=env, timeout=900).stdout.splitlines())
    files = [Path(file) for message in messages for file in message.get("filenames", [])]
    # The file beside the metadata has a hash in its name, so no other build replaces it.
    metadata = next(file for file in files if file.match("librookscope_core-*.rmeta"))
    folders = sorted({file.parent for file in files if file.parent.name == "deps"})
    return [
        f"--extern=rookscope_core={metadata.with_suffix('.rlib')}",
        *(f"-L{f}" for f in folders),
    ]


def compile_with_core(source, *flags, sanitized=False, status=0):
    """Runs rustc in the folder of `source`."""
    options = [*_library_options(sanitized), *([SANITIZER] if sanitized else [])]
    env = {"RUSTC_BOOTSTRAP": "1"} if sanitized else {}
    command = [tool("rustc"), "--edition=2024", *options, *flags, source]
    return run(*command, cwd=source.parent, env=env, status=status, timeout=900)
