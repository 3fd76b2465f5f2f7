"""The built-in layouts of the C++ libraries, at each limit and one past it."""

import json

import pytest
from limits.subjects import program

from harness import rookscope

ELEMENTS = 16
ALTERNATIVES = 32
SOURCE = f"""
#include <tuple>
#include <variant>
std::tuple g_tuple_at{{{", ".join(map(str, range(ELEMENTS)))}}};
std::tuple g_tuple_past{{{", ".join(map(str, range(ELEMENTS + 1)))}}};
using Variant = std::variant<{", ".join(["int"] * (ALTERNATIVES + 1))}>;
Variant g_variant_at{{std::in_place_index<{ALTERNATIVES - 1}>, 777}};
Variant g_variant_past{{std::in_place_index<{ALTERNATIVES}>, 777}};
int main() {{ __builtin_trap(); }}
"""


@pytest.fixture(params=[(), ("-stdlib=libc++",)], ids=["libstdc++", "libc++"])
def core(request):
    return program(SOURCE, *request.param, compiler="clang++").crash().core


def test_elements_of_a_tuple(core):
    assert json.loads(rookscope("export", core, "g_tuple_at").stdout) == list(range(ELEMENTS))
    assert f"more than {ELEMENTS} elements" in rookscope("print", core, "g_tuple_past").stdout


def test_alternatives_of_a_variant(core):
    assert rookscope("export", core, "g_variant_at").stdout == "777\n"
    shown = rookscope("print", core, "g_variant_past").stdout
    assert f"[index] = {ALTERNATIVES}" in shown and "777" not in shown
