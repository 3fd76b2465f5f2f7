"""Natvis that is written, run as C++ at each limit and one past it."""

from functools import cache

from limits.subjects import SIDES, layout, program

from harness import NATVIS, rookscope

ITEMS, TURNS = 10_000_000, 1_000_000
LEVELS = 62

SOURCE = f"""
#include <cstdlib>
struct Items {{ long count; }} g_items_under{{{ITEMS - 1}}}, g_items_at{{{ITEMS}}};
struct Turns {{ long count; }} g_turns_under{{{TURNS - 1}}}, g_turns_at{{{TURNS}}};
struct Node {{ Node *left, *right; int value; }} g_nodes[{LEVELS + 1}];
struct Tree {{ Node* root; }} g_at{{g_nodes + {LEVELS - 1}}}, g_past{{g_nodes + {LEVELS}}};
int main() {{
  for (int i = 1; i <= {LEVELS}; ++i) g_nodes[i] = {{g_nodes + i - 1, nullptr, i}};
  abort();
}}"""
LAYOUTS = """
layout Items { var n = 0; while n < count { yield n; n += 1; } }
layout Turns { var n = 0; while n < count { n += 1; } yield n; }
layout Tree { for node in tree(root, node->left, node->right) { yield node->value if node; } }
"""


@cache
def shown():
    names = ["g_items_under", "g_items_at", "g_turns_under", "g_turns_at", *SIDES]
    return NATVIS.read(program(SOURCE).crash(), [layout(LAYOUTS)], names, limit=100)


def test_items_of_a_loop():
    assert "[error]" not in shown()["g_items_under"].names
    assert "too many items" in shown()["g_items_at"]["[error]"].summary


def test_turns_between_two_items():
    assert [item.summary for _, item in shown()["g_turns_under"].children] == [str(TURNS - 1)]
    assert shown()["g_turns_at"].names == ["[error]"]


def test_levels_of_a_tree():
    assert [int(item.summary) for _, item in shown()["g_at"].children] == list(range(LEVELS))
    assert "too deep" in shown()["g_past"]["[error]"].summary


def test_ways_that_alternatives_combine(tmp_path):
    most = 64

    def generated(ways):
        choices = ", ".join(f"a{n} + i" for n in range(ways))
        text = f"layout Wide {{ for i in 0..2 {{ yield either({choices}); }} }}"
        warnings = rookscope("gen", layout(text), "-o", tmp_path).stderr
        return (tmp_path / "limits.natvis").read_text(), warnings

    natvis, warnings = generated(most)
    assert f"a{most - 1}" in natvis and "ways" not in warnings
    natvis, warnings = generated(most + 1)
    assert "<Type" not in natvis and f"more than {most} ways" in warnings
