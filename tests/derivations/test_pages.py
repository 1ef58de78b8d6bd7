"""The derivations' results and pages. They share a module so that each is derived only once."""

import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from derivation_cases import CASES, DPS, load_module, mp

from priorfree import derivations

COMMITTED = Path(__file__).parents[2] / "docs" / "derivations"
FORMULA = re.compile(r"\$\$.*?\$\$|\$.*?\$", re.DOTALL)


def read_pages(directory):
    return {path.name: path.read_text(encoding="utf-8") for path in directory.glob("*.md")}


@pytest.fixture(scope="module", autouse=True)
def cache_derivations():
    with pytest.MonkeyPatch.context() as patch:
        for module in map(load_module, derivations.titles()):
            patch.setattr(module, "derive", cache(module.derive))
        yield


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    directory, ledger = checkout / "docs" / "derivations", Path("figures", "ledger")
    (checkout / ledger).mkdir(parents=True)
    shutil.copy(COMMITTED.parents[1] / ledger / "ledger.json", checkout / ledger)
    derivations.write_pages(out=directory)
    return read_pages(directory)


def extract_words(page):
    return FORMULA.sub("$", page.partition("\n")[2]).split()


# The library's e-process is float64 only, so test_sequential_claims.py compares that page.
@pytest.mark.parametrize("page", [p for p in derivations.titles() if p != "normal-e-process"])
def test_every_result_matches_the_library(page):
    derivation, tested = load_module(page).derive(), set()
    for name, values, expected in CASES[page](derivation):
        result = derivation.evaluate(name, dps=DPS, **values)
        result = list(result) if result.is_Matrix else [result]
        for actual, reference in zip(result, np.ravel(expected).tolist(), strict=True):
            is_close = (
                actual == reference or abs(mp.mpf(actual) - reference) <= abs(reference) * 1e-30
            )
            assert is_close, (name, values)
        tested.add(name)
    assert tested == set(derivation)


def test_the_committed_pages_are_current(generated):
    """Run `priorfree derive --out docs/derivations` if they are not.

    Another SymPy may arrange a formula differently, so then all but the formulas must match. Their
    values are tested in any case.
    """
    committed = read_pages(COMMITTED)
    assert committed.keys() == generated.keys()
    for name, page in committed.items():
        if f"SymPy {sp.__version__}." in page.partition("\n")[0]:
            assert page == generated[name], name
        assert extract_words(page) == extract_words(generated[name]), name


def test_every_module_has_a_page_and_all_links_resolve(generated):
    modules = Path(derivations.__file__).parent.glob("[a-z]*.py")
    pages = {f"{module.stem.replace('_', '-')}.md" for module in modules}
    assert pages == generated.keys() - {"index.md"}
    links = {name: set(re.findall(r"\]\((\S+\.md)\)", page)) for name, page in generated.items()}
    assert links["index.md"] == pages == set().union(*links.values())


def test_formulas_contain_no_markdown_syntax(generated):
    formulas = [formula for page in generated.values() for formula in FORMULA.findall(page)]
    assert len(formulas) > 300
    for formula in formulas:
        assert not re.search(r"\\\W|[<>*|]|\W_\S|\n\s*[-+=#]|\\operatorname", formula), formula
        assert formula.count("{") == formula.count("}"), formula
