"""What the report holds, at each limit and one past it."""

from limits.subjects import frames_deep, heap_with, program, report_of, with_globals


def test_rows_of_a_table(tmp_path):
    most = 500
    for count in most, most + 1:
        problems = report_of(tmp_path, *heap_with(count, "values"))["memory"]["problems"]
        assert (len(problems["rows"]), problems["left_out"]) == (most, count - most)
        page = report_of(tmp_path, with_globals(count))
        assert (len(page["globals"]), page["globals_left_out"]) == (most, count - most)


def test_frames_of_a_stack(tmp_path):
    inner, outer = 150, 50
    at, past = (report_of(tmp_path, frames_deep(inner + outer + n))["threads"][0] for n in (0, 1))
    assert [frame["number"] for frame in at["frames"]] == list(range(inner + outer))
    assert at["notes"] == []
    numbers = [frame["number"] for frame in past["frames"]]
    assert numbers == [*range(inner), *range(inner + 1, inner + 1 + outer)]
    assert "left out" in past["notes"][0]


def test_frames_that_show_locals(tmp_path):
    most = 32
    frames = report_of(tmp_path, frames_deep(2 * most))["threads"][0]["frames"]
    assert [bool(frame["locals"]) for frame in frames] == [True] * most + [False] * most


def test_tiles_of_tags(tmp_path):
    most, opened = 60, 16
    memory = report_of(tmp_path, *heap_with(most + 1, "tags"))["memory"]
    top = [tile["name"] for tile in memory["tags"] if tile["parent"] is None]
    assert top == [row["name"] for row in memory["by_tag"]["rows"][:most]]
    assert len(top) == most
    assert {tile["parent"] for tile in memory["tags"]} == {None, *range(opened)}


def test_tiles_of_owners(tmp_path):
    most, opened = 60, 100
    # Each root retains more than any of its parts, and the first has more parts than are opened.
    roots = "".join(f"Pair g_{n}{{new Box, new Box}};" for n in range(most + 1))
    source = f"""struct Box {{ char* bytes = new char[1 << 17]; }};
        struct Pair {{ Box *first, *second; }};
        {roots}
        int main() {{ __builtin_trap(); }}"""
    tiles = report_of(tmp_path, program(source).crash().core)["memory"]["owners"]
    assert sum(tile["parent"] is None for tile in tiles) == most
    parents = {tile["parent"] for tile in tiles} - {None}
    assert len(parents) == opened
    closed = [tile["bytes"] for at, tile in enumerate(tiles) if at not in parents]
    assert max(closed) <= min(tiles[at]["bytes"] for at in parents)
