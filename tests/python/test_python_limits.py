"""The module's own limits, at each and one past it."""

import pytest
from limits.subjects import layout, probes, program


def test_expands_that_a_value_looks_through(module):
    most = 64
    text = "layout Doll { expand *inner if inner; expand g_core.items if !inner; }"
    dump = module.open(probes().core, layouts=[layout(text)])
    assert list(dump[f"g_dolls[{most - 1}]"]) == [8, 9]
    with pytest.raises(module.ReadError, match=f"more than {most} times"):
        list(dump[f"g_dolls[{most}]"])


def test_nesting_in_a_numpy_array(module):
    import numpy

    most = 16
    source = f"""template <int N> struct Nest {{ Nest<N - 1> m; }};
        template <> struct Nest<1> {{ int end = 7; }};
        Nest<{most - 1}> g_at[1];
        Nest<{most}> g_past[1];
        int main() {{}}"""
    dump = module.open(program(source).exe)
    assert numpy.asarray(dump["g_at"]).view("i4").tolist() == [7]
    with pytest.raises(TypeError):
        numpy.asarray(dump["g_past"])
