"""The generated Natvis. test_language.py and test_engine.py also hold it to the truth."""

import re
from xml.etree import ElementTree

import pytest

from harness import (
    ENGINE_LAYOUT,
    NATVIS,
    PROGRAMS,
    READERS,
    cxx,
    engine,
    generate,
    rookscope,
    run,
    tool,
    windows,
)
from harness.natvis import names, validate
from harness.natvis.miengine import MIENGINE, VIEW
from harness.shown import FAILURE, differences, unquote

AWKWARD = PROGRAMS / "natvis/awkward"
NAMES = PROGRAMS / "natvis/names"
VS_CODE = PROGRAMS / "natvis/vscode"
DAMAGE = PROGRAMS / "language/damage"
NAMESPACE = {"": "http://schemas.microsoft.com/vstudio/debugger/natvis/2010"}


def for_visual_studio(natvis):
    entries = ElementTree.parse(natvis).findall("Type", NAMESPACE)
    return [entry for entry in entries if entry.get("IncludeView") != VIEW]


def generated(tmp_path, text):
    """The entries for a layout's text, and the warnings."""
    layout = tmp_path / "sample.layout"
    layout.write_text(text)
    warnings = rookscope("gen", layout, "-o", tmp_path).stderr
    return for_visual_studio(tmp_path / "sample.natvis"), warnings


def test_the_natvis_of_every_test_program_validates():
    validate(*(generate(layout).natvis for layout in sorted(PROGRAMS.rglob("*.layout"))))


@pytest.mark.parametrize("reader", READERS, ids=str)
def test_roundabout_layouts(reader):
    reader.check(cxx(AWKWARD / "main.cpp").crash(), [AWKWARD / "awkward.layout"])


def test_the_damaged_engine_shows_its_failed_check_and_the_rest():
    crash = engine().crash("--corrupt")
    truth = crash.truth["g_world"]
    world = NATVIS.read(crash, [ENGINE_LAYOUT], ["g_world"])["g_world"]
    assert (world["ids"].summary, world["ids"].children) == (
        "<corrupt: count exceeds capacity>",
        [],
    )
    assert world["names"].summary.startswith("<unreadable")
    assert len(world["timers"].items) == len(truth["timers"])
    assert world["visible"].children[-1][1].summary.startswith("<corrupt")
    for name in truth.keys() - {"ids", "names", "timers", "visible"}:
        assert list(differences(world[name], truth[name], name)) == []


def test_the_first_screen_of_a_million_elements():
    # Only the arguments matter to this reader, which runs the program itself.
    crash = engine("-O2").crash("--bulk", 1_000_000)
    for shown in NATVIS.read(crash, [ENGINE_LAYOUT], ["g_bulk_array", "g_bulk_map"], 20).values():
        assert shown.summary.startswith("size=1000000 ")
        assert len(shown.items) == 20
        assert not any(FAILURE.search(item.summary) for _, item in shown.children)


def test_failed_checks_leave_no_children_and_every_walk_ends():
    corrupt = ["g_failed_check", "g_negative_size", "g_over_capacity", "g_negative_length"]
    cut_off = ["g_cyclic_list", "g_cyclic_walk", "g_spinning", "g_torn_list"]
    bounded = {"g_cyclic_sized_list": 1000, "g_cyclic_tree": 50, "g_too_many": 2}
    crash = cxx(DAMAGE / "main.cpp", "-O0").crash()
    shown = NATVIS.read(crash, [DAMAGE / "damage.layout"], [*corrupt, *cut_off, *bounded], 2000)
    for name in corrupt:
        assert (shown[name].summary[:9], shown[name].children) == ("<corrupt:", []), name
    for name in cut_off:
        assert FAILURE.match(shown[name].children[-1][1].summary), name
    assert {name: len(shown[name].children) for name in bounded} == bounded


def test_vs_code():
    MIENGINE.check(cxx(VS_CODE / "main.cpp").crash(), [VS_CODE / "vscode.layout"])


def test_vs_code_shows_the_engine_or_says_what_it_cannot():
    crash = engine().crash()
    truth = crash.truth["g_world"]
    world = MIENGINE.read(crash, [ENGINE_LAYOUT], ["g_world"])["g_world"]
    wrong = {name for name in truth if any(differences(world[name], truth[name], name))}
    # MIEngine does not look through a typedef, nor for a dynamic type.
    shown_raw = {"ids", "entries"}
    with_a_note = {"visible", "contacts", "groups", "walk"}
    assert wrong == shown_raw | with_a_note | {"names", "scores", "octree"}
    for value in (*(world[name] for name in with_a_note), world["octree"]["objects"]):
        assert "load the GDB or LLDB script" in value.names[0]
    for (_, item), text in zip(world["names"].items, truth["names"], strict=True):
        is_marked = item.summary.startswith(f"first {len(text.encode())} bytes of ")
        assert (
            unquote(item.summary).startswith(text) if is_marked else unquote(item.summary) == text
        )
    nodes = [node for _, node in world["scores"].items]
    assert [int(node["key"].summary) for node in nodes] == [key for key, _ in truth["scores"]]


def test_visual_studio_gets_the_simplest_collection_that_fits():
    entries = for_visual_studio(generate(ENGINE_LAYOUT).natvis)
    kinds = {
        entry.get("Name"): {child.tag.partition("}")[2] for child in entry.iter()}
        for entry in entries
    }
    assert "ArrayItems" in kinds["eng::Array<*>"]
    assert "IndexListItems" in kinds["eng::Deque<*,*>"] & kinds["eng::Queue<*>"]
    assert "LinkedListItems" in kinds["eng::List<*>"]
    assert "TreeItems" in kinds["eng::SortedMap<*>"]


def test_an_offset_can_be_appended_to_a_value_pointer(tmp_path):
    layout = "layout A { for i in 0..n { yield (n > 4 ? heap : local)[i] as hex; } }"
    (entry,), _ = generated(tmp_path, layout)
    assert entry.findtext(".//ValuePointer", namespaces=NAMESPACE) == "(n > 4 ? heap : local),x"


def test_rust_names_are_those_of_a_pdb(tmp_path):
    entries, _ = generated(
        tmp_path,
        """
        layout &str { text data_ptr, length; }
        layout game::Grid<&[u16], [u8; 3]> { field first = ((u32*)cells.0)[0]; }
        layout game::Pairs<$K> { field first = *(tuple$<u8, $K>*)data; }
        """,
    )
    assert [entry.get("Name") for entry in entries[:2]] == [
        "ref$<str$>",
        "game::Grid<ref$<slice2$<u16> >,array$<u8,3> >",
    ]
    assert [entry.findtext("Expand/Item", namespaces=NAMESPACE) for entry in entries[1:]] == [
        "((unsigned int*)cells.__0)[0]",
        "*(tuple$<u8,$T1>*)data",
        "*(tuple$<u8,$T1 >*)data",
    ]


def test_rust_names_are_found_in_a_real_pdb():
    pdb = windows.rustc(NAMES / "main.rs", "-Awarnings").pdb
    records = run(tool("llvm-pdbutil"), "dump", "--types", pdb).stdout
    classes = set(re.findall(r"LF_STRUCTURE \[size = \d+\] `(.*)`", records))
    entries = for_visual_studio(generate(NAMES / "rust.layout").natvis)
    targets = []
    for entry in entries:
        matches = [names.match(entry.get("Name"), name) for name in classes]
        matches = [arguments for arguments in matches if arguments is not None]
        assert matches, entry.get("Name")
        item = entry.findtext("Expand/Item", "", NAMESPACE)
        for cast in re.findall(r"\((main::.*)\*\)", item):
            targets += [cast.replace("$T1", arguments[0]) for arguments in matches]
    # Each of two instantiations is pasted into two spellings, of which one is the PDB's.
    assert (len(targets), len(classes.intersection(targets))) == (4, 2)


@pytest.mark.parametrize(
    ("layout", "reason"),
    [
        ("layout A { expand base(*this, 0); }", "base"),
        ("layout A { expand dynamic(pointer, vtable); }", "dynamic"),
        ("layout A<$T*> { field b = 1; }", "whole template argument"),
        ("layout A<B<*>, $T> { size sizeof($T); }", "no fixed number"),
        ("fn f(a: int) = 1; fn f(a: char*) = 2; layout A { size f(b); }", "overloads"),
        ("layout A { size b.count(1); }", "no layout defines this `count`"),
    ],
)
def test_what_natvis_cannot_say_gets_a_warning_and_no_entry(tmp_path, layout, reason):
    entries, warnings = generated(tmp_path, f"layout Sound {{ field a = a; }}\n{layout}")
    assert [entry.get("Name") for entry in entries] == ["Sound"]
    assert reason in warnings
    assert "sample.layout:2:" in warnings


def test_an_alternative_that_cannot_bind_does_not_cost_the_one_around_it(tmp_path):
    (entry,), warnings = generated(
        tmp_path,
        """
        fn raw(p) = either(p.fancy(), p);
        layout A { field b = either(raw(data).next(1), raw(data) + 1); }
        """,
    )
    assert entry.findtext("Expand/Item", namespaces=NAMESPACE) == "data + 1"
    assert "warning" not in warnings


def test_text_from_a_layout_stays_text(tmp_path):
    (entry,), _ = generated(
        tmp_path,
        '// --> <Type Name="B"/> <!--\n'
        'layout A { check a, "</DisplayString>{b}]]>"; field "\\"<&\\x1b" = a; }',
    )
    summary = entry.findtext("DisplayString", namespaces=NAMESPACE)
    assert summary == "<corrupt: </DisplayString>{{b}}]]>>"
    assert entry.find("Expand/Item", NAMESPACE).get("Name").startswith('"<&')
