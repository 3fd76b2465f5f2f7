"""`explain` on the zoo. `ROOKSCOPE_ZOO=all` takes every build, and `-rP` prints the docs' table."""

import os

import pytest
from zoo import ALL_BUILDS

# The builds that every run takes, each with its cases, or with all of them.
USUAL = {
    "g++-O0": "",
    "clang++-O2-mimalloc": "",
    "rustc-O2": "",
    "rustc-O0-unwind": "",
    "clang++-O2-aarch64": "null_element null_call recursion runtime_error handler_aborts",
    "clang++-O0-windows": "null_chain runtime_error",
}
IS_WHOLE = os.environ.get("ROOKSCOPE_ZOO") == "all"


def is_known_miss(build, case):
    """Whether the answer is known to lack something. It must still not be wrong and certain."""
    if build.compiler == "rustc":
        # The optimiser leaves the call with a line of the library, and no inlined function.
        return case == "unwrap" and build.level == "O2"
    return case in {
        "mimalloc": {"overrun"},
        # These need an argument that is passed on the stack, or a constant that is built in parts.
        "32-bit": {
            "null_in_library",
            "null_smart_pointer",
            "null_in_vector",
            "data_call",
            "bad_alloc",
        },
        "aarch64": {"bad_alloc"},
        # These need the heap or the list of mappings, which a small dump lacks.
        "windows": {"null_in_library", "wild", "division_overflow"},
    }.get(build.variant, ())


@pytest.mark.parametrize("build", [b for b in ALL_BUILDS if IS_WHOLE or str(b) in USUAL], ids=str)
def test_each_death_is_explained(build, tmp_path):
    chosen = list(build.cases) if IS_WHOLE else USUAL[str(build)].split() or list(build.cases)
    answers, faults = {}, {}
    for case in chosen:
        (tmp_path / case).mkdir()
        answers[case] = build.explain(case, tmp_path / case)
        faults[case] = build.cases[case].faults_of(answers[case])

    wrong = [case for case in chosen if "cause" in faults[case]]
    misleading = [case for case in wrong if answers[case]["confidence"] == "certain"]
    whole = sum(not parts for parts in faults.values())
    print(f"| {build} | {len(chosen)} | {len(chosen) - len(wrong)} | {whole} | {len(misleading)} |")
    for case in filter(faults.get, chosen):
        print(case, faults[case], answers[case]["summary"], answers[case]["evidence"])
    assert misleading == []
    assert [case for case in chosen if faults[case] and not is_known_miss(build, case)] == []
