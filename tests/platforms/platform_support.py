"""What the tests of Windows's and Apple's files share."""

import json

from platforms.foreign_dumps import minidump

from harness import cached, lldb, rookscope, tool
from harness.cache import stamp

# What the program's globals hold before it starts.
STATIC_DATA = {"g_name": "north gate", "g_numbers.items[2]": 5, "g_shape->side": 7}


def in_leaf(program):
    return program.stop_at(program.instructions["leaf"][0])


def written(name, program, write):
    """The file that `write(stop)` gives the bytes of, for the program stopped in its last call."""

    def make(folder):
        (folder / name).write_bytes(write(in_leaf(program)))

    return cached("foreign-dump", [name, stamp(program.exe)], make) / name


def plain_minidump(program):
    return written("game.dmp", program, lambda stop: minidump(program, stop))


def mach_o_core(program):
    """A core that LLDB writes from the program's minidump."""

    def save(folder):
        opening = f"target create {program.exe} --core {plain_minidump(program)}"
        saving = f"process save-core --plugin-name=mach-o --style full {folder}/core"
        lldb(None, opening, saving)

    return cached("mach-o-core", [stamp(program.exe), stamp(tool("lldb"))], save) / "core"


def frames(target, *options):
    """The frames of the first thread, with their locals."""
    done = rookscope("threads", "--json", "--locals", target, *options)
    return json.loads(done.stdout)["threads"][0]["frames"]


def functions(target, *options):
    return [frame["function"] for frame in frames(target, *options)]


def exported(target, expression, *options):
    return json.loads(rookscope("export", target, expression, *options).stdout)
