"""Memory that is held through closures, tagged integers, raw arrays and other threads."""

from heap_reports import report

from harness import cxx, rookscope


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
