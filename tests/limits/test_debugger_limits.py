"""The generated scripts in GDB and LLDB, at each limit and one past it."""

import pytest
from limits.subjects import SIDES, layout, probes, program

from harness import GDB, LLDB

CHECKED = 128
COUNTED = 10_000
STEPS, SLACK = 4 << 20, 4096
NESTED = 100
VALUES, DEPTH, CHARACTERS = 400, 24, 200
TEXT = 1 << 20
METHODS = 32
POINTERS = 200
KEYS = 10_000

# For each type: its two values of `n`, and its layout.
CASES = {
    "Checked": (CHECKED - 1, CHECKED, "size 1000; for i in 0..n { yield i if i >= 0; }"),
    "Counted": (COUNTED, COUNTED + 1, "for i in 0..n { yield i if i >= 0; }"),
    "Steps": (STEPS, STEPS + SLACK, "for i in 0..n { yield n if i == n - 1; }"),
    "Expanded": (NESTED, NESTED + 1, "expand g_dolls[n - 1];"),
    "Deep": (DEPTH, DEPTH + 1, 'summary "({g_shells[n - 2]})";'),
    "Wide": (
        VALUES,
        VALUES + 1,
        f'summary "{"{g_shells[0]}" * VALUES}" if n > {VALUES};'
        f'summary "{"{g_shells[0]}" * (VALUES - 1)}";',
    ),
    "Listed": (
        CHARACTERS,
        CHARACTERS + 1,
        f"field a = g_letters as [n - {len('a = ')}] bare; field b = 1;",
    ),
    "Measured": (TEXT, TEXT + 1, f"field length = strlen(g_letters + {TEXT + 1} - n);"),
}
SOURCE = f"""
#include <cstdlib>
#include <cstring>
struct Doll {{ Doll* inner; }} g_dolls[{NESTED + 2}];
struct Shell {{ Shell* inner; }} g_shells[{NESTED + 2}];
char* g_letters;
int main() {{
  for (int i = 1; i < {NESTED + 2}; ++i) g_dolls[i] = {{g_dolls + i - 1}}, g_shells[i] = {{g_shells + i - 1}};
  g_letters = (char*)memset(calloc({TEXT + 2}, 1), 'a', {TEXT + 1});
  abort();
}}
""" + "".join(  # noqa: E501
    f"struct {name} {{ long n; }} at_{name}{{{at}}}, past_{name}{{{past}}};\n"
    for name, (at, past, _) in CASES.items()
)
LAYOUTS = """
layout Doll { field last = true if !inner; expand *inner if inner; }
layout Shell { summary "({*inner})" if inner; summary "x"; }
""" + "".join(f"layout {name} {{ {body} }}\n" for name, (_, _, body) in CASES.items())


@pytest.fixture(scope="module", params=[GDB, LLDB], ids=str)
def shown(request):
    """For each type, what the debugger shows at the limit and past it."""
    names = [f"{side}_{name}" for name in CASES for side in ("at", "past")]
    read = request.param.read(program(SOURCE).crash(), [layout(LAYOUTS)], names, limit=2)
    return {name: (read[f"at_{name}"], read[f"past_{name}"]) for name in CASES}


def test_items_that_a_one_line_form_checks(shown):
    at, past = shown["Checked"]
    assert at.summary.startswith("size=1000 <corrupt: ")
    assert past.summary == "size=1000"


def test_items_that_a_one_line_form_counts(shown):
    at, past = shown["Counted"]
    assert (at.summary, past.summary) == (f"size={COUNTED}", f"size>={COUNTED + 1}")


def test_steps_for_one_item(shown):
    at, past = shown["Steps"]
    assert at["[0]"].summary == str(STEPS)
    assert f"no item after {STEPS} steps" in past["[error]"].summary


def test_values_expanded_inside_each_other(shown):
    at, past = shown["Expanded"]
    assert at["last"].summary == "true"
    assert f"more than {NESTED} deep" in past["[error]"].summary


def test_depth_of_a_one_line_form(shown):
    at, past = shown["Deep"]
    assert at.summary == "(" * (DEPTH - 1) + "x" + ")" * (DEPTH - 1)
    assert past.summary == "(" * DEPTH + "..." + ")" * DEPTH


def test_values_in_a_one_line_form(shown):
    at, past = shown["Wide"]
    assert (at.summary, past.summary) == ("x" * (VALUES - 1), "x" * (VALUES - 1) + "...")


def test_characters_of_a_list_in_a_one_line_form(shown):
    at, past = shown["Listed"]
    assert at.summary.endswith("a, b = 1}")
    assert past.summary.endswith("a, ...}")


def test_a_string_that_is_measured(shown):
    at, past = shown["Measured"]
    assert at["length"].summary == str(TEXT)
    assert f"longer than {TEXT} characters" in past["length"].summary


@pytest.mark.parametrize("debugger", [GDB, LLDB], ids=str)
def test_member_functions_that_call_each_other(debugger):
    source = f"""template <int N> struct Nest {{ Nest<N - 1> m; }};
        template <> struct Nest<1> {{ int end = 7; }};
        template <int N> struct Probe {{ Nest<N> nest; }};
        Probe<{METHODS}> g_at;
        Probe<{METHODS + 1}> g_past;
        int main() {{ __builtin_trap(); }}"""
    text = """layout Nest<*> { fn value() = either(end, m.value()); }
        layout Probe<*> { field value = nest.value(); }"""
    shown = debugger.read(program(source).crash(), [layout(text)], SIDES)
    assert shown["g_at"]["value"].summary == "7"
    assert shown["g_past"].names == ["nest"]


def test_pointers_that_printing_follows():
    source = f"""struct Leaf {{ int n = 7; }} g_leaves[{POINTERS + 1}];
        struct Fan {{ int count; }} g_fans[] = {{{{{POINTERS}}}, {{{POINTERS + 1}}}}};
        struct Probe {{ Fan* fan; }} g_at{{g_fans}}, g_past{{g_fans + 1}};
        int main() {{ __builtin_trap(); }}"""
    text = """layout Leaf { summary "leaf"; field n = n; }
        layout Fan { for i in 0..count { yield &g_leaves[i]; } }
        layout Probe { field fan = fan; }"""
    commands = ["set print elements unlimited", "print g_at", "print g_past"]
    _, at, past = GDB.run(program(source).crash(), [layout(text)], *commands)
    assert at.count("n = 7") == past.count("n = 7") == POINTERS
    assert ("{...}" in at, "{...}" in past) == (False, True)


def test_items_that_lldb_searches_for_a_key():
    source = "struct Probe { int n; } g_probe; int main() { __builtin_trap(); }"
    text = f'layout Probe {{ for i in 0..{2 * KEYS} {{ yield "[key {{i}}]" => i; }} }}'
    probe = "lldb.debugger.GetSelectedTarget().FindFirstGlobalVariable('g_probe')"
    commands = [
        f"script print({probe}.GetChildMemberWithName('[key {n}]').IsValid())"
        for n in (KEYS - 1, KEYS)
    ]
    found = LLDB.run(program(source).crash(), [layout(text)], *commands)
    assert [each.strip() for each in found] == ["True", "False"]


def test_items_that_lldb_lists_without_a_size():
    most = 1 << 20
    text = f"layout Probe {{ for i in 0..{most} + excess {{ yield i if i >= 0; }} }}"
    find = "lldb.debugger.GetSelectedTarget().FindFirstGlobalVariable"
    commands = [f"script print({find}({side!r}).GetNumChildren())" for side in SIDES]
    assert list(map(int, LLDB.run(probes(), [layout(text)], *commands))) == [most, most]
