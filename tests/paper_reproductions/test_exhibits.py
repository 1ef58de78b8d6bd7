"""If the committed gallery is out of date, run `priorfree reproduce` and commit what it writes."""

import re
from functools import cache
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from priorfree.paper_reproductions import _tables
from priorfree.paper_reproductions.exhibits import Sources, TableExhibit, exhibits, gallery

FIGURES = Path(__file__).parents[2] / "figures"
EXHIBITS = exhibits()


@cache
def compute_numbers(name):
    return EXHIBITS[name].numbers(Sources())


@pytest.mark.parametrize("name", EXHIBITS)
def test_committed_numbers_are_current(name):
    generated = pd.read_csv(StringIO(_tables.to_csv(compute_numbers(name))))
    pd.testing.assert_frame_equal(
        pd.read_csv(FIGURES / f"{name}.csv"), generated, rtol=1e-8, atol=1e-9
    )


@pytest.mark.parametrize("name", [n for n, e in EXHIBITS.items() if isinstance(e, TableExhibit)])
def test_committed_tables_are_current_and_need_no_unicode_in_latex(name, tmp_path):
    markdown, latex, _ = EXHIBITS[name].write(tmp_path / name, compute_numbers(name))
    for path in (markdown, latex):
        assert path.read_text("utf-8") == (FIGURES / path.name).read_text("utf-8")
    assert latex.read_bytes().isascii()


def test_the_committed_gallery_is_current_and_links_to_every_file():
    page = (FIGURES / "README.md").read_text("utf-8")
    assert page == gallery({name: compute_numbers(name) for name in EXHIBITS})
    files = {path.name for path in FIGURES.glob("[!.]*.*")} - {"README.md"}
    assert set(re.findall(r"\]\(([\w-]+\.\w+)\)", page)) == files
