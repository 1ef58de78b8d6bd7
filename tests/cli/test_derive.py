import subprocess
import sys

import pytest
from click.testing import CliRunner

from priorfree._cli import cli


@pytest.fixture
def derive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(cli, ["derive", *arguments])


def test_named_pages_are_written_without_the_index_and_can_be_written_again(derive, tmp_path):
    for _ in range(2):
        result = derive("shell_cube", "weights")
        assert (result.exit_code, result.stdout) == (0, "")
    pages = {path.name: path.read_text("utf-8") for path in (tmp_path / "derived").iterdir()}
    assert set(pages) == {"weights.md", "shell-cube.md"}
    assert r"\frac{n}{n + 1}" in pages["weights.md"]


def test_name_prefix_lists_its_group(derive, tmp_path):
    listed = [line.split()[0] for line in derive("--list", "folded-t").stdout.splitlines()]
    assert listed == [
        "folded-t-density",
        "folded-t-departure",
        "folded-t-ceiling",
        "folded-t-bound",
    ]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["weight"], "no derivation is named 'weight'; choose from weights"),
        (["--out", "."], "index.md is not a derived page"),
        (["--out", "index.md"], "must be a directory"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(derive, tmp_path, arguments, cause):
    (tmp_path / "index.md").write_text("mine")
    result = derive(*arguments)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"index.md": "mine"}


def test_sympy_loads_only_when_the_command_runs():
    code = "import sys, priorfree._cli.derive; sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
