"""The Python modules of the generated scripts import each other in one direction only."""

import ast
import re
from importlib.util import resolve_name

import pytest

from harness import ROOT

PACKAGES = {"formatter": "rookscope_runtime", "gdb": "rookscope_gdb", "lldb": "rookscope_lldb"}


def modules_of(crate):
    """Each module's name and file, in the order in which the generator joins them."""
    package = PACKAGES[crate]
    source = (ROOT / crate / "src/lib.rs").read_text()
    listed = re.findall(r'"(.+?)"', re.search(rf'/{package}":(.*?)\)', source, re.DOTALL)[1])
    folder = ROOT / crate / "python" / package
    modules = {f"{package}.{name.replace('/', '.')}": folder / f"{name}.py" for name in listed}
    assert set(modules.values()) == set(folder.rglob("*.py")) - set(folder.rglob("__init__.py"))
    return modules


@pytest.mark.parametrize("adapter", ["gdb", "lldb"])
def test_a_module_imports_only_earlier_ones(adapter):
    earlier = set()
    for name, file in (modules_of("formatter") | modules_of(adapter)).items():
        imported = {
            resolve_name("." * node.level + node.module, name.rpartition(".")[0])
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom)
        }
        assert {each for each in imported if each.startswith("rookscope_")} <= earlier, name
        earlier.add(name)
