"""Types that are easily taken for one another, or for something they are not."""

import json

from harness import rookscope, run, rustc, tool


def library(folder, *sources, flags=()):
    """A shared library of C files. Its static data needs no core."""
    files = [folder / f"{number}.c" for number in range(len(sources))]
    for file, source in zip(files, sources, strict=True):
        file.write_text(source)
    run(tool("gcc"), "-g", *files, *flags, "-o", folder / "built")
    return folder / "built"


def export(target, expression, **options):
    return json.loads(rookscope("export", target, expression, **options).stdout)


def test_two_files_each_have_their_own_struct(tmp_path):
    built = library(
        tmp_path,
        "struct node { int a, b; } first = {1, 2};",
        "struct node { int b, a; } second = {3, 4};",
        "struct node { char c; } third = {5};",
        "struct node *unknown = (struct node *)8;",
        flags=["-shared"],
    )
    assert export(built, "first") == {"a": 1, "b": 2}
    assert export(built, "second") == {"a": 4, "b": 3}
    assert "node" in rookscope("export", built, "sizeof(*unknown)", status=2).stderr


def test_nesting_up_to_the_limit_and_past_it(tmp_path):
    levels = "".join(f"struct s{n + 1} {{ struct s{n} in; }};" for n in range(300))
    source = f"struct s0 {{ int in; }}; {levels} struct s250 shallow; struct s300 deep;"
    built = library(tmp_path, source, flags=["-shared"])
    assert "damaged" not in rookscope("export", built, "shallow", status=None).stdout
    assert export(built, "sizeof(deep)") == 4


def test_rust_enums():
    core = rustc("debug_info/enums.rs").crash().core
    assert list(export(core, "NEGATIVE")) == ["Low"]
    assert list(export(core, "POSITIVE")) == ["High"]
    assert list(export(core, "ONLY_ERROR")) == ["Err"]
    assert export(core, "WIDE") == 1 << 100
