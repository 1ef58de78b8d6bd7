import sys

import pytest
from click.testing import CliRunner

from priorfree import datasets
from priorfree._cli import cli
from priorfree.paper_reproductions import exhibits

FIGURE = """
from priorfree import plots
from . import FigureExhibit

def draw(numbers):
    figure, (ax,) = plots.panels(width=2, height=1)
    ax.plot(numbers.HER2)
    return figure

EXHIBIT = FigureExhibit(
    title="Figure",
    caption=lambda numbers: f"{len(numbers)} proteins.",
    numbers=lambda sources: sources.proteomics.t.reset_index(),
    draw=draw,
)
"""
TABLE = """
import pandas as pd
from . import TableExhibit

EXHIBIT = TableExhibit(
    title="Table",
    caption="Thirds.",
    numbers=lambda _: pd.DataFrame({"x": [1 / 3]}),
    headings={"x": "X"},
)
"""
MODULES = {"a_both": TABLE, "gong_10": TABLE, "gong_9": FIGURE, "_helper": ""}


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    """The command, with toy exhibits to discover instead of the real ones."""
    for name, source in MODULES.items():
        (tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(exhibits, "__path__", [str(tmp_path)])
    monkeypatch.chdir(tmp_path)
    yield lambda *arguments: CliRunner().invoke(cli, ["reproduce", *arguments])
    for name in MODULES:
        sys.modules.pop(f"{exhibits.__name__}.{name}", None)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_every_run_writes_the_same_files(reproduce, tmp_path):
    assert reproduce().exit_code == 0
    first = read_directory(tmp_path / "figures")
    tables = {f"{name}.{kind}" for name in ("a-both", "gong-10") for kind in ("csv", "md", "tex")}
    assert set(first) == {"README.md", "gong-9.csv", "gong-9.png", "gong-9.pdf", *tables}
    assert first["gong-10.csv"] == b"x\n0.3333333333\n"
    assert b"20 proteins." in first["README.md"]
    result = reproduce()
    assert (result.exit_code, result.stdout) == (0, "")
    assert read_directory(tmp_path / "figures") == first


def test_named_exhibit_does_not_rewrite_the_gallery(reproduce, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert reproduce("gong-10", "--out", ".").exit_code == 0
    assert {path.name for path in tmp_path.glob("*-*.*")} == {
        "gong-10.csv",
        "gong-10.md",
        "gong-10.tex",
    }
    assert (tmp_path / "README.md").read_text() == "mine"


def test_exhibits_are_listed_by_paper_in_natural_order(reproduce, tmp_path):
    assert reproduce("--list").stdout.split()[::2] == ["gong-9", "gong-10", "a-both"]
    assert not (tmp_path / "figures").exists()


def test_download_passes_the_fetched_file_to_the_loader(reproduce, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets, "fetch_proteomics", lambda: tmp_path / "gong_9.py")
    assert "gong_9.py is not ProData's" in reproduce("--download").stderr


def test_the_original_file_gives_the_same_numbers(reproduce, tmp_path, real_data):
    reproduce("gong-9", "--out", "shipped")
    reproduce("gong-9", "--out", "again", "--original", str(real_data / "prodata" / "f45cbmk.rda"))
    assert (
        read_directory(tmp_path / "again")["gong-9.csv"]
        == read_directory(tmp_path / "shipped")["gong-9.csv"]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gong-11"], "did you mean gong-10"),
        (["--out", "."], "would be lost"),
        (["--out", "README.md"], "must be a directory"),
        (["--original", "README.md"], "is not ProData's"),
        (["--original", "README.md", "--download"], "not both"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(
    reproduce, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.setattr(datasets, "fetch_proteomics", pytest.fail)
    (tmp_path / "README.md").write_text("mine")
    result = reproduce(*arguments)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert (tmp_path / "README.md").read_text() == "mine"
    assert not list(tmp_path.rglob("*.csv"))
