"""How far the LLDB script searches for what LLDB cannot look up, at each limit and one past it."""

from limits.subjects import layout, written

from harness import LLDB, ROOT, cxx, lldb, windows


def test_units_that_are_searched_for_an_enumerator():
    most = 64
    main = written("main.cpp", "struct Probe { int n; } g_probe; int main() { __builtin_trap(); }")
    other = written("enum.cpp", "enum Colour { kRed = 7 } g_colour;")
    filler = written("filler.cpp", "[[gnu::used]] static int filler;")
    layouts = [layout("layout Probe { field red = (int)kRed; }")]

    def children(units):
        crash = cxx([main, other, *[filler] * (units - 2)]).crash()
        return LLDB.read(crash, layouts, ["g_probe"])["g_probe"].names

    assert children(most) == ["red"]
    assert children(most + 1) == ["n"]


def test_types_that_are_searched_in_a_pdb(monkeypatch):
    monkeypatch.setenv("LLDB_USE_NATIVE_PDB_READER", "1")
    most = 20_000
    # With `Root`, the groups and `Holder`, that many are reached before `Holder` is opened.
    fillers = [f"struct F{n}* f{n};" for n in range(most - 102)]
    groups = "".join(f"struct G{n} {{ {''.join(fillers[n::100])} }} g{n};" for n in range(100))
    source = f"""namespace inner {{ struct Goal {{ int n; }}; }}
        struct Holder {{ inner::Goal goal; }};
        struct Root {{ {groups} Holder holder; }} g_root;
        int main() {{ return g_root.holder.goal.n; }}"""
    program = windows.cxx(written("main.cpp", source))
    search = f"""
import runpy
module = runpy.run_path({str(ROOT / "lldb/python/rookscope_lldb/reachable_types.py")!r})
target = lldb.debugger.GetSelectedTarget()
for others in [], [target.GetBasicType(lldb.eBasicTypeDouble)]:
    types = module["ReachableTypes"](target)
    for known in target.FindFirstGlobalVariable("g_root").GetType(), *others:
        types.add(known)
    print(types.find("inner::Goal") is not None)
"""
    assert lldb(program, f"script exec({search!r})")[0].split() == ["True", "False"]
