"""Stacks and the overview, at each limit and one past it."""

import re

import pytest
from limits.subjects import calls_deep, frames_deep, program, with_globals

from harness import rookscope


@pytest.mark.parametrize(
    ("command", "ends"),
    [
        (["threads"], (150, 50)),
        ([], (25, 5)),
    ],
)
def test_frames_that_are_listed(command, ends):
    inner, outer = ends

    def listed(frames):
        text = rookscope(*command, frames_deep(frames), "--thread", 1).stdout
        return [int(number) for number in re.findall(r"^  #(\d+)", text, re.M)], text

    # One frame takes no more room than the line that would stand for it.
    whole = inner + outer + 1
    assert listed(whole)[0] == list(range(whole))
    numbers, text = listed(whole + 1)
    assert numbers == [*range(inner), *range(inner + 2, whole + 1)]
    assert "2 frames left out" in text


def test_globals_in_the_overview():
    most = 40
    at, past = (rookscope(with_globals(count)).stdout for count in (most, most + 1))
    assert at.count(" = 0\n") == past.count(" = 0\n") == most
    assert " more\n" not in at
    assert "... and 1 more\n" in past


def test_a_functions_name():
    longest = 60
    at, past = ("f" * (length - len("<int>")) for length in (longest, longest + 1))
    source = f"""template <class T> void {at}() {{ __builtin_trap(); }}
        template <class T> void {past}() {{ {at}<T>(); }}
        int main() {{ {past}<int>(); }}"""
    listed = rookscope("threads", program(source).crash().core).stdout
    assert f" {at}<int> at " in listed
    assert f" {past}<…> at " in listed


def test_frames_whose_locals_are_walked():
    most = 2000
    at, past = (
        rookscope("heap", "--by", "owner", calls_deep(calls)).stdout for calls in (most, most + 1)
    )
    assert re.search(r"%  owner\b", at)
    assert not re.search(r"%  owner\b", past)
    rookscope("leaks", calls_deep(most + 1), status=0)


def test_tail_calls_between_two_frames():
    most = 32

    def recovered(count):
        jumps = "".join(
            f"[[gnu::noipa]] void f{n + 1}() {{ g_steps = {n}; f{n}(); }}" for n in range(count)
        )
        source = f"""volatile int g_steps;
            [[gnu::noipa]] void f0() {{ *(volatile int*)8 = 0; }}
            {jumps}
            int main() {{ f{count}(); return 1; }}"""
        return rookscope("threads", program(source, "-O2").crash().core).stdout.count("(tail call)")

    assert (recovered(most), recovered(most + 1)) == (most, 0)


def test_frames_that_are_searched_for_the_programs_own():
    most = 200
    source = """#include <cstdlib>
        [[gnu::nodebug]] void foreign(int left) { left == 1 ? __builtin_trap() : foreign(left - 1); }
        int main(int, char** arguments) { foreign(atoi(arguments[1])); }"""  # noqa: E501
    deep = program(source, compiler="clang++")
    at, past = (rookscope(deep.crash(frames).core).stdout for frames in (most - 1, most))
    assert f"In:       #{most - 1} main" in at
    assert "In:       #0 foreign" in past
