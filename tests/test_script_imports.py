"""The Python modules of the generated scripts import each other in one direction only."""

import ast
import re
from collections import Counter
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


@pytest.mark.parametrize("adapter", ["gdb", "lldb"])
def test_no_two_modules_define_one_name(adapter):
    """The generator joins them into one scope, where the later would replace the earlier."""
    names = Counter()
    for file in (modules_of("formatter") | modules_of(adapter)).values():
        for node in ast.parse(file.read_text()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign):
                parts = (part for target in node.targets for part in ast.walk(target))
                names.update(part.id for part in parts if isinstance(part, ast.Name))
    assert [name for name, count in names.items() if count > 1] == []
