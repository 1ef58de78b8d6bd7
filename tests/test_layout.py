"""The import rules that import-linter cannot see, since three directories make up one package."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OUTER = ("derivations", "paper_reproductions")


def list_imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("directory", OUTER)
def test_outer_packages_import_only_public_names(directory):
    names = {
        name for path in (ROOT / directory).rglob("*.py") for name in list_imported_names(path)
    }
    library = {name for name in names if name.split(".")[0] == "priorfree"}
    assert library
    assert not {name for name in library if "._" in name}


def test_only_cli_imports_outer_packages():
    importers = {
        path.parent.name
        for path in (ROOT / "toolkit").rglob("*.py")
        if any(set(name.split(".")) & set(OUTER) for name in list_imported_names(path))
    }
    assert importers == {"_cli"}


def test_scoring_loads_no_heavy_library():
    script = (
        "import sys, priorfree as pf; pf.information([1, 2], pf.FoldedT.two_sample(3, 3)); "
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"matplotlib", "mpmath", "pandas", "scipy", "sympy"}
