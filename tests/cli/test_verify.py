import json
import math
import sys

import pytest
from click.testing import CliRunner

from priorfree._cli import cli

MODULE = """
from priorfree.checks import Check, Convergence
from priorfree.paper_reproductions.claims import Findings, claim

@claim("toy-limit", place="§1", statement="1/n | tends\\n   to 0.", computed="1/n")
def limit(full):
    sizes = [1, 10, 100, 1000 if full else 200]
    gap = Convergence("the gap", sizes, [1 / n for n in sizes])
    return Findings([gap.check_rate("=", -1, 1e-9), Check("sum", float("inf"), ">", 0)])

@claim("toy-misprint", place="§2", statement="1 + 1 = 3.", computed="1 + 1", correction="It is 2.",
       formula="$1 + 1 < 3$", reading="As in toy-limit.", derivations=["weights"])
def misprint(full):
    return Findings([Check("sum", 1 + 1, "=", 3)], [Check("sum", 1 + 1, "=", 2)])

@claim("wrong-sum", place="§3", statement="2 + 2 = 5.", computed="2 + 2")
def wrong(full):
    return Findings([Check("sum", 2 + 2, "=", 5)])
"""


@pytest.fixture
def verify(tmp_path, monkeypatch):
    """The command, on a user's file of claims."""
    (tmp_path / "toys.py").write_text(MODULE, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    return lambda *arguments: CliRunner().invoke(cli, ["verify", "toys.py", *arguments])


def test_a_documented_failure_exits_with_zero(verify):
    result = verify("toy")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:4] == [
        "claim         place  checks passed  verdict           basis",
        "toy-limit     §1     2 of 2         holds             numerical",
        "    1/n | tends to 0.",
        "toy-misprint  §2     1 of 2         fails as printed  numerical",
    ]
    assert "not proof" in result.stdout


def test_unexpected_verdict_exits_with_one_and_shows_its_numbers(verify, tmp_path):
    result = verify("--json", "out.json")
    assert result.exit_code == 1
    assert "failed: sum is 4; required = 5" in result.stdout
    assert "Not as documented: wrong-sum." in result.stdout
    assert json.loads((tmp_path / "out.json").read_bytes())["as_documented"] is False


def test_one_claim_is_shown_in_full(verify):
    result = verify("toy-misprint")
    assert "Correction: It is 2." in result.stdout
    assert "[amended] passed: sum is 2" in result.stdout
    assert "1/n" not in result.stdout


def test_json_is_strict_and_full_uses_larger_sizes(verify, tmp_path):
    verify("toy-limit", "--full", "--json", "out.json")
    (record,) = json.loads((tmp_path / "out.json").read_bytes(), parse_constant=pytest.fail)[
        "claims"
    ]
    assert record["verdict"] == "holds"
    assert record["limits"][0]["sizes"][-1] == 1000
    assert [float(check["value"]) for check in record["checks"]] == pytest.approx([-1, math.inf])


def test_the_ledger_has_a_plot_for_each_limit(verify, tmp_path):
    assert verify("toy", "--out", "a/ledger", "--title", "My <b>*lemmas*").exit_code == 0
    directory = tmp_path / "a" / "ledger"
    names = {"README.md", "ledger.json", "toy-limit.png", "toy-limit.pdf"}
    assert {path.name for path in directory.iterdir()} == names
    page = (directory / "README.md").read_text("utf-8")
    assert r"**Claim:** 1/n \| tends to 0." in page
    assert r"# My \<b>\*lemmas\*" in page
    assert "Bickel" not in page
    assert "$$\n1 + 1 \\lt 3\n$$" in page
    assert "As in [toy-limit](#toy-limit)." in page
    assert "`priorfree derive weights`" in page
    # The failure is listed first, in words and in bold.
    row = "| [1 + 1 = 3.](#toy-misprint) | §2 | ❌ **fails as printed** |"
    assert page.index(row) < page.index("](#toy-limit) |")


def test_new_conjecture_holds_or_is_refuted(verify, tmp_path):
    (tmp_path / "toys.py").write_text(MODULE.replace('place="§3", ', ""), encoding="utf-8")
    result = verify("wrong-sum")
    assert result.exit_code == 1
    assert "Verdict: refuted." in result.stdout
    assert "printed" not in result.stdout
    assert "documented" not in result.stdout


def test_a_name_without_a_file_is_one_of_the_papers_claims():
    result = CliRunner().invoke(cli, ["verify", "bickel-example-1", "--seed", "3"])
    assert result.exit_code == 0
    assert "Basis: numerical." in result.stdout
    assert "seed 3" in " ".join(result.stdout.split())


def test_list_tests_nothing(verify):
    result = verify("--list")
    assert (result.exit_code, [line.split()[0] for line in result.stdout.splitlines()]) == (
        0,
        ["toy-limit", "toy-misprint", "wrong-sum"],
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["toy-limits"], "did you mean toy-limit"),
        (["--json", "nowhere/out.json"], "does not exist"),
        (["missing.py"], "there is no Python file missing.py"),
        (["empty.py"], "empty.py has no claims"),
        (["broken.py"], "broken.py, line 2: NameError"),
        (["--out", "."], "would be lost"),
        (["--out", "README.md"], "must be a directory"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(verify, tmp_path, arguments, cause):
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "empty.py").write_text("")
    (tmp_path / "broken.py").write_text("x = 1\ny = z")
    result = verify(*arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr
    assert (tmp_path / "README.md").read_text() == "mine"
