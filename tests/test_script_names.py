"""The scripts' fast path for a type's name gives what the general one does."""

import importlib.util
import itertools

from harness import ROOT

PIECES = [
    "a",
    "const",
    "int",
    "true",
    "7",
    "str",
    "dyn",
    "::",
    "b::",
    "<",
    ">",
    ", ",
    " ",
    "*",
    "&",
]


def load_names():
    file = ROOT / "formatter/python/rookscope_runtime/names.py"
    spec = importlib.util.spec_from_file_location("names", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_simple_path_is_parsed_as_any_other_name():
    fast, general = load_names(), load_names()
    general.parse_simple_path = lambda text, depth: None
    for form in ("{}::{}{}", "a::{}{}{}", "a::b<{}{}{}>", "{}::{}<{}>"):
        for pieces in itertools.product(PIECES, repeat=3):
            text = form.format(*pieces)
            assert fast.parse_name(text) == general.parse_name(text), text
    assert fast.SEEN_SPELLINGS == general.SEEN_SPELLINGS
