"""Stacks and locals, held to GDB's and to what the programs say."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import (
    BUILDS,
    ENGINE_LAYOUT,
    PROGRAMS,
    Build,
    cached,
    cxx,
    engine,
    gdb,
    missing,
    rookscope,
    run,
    rustc,
    tool,
)

STACKS = "stacks/main.cpp"


def threads(crash, *options):
    return json.loads(rookscope("threads", "--json", *options, crash.core).stdout)["threads"]


def line_of(source, comment):
    return 1 + (PROGRAMS / source).read_text().split(comment)[0].count("\n")


def bare(function):
    """The last word of a function's name, without arguments or glibc's prefix for its own use."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", function)) != function:
        function = shorter
    return function.split("::")[-1].removeprefix("__GI_").strip("_ ")


def place(frame):
    return (
        frame["address"],
        frame["kind"],
        frame["file"] and Path(frame["file"]).name,
        frame["line"],
    )


def llvm_lines(mappings, address):
    """The file and line of an instruction, and of each call that it was inlined through."""
    files = re.findall(r"^\s*(0x\w+)\s+(0x\w+)\s.*?(/.*?)\s*$", mappings, re.M)
    path = next(path for start, end, path in files if int(start, 0) <= address < int(end, 0))
    base = min(int(start, 0) for start, _, other in files if other == path)
    output = run(tool("llvm-symbolizer"), "--output-style=JSON", "-e", path, hex(address - base))
    return [
        (Path(it["FileName"]).name, it["Line"]) for it in json.loads(output.stdout)[0]["Symbol"]
    ]


def hold_to_gdb(crash):
    """Fails unless frames and numbers agree. Returns our frames, and how many numbers agreed."""
    probe = Path(__file__).with_name("gdb_stacks.py")
    output, mappings = gdb(crash, f"source {probe}", "info proc mappings")
    theirs = json.JSONDecoder().raw_decode(output.partition("@@json@@")[2])[0]
    ours = {str(thread["id"]): thread for thread in threads(crash, "--locals")}
    assert ours.keys() == theirs.keys()
    agreed = 0
    for id, thread in ours.items():
        assert thread["cut_short"] is None
        is_innermost, was_interrupted = True, True
        for frame, expected in zip(thread["frames"], theirs[id], strict=True):
            assert place(frame)[:2] == place(expected)[:2]
            if place(frame) != place(expected):
                # Of several rows at one address, GDB 13 takes a statement's over the instruction's.
                address = int(frame["address"], 0) - (not was_interrupted)
                assert is_innermost
                assert place(frame)[2:] == llvm_lines(mappings, address)[0]
            is_innermost = frame["kind"] != "inlined"
            if is_innermost:
                was_interrupted = frame["kind"] == "signal"
            if frame["module"] == crash.exe.name and frame["line"]:
                assert bare(frame["function"]) == bare(expected["function"])
            values = {local["name"]: local["value"] for local in frame["locals"]}
            for name, number in expected["numbers"].items():
                if number is None:
                    continue
                shown = re.match(r"-?\d+\b|0x\w+", values[name].replace("nullptr", "0"))
                # GDB takes a register that a callee may have changed to be unchanged.
                if shown:
                    assert int(shown[0], 0) == number, (frame["function"], name)
                    agreed += 1
    return next(iter(ours.values()))["frames"], agreed


@pytest.mark.parametrize(
    "build",
    [*BUILDS, Build("g++", ("-O2", "-m32")), Build("g++", ("-O2", "-m32", "-DWITH_INFO"))],
    ids=str,
)
def test_through_a_signal_handler(build):
    frames, agreed = hold_to_gdb(build.cxx(STACKS).crash())
    kinds = {frame["kind"] for frame in frames}
    assert "signal" in kinds
    assert "inlined" in kinds or "-O0" in build.flags
    assert agreed > 3


@pytest.mark.parametrize("flags", ["", "-gdwarf-4", "-gsplit-dwarf", "-flto", "-m32"])
def test_through_a_tail_call(flags):
    frames, agreed = hold_to_gdb(cxx(STACKS, "-O2", *flags.split()).crash("fault"))
    kinds = {frame["function"]: frame["kind"] for frame in frames}
    assert kinds["work::jumps"] == ("call" if flags == "-m32" else "tail call")
    assert agreed > 3


def test_with_debug_frame_alone():
    flags = ["-O2", "-fno-asynchronous-unwind-tables", "-fno-exceptions"]
    hold_to_gdb(cxx(STACKS, *flags).crash("fault"))


def test_after_a_call_through_a_null_pointer():
    frames, _ = hold_to_gdb(cxx(STACKS, "-O2").crash("null"))
    assert [frame["function"] for frame in frames[:2]] == [None, "main"]


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust(level):
    crash = rustc("stacks/main.rs", f"-Copt-level={level}", "-Cpanic=abort").crash()
    frames, _ = hold_to_gdb(crash)
    assert line_of("stacks/main.rs", "// The failing line") in [frame["line"] for frame in frames]
    assert f"main.rs:{line_of('stacks/main.rs', '// The failing')}" in rookscope(crash.core).stdout
    for name in ("VISITS", "tally::VISITS", "main::tally::VISITS", "DEPTH"):
        assert rookscope("export", crash.core, name).stdout == "2\n"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_locals_in_registers(compiler):
    crash = cxx(STACKS, "-O2", compiler=compiler).crash("fault")
    assert json.loads(rookscope("export", crash.core, "pair").stdout) == {"first": 41, "second": 42}
    assert rookscope("export", crash.core, "constant").stdout == "99\n"
    (keeps,) = (
        f for f in threads(crash, "--locals")[0]["frames"] if f["function"] == "work::keeps"
    )
    assert keeps["locals"][0] == {
        "name": "spent",
        "type": "long int" if compiler == "g++" else "long",
        "parameter": True,
        "value": "<optimized out>",
    }


@pytest.mark.parametrize("flag", ["-O0", "-m32", "-static"])
def test_each_thread_has_its_own_thread_local(flag):
    crash = cxx(STACKS, flag).crash()
    numbers = [rookscope("export", "--thread", n, crash.core, "t_number").stdout for n in (1, 2, 3)]
    assert numbers[0] == "1\n"
    assert sorted(numbers) == ["1\n", "2\n", "3\n"]


def test_aarch64():
    sysroot = Path("/usr/aarch64-linux-gnu")
    if not (sysroot / "include/c++").is_dir():
        missing("the C++ library for AArch64 is not installed: run scripts/test")
    flags = ["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-mbranch-protection=standard", "-O2"]
    exe = cxx(STACKS, *flags, compiler="clang++").exe

    def crash(folder):
        # QEMU writes its guest's core itself. The filter keeps its own core small.
        script = 'ulimit -c unlimited; echo 0 > /proc/self/coredump_filter; exec "$@"'
        run(
            "sh",
            "-c",
            script,
            "sh",
            tool("qemu-aarch64"),
            "-L",
            sysroot,
            exe,
            cwd=folder,
            status=None,
        )

    (core,) = cached("aarch64-stacks", [exe], crash).glob("qemu_*.core")
    target = ["--exe", exe, "--sysroot", sysroot, core]
    stacks = json.loads(rookscope("threads", "--json", *target).stdout)["threads"]
    assert [thread["cut_short"] for thread in stacks] == [None] * 3
    names = " ".join(frame["function"] or frame["kind"] for frame in stacks[0]["frames"])
    assert re.search(r"abort on_signal signal .*raise main::.*std::sort<.* main .*_start$", names)
    assert rookscope("export", *target, "caught").stdout == f"{signal.SIGALRM.value}\n"
    numbers = [rookscope("export", "--thread", n, *target, "t_number").stdout for n in (1, 2, 3)]
    assert sorted(numbers) == ["1\n", "2\n", "3\n"]


def test_thread_local_of_a_library_loaded_later():
    library = cxx("debug_info/library.cpp", "-shared", "-fPIC").exe
    crash = cxx(STACKS, "-O0").crash("load", library)
    assert rookscope("export", crash.core, "app::library_local").stdout == "22\n"
    unused = rookscope("print", "--thread", 2, crash.core, "app::library_local", status=None)
    assert "has not used" in unused.stdout + unused.stderr


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_a_local_is_found_from_inside_abort(build):
    crash = engine(*build.flags, compiler=build.compiler).crash()
    found = rookscope("export", "-l", ENGINE_LAYOUT, crash.core, "pending").stdout
    assert json.loads(found) == crash.truth["pending"]


def test_an_overflowed_stack_shows_both_ends():
    crash = cxx(STACKS, "-O0").crash("overflow")
    lines = rookscope("threads", crash.core).stdout.splitlines()
    assert len(lines) < 300
    assert any("frames left out" in line for line in lines)
    assert any(re.search(r"#\d{4,} .* main ", line) for line in lines)


def test_overview_names_the_signal_the_address_and_the_line():
    overview = rookscope(cxx(STACKS, "-O0").crash("fault").core).stdout
    assert re.search(r"SIGSEGV.* 0x1230\n", overview)
    assert re.search(f"work::poke .*main.cpp:{line_of(STACKS, '// The faulting line')}\n", overview)
    assert "g_sink" in overview
