"""Run the manual. A page's examples share one namespace, and run as if in a clone.

With PRIORFREE_REDRAW=1, the pictures that the examples draw replace those in docs/images.
"""

import doctest
import os
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner
from PIL import Image

import priorfree as pf
from priorfree._cli import cli

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if "_build" not in page.parts and FENCE.search(page.read_text(encoding="utf-8"))
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, expected_output = entry.partition("\n")
        program, *arguments = shlex.split(line)
        assert program == "priorfree"
        result = CliRunner().invoke(cli, arguments, catch_exceptions=False)
        assert (result.exit_code != 0) == ("Error:" in expected_output), result.output
        if expected_output.strip():
            assert doctest.OutputChecker().check_output(expected_output, result.output, FLAGS), (
                result.output
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, block in FENCE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)  # noqa: S102
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        else:
            run_console(block)
    plt.close("all")
    for name in re.findall(r"\]\((?:docs/)?images/(.+?)\)", page.read_text(encoding="utf-8")):
        assert (tmp_path / name).exists(), "no example on this page draws it"
        if os.environ.get("PRIORFREE_REDRAW"):
            image = Image.open(name).convert("RGB")
            image.reduce(2).save(ROOT / "docs" / "images" / name, optimize=True)
        assert (ROOT / "docs" / "images" / name).exists()


@pytest.mark.parametrize("name", sorted(pf.__all__))
def test_each_public_name_is_in_the_reference(name):
    assert re.search(rf"(:: |`)(priorfree\.)?{name}\b", (ROOT / "docs" / "api.rst").read_text())
