"""Every form of debug info gives the same values."""

import functools
import re
import shutil

import pytest

from harness import EXPORT, PROGRAMS, Program, cached, rookscope, run, tool

SOURCES = PROGRAMS / "debug_info"


def pack(packer):
    def step(folder):
        run(tool(packer), "-e", "app", "-o", "app.dwp", cwd=folder)
        for split in folder.glob("*.dwo"):
            split.unlink()

    return step


def share(*flags):
    def step(folder):
        shutil.copy(folder / "app", folder / "twin")
        run(tool("dwz"), *flags, "-m", "common", "app", "twin", cwd=folder)

    return step


def recompress(folder):
    run(tool("objcopy"), "--compress-debug-sections=zstd", "app", cwd=folder)


# The compiler, its flags, a step after linking, and what `readelf` prints only of this form.
FORMS = {
    "gcc": ("g++", "", None, ".debug_line_str"),
    "gcc-dwarf2": ("g++", "-gdwarf-2", None, "Version:       2"),
    "gcc-dwarf4-O2": ("g++", "-gdwarf-4 -O2", None, "Version:       4"),
    "gcc-lto": ("g++", "-O2 -flto", None, "<artificial>"),
    "gcc-no-pie": ("g++", "-no-pie", None, "EXEC (Executable file)"),
    "gcc-static": ("g++", "-static", None, ".rela.plt"),
    "gcc-shared": ("g++", "-lapp", None, "R_X86_64_COPY"),
    "gcc-32-bit": ("g++", "-m32 -O2", None, "ELF32"),
    "gcc-split": ("g++", "-gsplit-dwarf -O2", None, "DW_UT_skeleton"),
    "gcc-split-types": ("g++", "-gsplit-dwarf -fdebug-types-section", None, "DW_UT_skeleton"),
    "gcc-dwp4": ("g++", "-gsplit-dwarf -gdwarf-4", pack("dwp"), "DW_AT_GNU_dwo_name"),
    "gcc-zlib": ("g++", "-gz", None, "ZLIB"),
    "gcc-zlib-gnu": ("g++", "-gz=zlib-gnu", None, ".zdebug_info"),
    "gcc-zstd": ("g++", "", recompress, "ZSTD"),
    "gcc-types4": ("g++", "-fdebug-types-section -gdwarf-4", None, ".debug_types"),
    "gcc-types5": ("g++", "-fdebug-types-section", None, "DW_UT_type"),
    "gcc-dwz": ("g++", "-O2", share(), ".gnu_debugaltlink"),
    "gcc-dwz5": ("g++", "", share("--dwarf-5"), ".debug_sup"),
    "clang": ("clang++", "", None, ".debug_str_offsets"),
    "clang-dwarf4-O2": ("clang++", "-gdwarf-4 -O2", None, "Version:       4"),
    "clang-dwarf64": ("clang++", "-gdwarf64", None, "(64-bit)"),
    "clang-lto": ("clang++", "-O2 -flto -fuse-ld=lld", None, "clang version"),
    "clang-shared": ("clang++", "-O2 -lapp", None, "R_X86_64_GLOB_DAT"),
    "clang-types": ("clang++", "-fdebug-types-section", None, "DW_UT_type"),
    "clang-simple-names": ("clang++", "-gsimple-template-names", None, ": Tinted\n"),
    "clang-dwp": (
        "clang++",
        "-O2 -gsplit-dwarf -fdebug-types-section -gsimple-template-names",
        pack("llvm-dwp"),
        "DW_UT_skeleton",
    ),
}


def build(form):
    compiler, flags, step, _ = FORMS[form]

    def make(folder):
        compile = functools.partial(run, tool(compiler), "-std=c++17", "-g", cwd=folder)
        sources = [SOURCES / "main.cpp", SOURCES / "other.cpp"]
        if "-lapp" in flags:
            compile("-shared", "-fPIC", SOURCES / "library.cpp", "-o", "libapp.so")
            sources += ["-L.", f"-Wl,-rpath,{folder}"]
        else:
            sources.append(SOURCES / "library.cpp")
        compile(*sources, *flags.split(), "-o", "app")
        if step:
            step(folder)

    inputs = [compiler, flags, *sorted(SOURCES.iterdir())]
    return Program(cached(f"form-{form}", inputs, make) / "app")


def printed(crash):
    return rookscope("print", crash.core, *crash.truth)


@pytest.mark.parametrize("form", ["gcc", "clang"])
def test_plain_builds_hold_the_truth(form):
    EXPORT.check(build(form).crash(), [])


@pytest.mark.parametrize("form", [form for form in FORMS if "-" in form])
def test_form_gives_what_the_plain_build_does(form):
    program = build(form)
    described = run(tool("readelf"), "-hStrW", "--debug-dump=info", program.exe, status=None)
    assert FORMS[form][3] in described.stdout

    crash = program.crash()
    found, expected = printed(crash), printed(build(form.split("-")[0]).crash())
    assert found.stderr == expected.stderr
    assert re.sub(r"frame \d+", "", found.stdout) == re.sub(r"frame \d+", "", expected.stdout)

    line = 1 + (SOURCES / "main.cpp").read_text().split("// The line that fails")[0].count("\n")
    assert f"main.cpp:{line}\n" in rookscope("threads", crash.core).stdout
