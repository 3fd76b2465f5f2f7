"""The zoo: programs that die in many ways, their builds, and the right answer for each way."""

import json
import re
import resource
from dataclasses import dataclass, replace
from pathlib import Path

from harness import cached, cxx, missing, rookscope, run, rustc, tool, windows
from harness.cache import stamp

AARCH64_ROOT = Path("/usr/aarch64-linux-gnu")
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")


@dataclass(frozen=True)
class Truth:
    cause: str
    function: str = ""
    """The end of the name of the function that the answer points at."""
    expression: str = ""
    message: str = ""
    words: str = ""
    """A pattern for the summary and the evidence."""

    def faults_of(self, answer):
        """The parts of an answer that are wrong."""
        said = " ".join([answer["summary"], *answer["evidence"]])
        function = (answer["place"] or {}).get("function") or ""
        checks = {
            "cause": answer["cause"] == self.cause,
            "function": function.endswith(self.function),
            "expression": self.expression in ("", answer["expression"]),
            "message": self.message in (answer["message"] or ""),
            "words": re.search(self.words, said),
        }
        return [part for part, is_right in checks.items() if not is_right]


NULL_CHAIN = Truth("null_dereference", "animate", "squad.rig->skin", words="member bones")
MISSING_ASSET = "missing asset: hero.mesh"

PORTABLE = {
    "null_chain": NULL_CHAIN,
    "null_argument": Truth("null_dereference", "grow", "skin", words="wrote to its member bones"),
    "null_this": Truth("null_dereference", "Skin::count", "this", words="member bones"),
    "null_global": Truth("null_dereference", "null_global", "g_squad.rig", words="member skin"),
    "null_element": Truth("null_dereference", "sum", "skins[2]", words="member bones"),
    "null_in_library": Truth("null_dereference", "measure", "label->text"),
    "wild": Truth("wild_pointer", "animate", "squad.rig->skin", words='the text "over'),
    "read_only": Truth("write_to_read_only", "capitalise", "title"),
    "null_call": Truth("bad_call", "click", "button->on_click"),
    "null_last_call": Truth("bad_call", expression="button->on_click", words="click_last called"),
    "data_call": Truth("bad_call", "click", "button->on_click"),
    "division": Truth("division_by_zero", "mean", "stats->count"),
    "division_overflow": Truth("signal", "mean", words="does not fit"),
    "trap": Truth("illegal_instruction", "trap"),
    "recursion": Truth("stack_overflow", words="p[io]ng and p[io]ng call each other"),
    "pure_virtual": Truth("pure_virtual_call", "describe", words="only a Shape"),
    "runtime_error": Truth(
        "uncaught_exception", "runtime_error", message=MISSING_ASSET, words="std::runtime_error"
    ),
    "thrown_text": Truth("uncaught_exception", "thrown_text", message="just text"),
}
WINDOWS = {**PORTABLE, "bad_alloc": Truth("out_of_memory", "bad_alloc")}
LINUX = {
    **PORTABLE,
    "null_smart_pointer": Truth("null_dereference", "player_bones", "world.player->skin"),
    "null_in_vector": Truth("null_dereference", "actor_bones", "world.actors[1]->skin"),
    "null_in_template": Truth("null_dereference", "count_actors", "world", words="member actors"),
    "freed_object": Truth("use_after_free", "aim", "turret->target", words="g_boss"),
    "freed_node": Truth("use_after_free", "peek", "node"),
    "freed_large_block": Truth("use_after_free", "first_pixel", "pixels"),
    "huge_frame": Truth("stack_overflow", "huge_frame", words=r"scratch takes 64\.0 MiB"),
    "recursion_in_thread": PORTABLE["recursion"],
    "shrunk_file": Truth("bus_error", "first_pixel", words=r"terrain\.bin .* 4096"),
    "assertion": Truth("assertion", "assertion", message='lives > 0 && "no lives left"'),
    "derived_error": Truth(
        "uncaught_exception", "derived_error", message="disk is full", words="SaveError"
    ),
    "own_error": Truth(
        "uncaught_exception", "own_error", message="unexpected token", words="ParseError"
    ),
    "holding_error": Truth("uncaught_exception", "holding_error", message="bad header"),
    "own_assertion": Truth("assertion", "own_assertion", message="ammo >= 0"),
    "through_noexcept": Truth("uncaught_exception", message=MISSING_ASSET),
    "rethrown": Truth("uncaught_exception", "rethrown", message="disk is full"),
    "abort_after_catch": Truth("abort", "abort_after_catch", words="handling .* ParseError"),
    "bad_alloc": Truth("out_of_memory", "bad_alloc", words=r"asked for \d+ bytes.*g_cache"),
    "double_free": Truth("heap_corruption", "double_free", message="double free"),
    "overrun": Truth("heap_corruption", "overrun", words="g_line"),
    "smashed": Truth("stack_smashed", "greet"),
    "plain_abort": Truth("abort", "plain_abort"),
    "sent_signal": Truth("signal", words=r"process \d+ sent SIGQUIT"),
    "handler_aborts": NULL_CHAIN,
    "handler_raises": NULL_CHAIN,
    "deadlock": Truth("deadlock", words="g_audio.*g_video|g_video.*g_audio"),
    "healthy_wait": Truth("signal", words="SIGQUIT"),
}
RUST = {
    "null": Truth("null_dereference", "animate", "rig.skin", words="member bones"),
    "wild": Truth("wild_pointer", "animate", "rig.skin"),
    "read_only": Truth("write_to_read_only", "capitalise", "title"),
    "recursion": Truth("stack_overflow", "descend", words="descend calls itself"),
    "literal_panic": Truth("panic", "run", message="the level has no exit"),
    "formatted_panic": Truth("panic", "load", message=MISSING_ASSET),
    "out_of_bounds": Truth("panic", "run", message="the len is 3 but the index is 7"),
    "unwrap": Truth("panic", "run", message="InvalidDigit"),
    "cannot_unwind": Truth("panic", message=MISSING_ASSET),
    "panic_in_drop": Truth("panic", message=".mesh"),
    "out_of_memory": Truth("out_of_memory", "run", words=f"{1 << 50} bytes"),
    "abort": Truth("abort", "run"),
}
# With unwinding, any other panic ends the program without a signal.
UNWINDING = {name: RUST[name] for name in ("cannot_unwind", "panic_in_drop")}


def without(cases, *names):
    return {name: truth for name, truth in cases.items() if name not in names}


def allow_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)


def libc_without_debug_info():
    """A folder with a copy of libc that no installed debug file matches."""
    original = LIBRARIES / "libc.so.6"

    def make(folder):
        notes = run(tool("readelf"), "-n", original).stdout
        build_id = re.search(r"Build ID: (\w+)", notes)[1]
        data = original.read_bytes().replace(bytes.fromhex(build_id), b"\1" * (len(build_id) // 2))
        (folder / original.name).write_bytes(data.replace(b".gnu_debuglink", b".gnu_nosuchlnk"))

    return cached("bare-libc", [stamp(original)], make)


@dataclass(frozen=True)
class ZooBuild:
    compiler: str
    level: str
    variant: str = ""
    """mimalloc, libc-dbg, libc++, 32-bit, aarch64, windows or unwind."""

    def __str__(self):
        return "-".join(filter(None, (self.compiler, self.level, self.variant)))

    @property
    def cases(self):
        if self.compiler == "rustc":
            # Under Wine, a program that aborts leaves no dump.
            faults = {"read_only": RUST["read_only"]}
            # A PDB describes a reference as a pointer.
            faults |= {it: replace(RUST[it], expression="rig->skin") for it in ("null", "wild")}
            return {"unwind": UNWINDING, "windows": faults}.get(self.variant, RUST)
        return {
            # The program survives these: mimalloc misses a double free, and keeps freed pages.
            "mimalloc": without(LINUX, "double_free", "freed_large_block"),
            # Division does not trap, and the emulator has stacks and signals of its own.
            "aarch64": without(
                LINUX, "division", "division_overflow", "shrunk_file", "sent_signal", "huge_frame"
            ),
            # Wine cannot write a dump after a stack overflow.
            "windows": without(WINDOWS, "recursion"),
        }.get(self.variant, LINUX)

    def program(self):
        if self.compiler == "rustc":
            # Without its own checks, a null pointer is a fault and not a panic.
            flags = [f"-Copt-level={self.level[1]}", "-Cdebug-assertions=off"]
            if self.variant == "windows":
                return windows.rustc("zoo/main.rs", *flags)
            return rustc(
                "zoo/main.rs",
                *flags,
                f"-Cpanic={'unwind' if self.variant == 'unwind' else 'abort'}",
            )
        if self.variant == "windows":
            return windows.cxx("zoo/windows.cpp", f"-{self.level}", "-fexceptions")
        if self.variant == "aarch64" and not (AARCH64_ROOT / "include/c++").is_dir():
            missing("libstdc++-12-dev-arm64-cross is not installed: run scripts/test")
        flags = {
            "libc++": ["-stdlib=libc++"],
            "32-bit": ["-m32"],
            "aarch64": ["--target=aarch64-linux-gnu", "-fuse-ld=lld"],
        }.get(self.variant, [])
        flags += [f"-{self.level}", "-pthread", "-fstack-protector-strong"]
        return cxx("zoo/main.cpp", *flags, compiler=self.compiler)

    def crash(self, case, folder):
        """Runs one case in an empty folder. Returns the arguments that open its dump."""
        program = self.program()
        if self.variant == "windows":
            return [program.crash(case, full=False).small, "--exe", program.exe]
        if self.variant == "aarch64":
            emulator = [tool("qemu-aarch64"), "-L", AARCH64_ROOT, "-s", "256k"]
            # The emulator's own core is of no use, and a folder in its place prevents it.
            (folder / "core").mkdir()
            run(*emulator, program.exe, case, cwd=folder, status=None, preexec_fn=allow_cores)
            return [
                next(folder.glob("qemu_*.core")),
                "--exe",
                program.exe,
                "--sysroot",
                AARCH64_ROOT,
            ]
        settings = {}
        if self.variant not in ("libc-dbg", "32-bit"):
            settings["LD_LIBRARY_PATH"] = str(libc_without_debug_info())
        if self.variant == "mimalloc":
            settings["LD_PRELOAD"] = str(next(LIBRARIES.glob("libmimalloc.so*"), "")) or missing(
                "libmimalloc-dev is not installed: run scripts/test"
            )
        return [dump(program.exe, case, folder, settings)]

    def explain(self, case, folder):
        answer = json.loads(rookscope("explain", "--json", *self.crash(case, folder)).stdout)
        for core in folder.glob("*core*"):
            core.is_dir() or core.unlink()
        return answer


def dump(exe, case, folder, settings):
    """The kernel's core, which is quicker to make, or GDB's if the kernel's would go elsewhere."""
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() == "core":
        run(exe, case, cwd=folder, status=None, env=settings, preexec_fn=allow_cores)
        return next(folder.glob("core*"))
    commands = [f"set environment {name}={value}" for name, value in settings.items()]
    # These catch their first SIGSEGV, and the core is of the signal after it.
    is_handled = case.startswith("handler_") or (case == "recursion" and "rust" in exe.name)
    commands += [f"run {case}", *["continue"] * is_handled, "gcore core"]
    options = [word for command in commands for word in ("-ex", command)]
    run(tool("gdb"), "-nx", "-batch", "--readnever", *options, exe, cwd=folder, status=None)
    return folder / "core"


def _builds(compilers, *variants):
    levels = ("O0", "O2")
    return [ZooBuild(c, level, v) for v in variants for c in compilers for level in levels]


ALL_BUILDS = [
    *_builds(("g++", "clang++", "rustc"), "", "mimalloc"),
    *_builds(("g++",), "libc-dbg", "32-bit"),
    *_builds(("clang++",), "libc++", "aarch64", "windows"),
    *_builds(("rustc",), "unwind", "windows"),
]
