"""Memory that is held through closures, tagged integers, raw arrays and other threads."""

from heap_reports import report, rows

from harness import PROGRAMS, cxx, rookscope, rustc


def crash(*arguments):
    return cxx("heap/untidy/main.cpp", "-O1", "-pthread").crash(*arguments)


def test_only_what_was_lost_is_leaked():
    assert report("leaks", crash().core, status=1)["total"]["blocks"] == crash().truth["lost"]


def test_print_accepts_every_owner():
    names = [row["name"] for row in report("heap", crash().core, "--depth", "2")["rows"]]
    assert "g_state->ring" in names
    rookscope("print", crash().core, "--depth", "0", "--", *names)


def test_a_container_whose_storage_was_freed_is_reported():
    (problem,) = report("verify", crash("free").core, status=1)["problems"]
    assert problem["path"] == "g_state->numbers"
    assert "freed" in problem["message"]


def test_a_truncated_core_invents_no_leak(tmp_path):
    whole = crash().core.read_bytes()
    cut = tmp_path / "core"
    cut.write_bytes(whole[: len(whole) // 4])
    result = rookscope("leaks", cut, "--exe", crash().exe, status=2)
    assert result.stdout == ""
    assert "truncated" in result.stderr


def test_a_pools_base_pointer_says_nothing_about_its_first_slot():
    pools = cxx("heap/pool/main.cpp").crash()
    options = ("-l", PROGRAMS / "heap/pool/pool.layout", pools.core)
    assert report("verify", *options)["problems"] == []
    assert rows("leaks", *options, status=1)["pools"]["blocks"] == pools.truth["lost"]


def test_a_flexible_array_is_not_shown_as_empty():
    core = cxx("heap/pool/main.cpp").crash().core
    assert "length is not known" in rookscope("export", core, "*g_packet", status=1).stdout
    assert rookscope("export", core, "g_packet->items as [g_packet->count]").stdout == "[0,0]\n"


def test_a_rust_local_that_was_moved_from_owns_nothing():
    moved = rustc("heap/moved/main.rs").crash()
    owners = rows("heap", moved.core, "--by", "owner")
    assert owners["scene"]["blocks"] == moved.truth["scene"]
    assert not {"names", "index", "old", "gone"} & owners.keys()
    assert report("verify", moved.core)["problems"] == []
    names = [*owners, *rows("slack", moved.core)]
    rookscope("print", moved.core, "--depth", "0", "--", *names)
