"""Every row of limits.md has a test, and the limits that Cargo's tests pin are the documented."""

import re

import pytest
from limits.figures import limit, rows, stated

from harness import ROOT


def test_every_row_is_used_by_a_test():
    sources = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    used = tuple(re.findall(r'\blimit\(\s*"(.+?)"', sources))
    assert [title for title, _ in rows() if not title.startswith(used)] == []


@pytest.mark.parametrize(
    ("figure", "file", "constant", "test"),
    [
        (
            limit("A decompressed debug section"),
            "inspector/symbols/src/elf/file.rs",
            "MAX_SECTION",
            "a_section_is_decompressed_up_to_the_limit_and_no_further",
        ),
        (
            limit("What a compressed target unpacks to"),
            "inspector/memory/src/compressed.rs",
            "MAX_UNPACKED",
            "frames_are_joined_up_to_the_limit_and_no_further",
        ),
        (
            limit("Calls in one stack"),
            "inspector/symbols/src/stack/unwind.rs",
            "MAX_CALLS",
            "calls_are_followed_up_to_the_limit_and_no_further",
        ),
        (
            limit("Values that one expression")[-1],
            "inspector/values/src/show/tests.rs",
            "MOST_VALUES",
            "values_grow_with_items_up_to_the_limit_and_no_further",
        ),
        (
            stated("extras.md", "stops splitting # levels"),
            "extras/src/space/octree.rs",
            "MAX_DEPTH",
            "nodes_split_down_to_the_limit_and_no_further",
        ),
    ],
)
def test_a_unit_tests_constant_is_the_documented(figure, file, constant, test):
    source = (ROOT / file).read_text()
    value, shift = re.search(rf"const {constant}: \w+ = (\w+)(?: << (\d+))?;", source).groups()
    assert int(value) << int(shift or 0) == figure
    assert f"fn {test}()" in source


@pytest.mark.parametrize(
    ("figures", "test"),
    [
        (limit("Elements in a container"), "elements_in_a_container"),
        ([limit("An element, or a key")], "size_of_an_element"),
        ([limit("Elements in a `Deque`'s block")], "elements_in_a_deques_block"),
        (limit("Tags"), "tags_and_their_names"),
        ([limit("Blocks on one path")], "blocks_on_one_path_when_writing"),
        ([limit("Blocks on one path")], "blocks_on_one_path_when_loading"),
        ([limit("Alignment of a type")], "alignment_in_an_image"),
    ],
)
def test_the_core_crate_is_tested_at_the_documented(figures, test):
    source = (ROOT / "core/tests/limits.rs").read_text().replace("_", "")
    body = re.search(rf"fn {test.replace('_', '')}\(\) {{(.*?)^}}", source, re.S | re.M)[1]
    assert set(figures) <= set(map(int, re.findall(r"\d+", body)))


def test_the_use_on_which_a_table_builds_its_index():
    use = stated("extras.md", "builds its index on its #nd use")
    assert f"step % 100 >= {use - 1})" in (ROOT / "extras/tests/suite/keyed.rs").read_text()
