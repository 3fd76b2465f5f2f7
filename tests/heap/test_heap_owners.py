"""Shared owners, inferred types, leaked cycles, `find` and growth, on one program with them all."""

import json
import re
import resource
import subprocess

import pytest
from heap_reports import report

from harness import binary, crates, cxx, rookscope, rustc


def crash(*arguments):
    return cxx("heap/owners/main.cpp", "-O0").crash(*arguments)


def by_name(*arguments, status=0):
    return {row["name"]: row for row in report(*arguments, status=status)["rows"]}


@pytest.fixture(scope="module")
def owners():
    return by_name("heap", crash().core, "--depth", 4)


def test_rows_never_exceed_their_parent_and_the_roots_add_up(owners):
    below = {}
    for row in owners.values():
        below[row.get("parent")] = below.get(row.get("parent"), 0) + row["bytes"]
    leaks, heap = report("leaks", crash().core, status=1), report("heap", crash().core)
    assert below.pop(None) + leaks["total"]["bytes"] == heap["total"]["bytes"]
    assert all(amount <= owners[parent]["bytes"] for parent, amount in below.items())


def test_a_shared_object_has_a_row_under_the_nearest_common_owner(owners):
    config = owners["*g_server->clients[0].config"]
    assert config["parent"] == "g_server->clients"
    assert config["shared_by"] == [f"g_server->clients[{i}]" for i in range(40)]
    assert owners["g_server->clients[0].config->words"]["bytes"] == crash().truth["words"]
    # The map's raw pointers only borrow the clients.
    assert owners["g_server->clients[39]"]["bytes"] == crash().truth["last_client"]


def test_a_second_pointer_into_an_object_does_not_hide_it(owners):
    assert sorted(owners["*g_engine"]["shared_by"]) == ["g_engine", "g_frame_counter"]
    assert owners["g_engine->cache"]["bytes"] == crash().truth["cache"]


def test_a_cycle_blames_no_sibling_and_why_agrees(owners):
    big = owners["*g_root.kids[1]"]
    assert big["shared_by"] == ["g_root.kids[0]", "g_root.kids[1]"]
    assert owners["g_root.kids[1]->data"]["bytes"] == crash().truth["data"]
    for name, expression in [(big["name"],) * 2, ("g_root.kids[0]", "*g_root.kids[0]")]:
        retained = report("why", crash().core, expression)["block"]["retained"]
        assert retained == {key: owners[name][key] for key in ("blocks", "bytes")}


def test_the_words_of_one_symbol_are_one_root(owners):
    [root] = [row for row in owners.values() if row["depth"] == 0 and row["blocks"] == 3000]
    assert "g_handles" in root["place"]


def test_the_top_rows_are_those_of_the_json(owners):
    text = rookscope("heap", crash().core, "--depth", 4, "--top", 8).stdout
    assert re.findall(r"%  (\S+)", text)[:8] == list(owners)[:8]


def test_types_are_inferred_behind_a_void_pointer_and_marked():
    types = by_name("heap", crash().core, "--by", "type")
    assert (types["Plugin"]["blocks"], types["Plugin"]["inferred"]) == (1, True)
    assert (types["Order"]["blocks"], types["Order"]["inferred"]) == (30, True)
    assert "inferred" not in types["Client"]
    # The zeros could be anything.
    assert types["(unknown)"]["blocks"] >= 3030


def test_leaked_cycles_are_named_with_the_members_that_close_them():
    cycles = report("leaks", crash().core, status=1)["cycles"]
    found = [(it["cycles"], it["blocks"], it["types"], it["members"]) for it in cycles]
    assert found == [(100, 200, ["Quest"], ["Quest::next"]), (7, 7, ["Session"], ["Session::self"])]
    assert rookscope("export", crash().core, cycles[0]["example"] + ".stage").stdout == "3\n"


def test_a_leaked_object_is_shown_as_a_value():
    text = rookscope("leaks", crash().core, status=1).stdout
    assert re.search(r'Order \(inferred\).*customer = "a customer whose name is long"', text)


def test_find_gives_derived_objects_largest_first_by_names_that_print_takes():
    found = report("find", crash().core, "--type", "Client", "--where", "ping >= 370")
    names = [f"*g_server->clients[{i}]" for i in (39, 38, 37)]
    types = ["Admin", "Client", "Client"]
    assert [(row["name"], row["type"]) for row in found["rows"]] == list(
        zip(names, types, strict=True)
    )
    assert found["rows"][0]["bytes"] == crash().truth["last_client"]
    assert found["total"] == {"blocks": 3, "bytes": sum(row["bytes"] for row in found["rows"])}
    assert json.loads(rookscope("export", crash().core, names[1]).stdout)["ping"] == 380


def test_find_looks_inside_objects_and_among_leaks():
    assert "g_server->console" in by_name("find", crash().core, "--type", "Client")
    [order] = report("find", crash().core, "--type", "Order", "--where", "number == 1007")["rows"]
    assert order["leaked"] and order["inferred"]
    condition = 'name == "a player with number 12" && history[0] == 0'
    found = by_name("find", crash().core, "--type", "Client", "--where", condition)
    assert list(found) == ["*g_server->clients[12]"]


def test_find_text_skips_unused_capacity():
    found = by_name("find", crash().core, "--text", "north gate")
    assert list(found) == ["g_server->clients[7].name", "g_server->motto"]
    [lost] = report("find", crash().core, "--text", "south gate")["rows"]
    assert lost["leaked"]


def test_find_refuses_a_misspelled_type_or_member():
    assert "'Client'" in rookscope("find", crash().core, "--type", "Cleint", status=2).stderr
    mistake = rookscope("find", crash().core, "--type", "Client", "--where", "pinng", status=2)
    assert "'ping'" in mistake.stderr


def test_diff_matches_owners_across_addresses_and_names_the_member_that_grew():
    growth = report("diff", crash().core, crash("grow").core, "--by", "owner")
    gain = crash("grow").truth["histories"] - crash().truth["histories"]
    assert [row["name"] for row in growth["rows"] if abs(row["bytes"]) > 1000] == ["g_server"]
    assert growth["explained_by"] == {
        "name": "g_server->clients[*].history",
        "blocks": 0,
        "bytes": gain,
    }


def test_a_rust_channel_and_a_leaked_rc_cycle():
    core = rustc("heap/owners/main.rs").crash().core
    [backlog] = [row for row in by_name("heap", core, "--depth", 1).values() if "shared_by" in row]
    assert sorted(backlog["shared_by"]) == ["server.rx", "server.tx"]
    assert backlog["bytes"] > 1000 * 2000
    largest = report("heap", core, "--by", "type")["rows"][0]
    assert "Vec<u8" in largest["name"] and largest["blocks"] == 1001
    [cycles] = report("leaks", core, status=1)["cycles"]
    assert cycles["cycles"] >= 19 and "Link" in cycles["types"][0]


def test_nearly_all_of_an_async_server_has_a_type_and_a_named_owner():
    core = crates("busy_server").crash().core
    types = report("heap", core, "--by", "type")
    unknown = sum(row["bytes"] for row in types["rows"] if row["name"] == "(unknown)")
    assert unknown < 0.05 * types["total"]["bytes"]
    state, buffers, *_ = report("heap", core, "--by", "owner")["rows"]
    # Each task has a clone of the state, and a buffer of its own.
    assert (state["name"], len(state["shared_by"]) + state["more_owners"]) == ("*state", 501)
    assert buffers["blocks"] == 500 and buffers["place"].startswith("500 times buffer")


def test_running_out_of_memory_is_an_error_with_a_message():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 20, 3 << 20))

    command = [binary(), "heap", crash().core, "--depth", "4", "--json"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert (result.returncode, result.stdout) == (2, "")
    assert "out of memory" in result.stderr
