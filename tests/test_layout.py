"""The core's layers and Python's private names. `make lint` checks Python's layers."""

import ast
import re
from pathlib import Path

import manyarms as ma

PACKAGE = Path(ma.__file__).parent
#: Private to the package as a whole, or public names of the standard library.
SHARED = {"_core", "_util", "_version", "_asdict", "_fields", "_make", "_replace", "_exit"}
SHARED |= {"_box", "_getvalue", "_numba_type_"}  # what extensions of Numba use
SHARED |= {"_repr_mimebundle_"}  # which IPython looks for


def foreign_private_names(source):
    """Those that it imports, or reads from an object other than itself without defining them."""
    defined, used = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            used |= {f"import {alias.name}" for alias in node.names}
        elif isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute):
            (defined if ast.unparse(node.value) in ("self", "super()") else used).add(node.attr)
    names = {name.removeprefix("import ") for name in used - defined}
    return {name for name in names - SHARED if name.startswith("_") and not name.endswith("__")}


def test_private_names_stay_in_their_module():
    assert foreign_private_names("from a import _b\nc._d\nself._e\nother._e") == {"_b", "_d"}
    found = {
        str(path.relative_to(PACKAGE)): foreign_private_names(path.read_text("utf-8"))
        for path in PACKAGE.rglob("*.py")
    }
    assert {name: names for name, names in found.items() if names} == {}


def test_each_folder_of_the_core_includes_only_those_before_it():
    layers = ["math", "random", "rewards", "contracts", "engines", "policies", "live", "bindings"]
    core = Path(__file__).parents[1] / "cpp"
    assert sorted(path.name for path in core.iterdir() if path.is_dir()) == sorted(layers)
    upward = [
        f"{path.name} includes {folder}/"
        for place, layer in enumerate(layers)
        for path in (core / layer).iterdir()
        for folder in re.findall(r'#include "(\w+)/', path.read_text("utf-8"))
        if folder not in layers[: place + 1]
    ]
    assert upward == []
