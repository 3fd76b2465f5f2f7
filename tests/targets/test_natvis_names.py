"""The generated Natvis names only what a real PDB has, spelled exactly as there.

The first test goes by LLVM's dump of the PDB, and so by none of our readers. `lint` has to agree.
"""

import json
import re
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from harness import ENGINE_LAYOUT, generate, rookscope, run, tool, windows

# Those of C++ and of Natvis.
WORDS = {"this", "sizeof", "true", "false", "nullptr", "const", "void", "bool", "float", "double"}
WORDS |= {"char", "short", "int", "long", "signed", "unsigned", "__int64", "__log2"}
DECLARATIONS = ("Variable", "Intrinsic", "Parameter")
TEXT_OR_FORMAT = re.compile(r'"(\\.|[^"])*"|,(\[|\w+$)')
QUALIFIED = re.compile(r"\w+(?:::\w+)+(?:<[$\w:, ]*>(?:::\w+)*)?")
WORD = re.compile(r"(\.|->)?(?<![$\w])([A-Za-z_]\w*)")


def read_pdb(pdb):
    """The members of each class by its name, those of its bases included."""
    text = run(tool("llvm-pdbutil"), "dump", "--types", pdb).stdout
    records = dict(re.findall(r"^ +(0x\w+) \| (.*(?:\n {9,}[^\n|]*$)*)", text, re.MULTILINE))
    names, fields = {}, {}
    for index, body in records.items():
        if named := re.match(r"LF_(?:STRUCTURE|CLASS|UNION|ENUM) .*?`(.*)`", body):
            names[index] = named[1]
            if "forward ref" not in body:
                fields[named[1]] = records.get(
                    re.search(r"field list: (\S+)", body)[1].rstrip(","), ""
                )

    def members(name):
        own = set(re.findall(r"LF_(?:ST)?MEMBER \[name = `(\w+)`", fields[name]))
        bases = re.findall(r"LF_BCLASS\s+type = (0x\w+)", fields[name])
        return own.union(*(members(names[base]) for base in bases))

    return {name: members(name) for name in fields}


def arguments_of(name, pattern):
    """What the wildcards of `pattern` stand for in `name`, or None."""
    if "<" not in pattern:
        return [] if name == pattern else None
    if not name.startswith(pattern.partition("<")[0] + "<"):
        return None
    found, depth = [""], 0
    for character in name.partition("<")[2][:-1]:
        depth += (character in "<(") - (character in ">)")
        if depth < 0:
            return None
        if character == "," and depth == 0:
            found.append("")
        else:
            found[-1] += character
    fits = name.endswith(">") and len(found) >= pattern.count("*")
    return [argument.strip() for argument in found] if fits else None


def expressions_of(element):
    """Each expression, and whether it is evaluated on a node rather than on the container."""
    tag, text = element.tag.rpartition("}")[2], (element.text or "").strip()
    on_node = tag in ("NextPointer", "LeftPointer", "RightPointer", "ValueNode")
    found = [element.get(key, "") for key in ("Condition", "InitialValue", "Expression")]
    found += re.findall(r"\{([^{}]+)\}", element.get("Name", ""))
    found += re.findall(r"\{([^{}]+)\}", text) if tag == "DisplayString" else [text]
    return [(expression, on_node) for expression in found]


def unresolved(entry, name, arguments, classes, symbols):
    """What `entry` names, for the class `name`, that the PDB lacks."""
    declared = {each.get("Name") for each in entry.iter() if each.tag.endswith(DECLARATIONS)}
    any_member, known = set().union(*classes.values()), declared | symbols | WORDS
    for expression, on_node in (
        each for element in entry.iter() for each in expressions_of(element)
    ):
        expression = TEXT_OR_FORMAT.sub(" ", re.sub(r"\]\w+$", "]", expression))
        for spelling in QUALIFIED.findall(expression):
            filled = re.sub(r"\$T(\d)", lambda number: arguments[int(number[1]) - 1], spelling)
            if filled not in classes and filled not in symbols:
                yield filled
        for access, word in WORD.findall(QUALIFIED.sub(" ", expression)):
            if word not in known | (any_member if access or on_node else classes[name]):
                yield word


@pytest.mark.parametrize(
    ("build", "layouts", "prefix"),
    [
        (lambda: windows.cxx("engine/main.cpp"), ENGINE_LAYOUT, "eng::"),
        (lambda: windows.cargo("rookscope-core", "core_conformance"), "--core", "rookscope_core::"),
    ],
    ids=["engine", "core"],
)
def test_every_name_resolves_as_spelled(build, layouts, prefix):
    pdb = build().pdb
    classes, dumped = read_pdb(pdb), run(tool("llvm-pdbutil"), "dump", "--globals", pdb).stdout
    symbols = set(re.findall(r"S_(?:[GL]DATA32|UDT) .*?`(.*)`", dumped))
    attempts = defaultdict(list)
    for entry in ElementTree.parse(generate(layouts).natvis).getroot():
        if entry.get("IncludeView") == "MIEngine":
            continue
        if (pattern := entry.get("Name", "")).startswith(prefix):
            matches = [name for name in classes if arguments_of(name, pattern) is not None]
            assert matches, f"{pattern} matches nothing"
            for name in matches:
                arguments = arguments_of(name, pattern)
                attempts[name].append(set(unresolved(entry, name, arguments, classes, symbols)))
    # Visual Studio falls back to the next entry, which spells `> >` the other way.
    assert {name: missing for name, missing in attempts.items() if all(missing)} == {}
    assert any(name.endswith("> >") and len(tried) > 1 for name, tried in attempts.items())
    rookscope("lint", generate(layouts).natvis, "--exe", build().exe)


@pytest.mark.parametrize(
    ("spellings", "affected"),
    [
        (["eng::Map<$T1,$T2>::Entry", "eng::Map<$T1,$T2 >::Entry"], 0),
        (["eng::Map<$T1,$T2>::Entry"], 2),
        (["eng::Map<$T1,$T2 >::Entry"], 1),
        (["eng::Map<$T1, $T2>::Entry"], 3),
        (["::game::Vec3"], 3),
    ],
    ids=str,
)
def test_lint_spells_types_as_visual_studio_does(spellings, affected, tmp_path):
    # Of the engine's three maps, two have a template as their last argument.
    entry = '<Type Name="eng::Map&lt;*,*&gt;"><DisplayString>{{sizeof({})}}</DisplayString></Type>'
    entries = "".join(entry.format(spelling.replace("<", "&lt;")) for spelling in spellings)
    namespace = "http://schemas.microsoft.com/vstudio/debugger/natvis/2010"
    file = tmp_path / "map.natvis"
    file.write_text(f'<AutoVisualizer xmlns="{namespace}">{entries}</AutoVisualizer>')
    exe = windows.cxx("engine/main.cpp").exe
    report = json.loads(
        rookscope("lint", "--json", file, "--exe", exe, status=min(affected, 1)).stdout
    )
    assert [(it["kind"], len(it["types"])) for it in report["problems"]] == [
        ("misspelled", affected)
    ][:affected]
