"""The heap commands, at each limit and one past it."""

import json

import pytest
from limits.subjects import heap_with, program

from harness import rookscope


def answer(*arguments, status=0):
    return json.loads(rookscope(*arguments, "--json", status=status).stdout)


def test_distinct_tags():
    most = 65_534
    for count in most, most + 1:
        rows = {row["name"]: row for row in answer("heap", *heap_with(count, "tags"))["rows"]}
        assert sum(name.isdigit() for name in rows) == most
        assert rows.get("(other tags)", {"blocks": 0})["blocks"] == count - most


def test_steps_in_a_path():
    most = 48
    target = heap_with(2 * most, "links")
    # The root is a step, and so is each member and each pointer that is followed.
    links = (most - 2) // 2
    at, past = (answer("why", *target, "g_list" + "->next" * n)["path"] for n in (links, links + 1))
    assert at.startswith("*g_list" + "->next" * links)
    assert past.startswith("(*(Link *)0x")


def test_values_that_verify_lists():
    most = 10_000
    at, past = (
        answer("verify", *heap_with(count, "values"), status=1)["problems"]
        for count in (most, most + 1)
    )
    assert len(at) == len(past) == most
    # The two runs of the program have different addresses.
    assert [{**it, "address": None} for it in at[:-1]] == [
        {**it, "address": None} for it in past[:-1]
    ]
    assert past[-1]["message"] == at[-1]["message"] + "; no more problems are listed"


@pytest.mark.parametrize("what", ["chunks", "headers", "pool headers"])
def test_headers_that_verify_lists(what):
    most = 1000
    for count in most, most + 1:
        assert len(answer("verify", *heap_with(count, what), status=1)["problems"]) == most


def test_referrers_that_why_lists():
    most = 50
    for count in most, most + 1:
        why = answer("why", *heap_with(count, "referrers"), "g_referrers[0]")
        assert (len(why["referrers"]), why["more_referrers"]) == (most, count - most)


def test_links_that_why_lists():
    end = 16
    target = heap_with(3 * end, "links")
    for links in 2 * end, 2 * end + 1:
        why = answer("why", *target, "g_list" + "->next" * (links - 1))
        assert (len(why["chain"]), why["skipped_links"]) == (2 * end, links - 2 * end)


def test_rows_of_a_table():
    most = 30
    others = len(answer("heap", *heap_with(1, "tags"))["rows"]) - 1
    at, past = (rookscope("heap", *heap_with(n - others, "tags")).stdout for n in (most, most + 1))
    # The total has a share too.
    assert at.count("%  ") == past.count("%  ") == most + 1
    assert "more rows" not in at
    assert "1 more rows" in past


def test_levels_of_folded_stacks():
    source = """struct Box { Box* inner; char bytes[40]; };
        Box* boxes(int count) { return count ? new Box{boxes(count - 1)} : nullptr; }
        Box* g_box = boxes(9);
        int main() { __builtin_trap(); }"""
    core = program(source).crash().core
    usual, *chosen = (
        rookscope("heap", "--folded", core, *depth).stdout
        for depth in ([], ["--depth", 2], ["--depth", 3], ["--depth", 4])
    )
    assert [usual == each for each in chosen] == [False, True, False]


def test_levels_that_are_walked_by_type():
    most = 128
    # The pointer is a level too.
    source = f"""template <int N> struct Nest {{ Nest<N - 1> m; }};
        template <> struct Nest<1> {{ long* block = new long; }};
        Nest<{most - 1}> g_at;
        Nest<{most}> g_past;
        int main() {{ __builtin_trap(); }}"""
    core = program(source).crash().core
    at, past = (answer("why", core, f"*(long**)&{name}") for name in ("g_at", "g_past"))
    assert (at["chain"][0]["typed"], past["chain"][0]["typed"]) == (True, False)
    assert not past["block"]["leaked"]
