"""Every public callable says what it takes and gives, and its examples run."""

import doctest
import enum
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import priorfree as pf

OUTER = ("derivations", "paper_reproductions.claims", "paper_reproductions.exhibits")


def list_public_items(module):
    for name in module.__all__:
        item = getattr(module, name)
        if inspect.ismodule(item):
            yield from list_public_items(item)
        elif inspect.isfunction(item) or inspect.isclass(item):
            yield f"{module.__name__}.{name}", item
            members = inspect.getmembers(item, inspect.isroutine) if inspect.isclass(item) else ()
            for member_name, method in members:
                is_from_package = (getattr(method, "__module__", None) or "").startswith(
                    "priorfree"
                )
                if is_from_package and callable(method) and not member_name.startswith("_"):
                    yield (
                        f"{module.__name__}.{name}.{member_name}",
                        getattr(method, "__func__", method),
                    )


MODULES = [pf, *(import_module(f"priorfree.{name}") for name in OUTER)]
# An inherited method is listed once.
NAMES = {item: name for module in MODULES for name, item in list_public_items(module)}
WITH_EXAMPLES = {item: name for item, name in NAMES.items() if ">>>" in (item.__doc__ or "")}


def find_undocumented(item):
    text = inspect.getdoc(item) or ""
    if inspect.isclass(item) and issubclass(item, Exception | enum.Enum):
        return [] if text else ["docstring"]
    if inspect.isclass(item):
        text = "\n".join(inspect.cleandoc(base.__doc__ or "") for base in item.__mro__[:-1])
    entries = re.findall(r"^[*\w, ]+(?= :|$)", text, re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(entries)))
    signature = inspect.signature(item)
    missing = [
        name
        for name, argument in signature.parameters.items()
        if name not in {"self", "cls", *described}
        and not name.startswith("_")
        and argument.kind is not argument.VAR_KEYWORD
    ]
    returns = not inspect.isclass(item) and signature.return_annotation not in (None, "None")
    if returns and not {"Returns", "Yields"} & described:
        missing.append("Returns")
    return missing if text else ["docstring"]


def test_printed_signatures_keep_type_aliases_unexpanded():
    exceptions = Exception | enum.Enum
    expanded = [
        name
        for item, name in NAMES.items()
        if not (inspect.isclass(item) and issubclass(item, exceptions))
        and re.search(r"_SupportsArray|numpy\.dtype\[", str(inspect.signature(item)))
    ]
    assert expanded == []


def test_parameters_and_results_are_described():
    assert {
        name: missing for item, name in NAMES.items() if (missing := find_undocumented(item))
    } == {}


@pytest.mark.parametrize("item", WITH_EXAMPLES, ids=WITH_EXAMPLES.get)
def test_examples_print_what_they_show(item, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {"pf": pf, "np": np, "__name__": "__main__"}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(item), names, NAMES[item], None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test).failed
    plt.close("all")
