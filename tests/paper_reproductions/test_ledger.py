"""If the committed ledger is out of date, run `priorfree verify --out figures/ledger`."""

import json
import math
import re
from pathlib import Path

import pytest

from priorfree.checks import Convergence
from priorfree.paper_reproductions.claims import claims, to_json, verify
from priorfree.paper_reproductions.claims._claim import TEXT_FIELDS
from priorfree.paper_reproductions.claims._limit_plots import draw_limits

LEDGER = Path(__file__).parents[2] / "figures" / "ledger"


def test_the_committed_ledger_has_every_claim_with_its_documented_verdict():
    records = json.loads((LEDGER / "ledger.json").read_bytes())["claims"]
    assert [record["name"] for record in records] == list(claims())
    for record, claim in zip(records, claims().values(), strict=True):
        assert record["verdict"] == claim.documented
        for text in TEXT_FIELDS:
            assert record[text] == getattr(claim, text)


def test_the_committed_page_shows_every_claim_and_links_to_every_file():
    page = (LEDGER / "README.md").read_text("utf-8")
    assert re.findall(r"^## (.*)", page, re.MULTILINE) == list(claims())
    files = {path.name for path in LEDGER.iterdir()} - {"README.md"}
    assert set(re.findall(r"\]\(([\w-]+\.\w+)\)", page)) == files


def test_the_manual_has_a_row_for_each_claim_that_needs_correcting():
    page = (LEDGER.parents[1] / "docs" / "corrections.md").read_text("utf-8")
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    amended = {name for name, claim in claims().items() if claim.documented != "holds"}
    assert set(re.findall(r"`((?:bickel|gong)-[\w-]+)`", rows)) == amended


def test_every_failure_in_the_ledger_is_proved():
    records = json.loads((LEDGER / "ledger.json").read_bytes())["claims"]
    unproved = {
        record["name"]
        for record in records
        if record["verdict"] != "holds"
        and not any(p["role"] == "refutation" and p["shown"] for p in record["proofs"])
    }
    # That misprint has a numerical counter-example, and a proof of its amendment.
    assert unproved == {"gong-equation-33"}


def test_seed_is_passed_to_every_simulation():
    records = json.loads((LEDGER / "ledger.json").read_bytes())["claims"]
    simulated = {r["name"] for r in records if any(c["seed"] is not None for c in r["checks"])}
    assert {name for name in simulated if not claims(name)[name].seeded} == set()
    first, second = (verify("bickel-example-1", seed=seed)[0].findings.printed for seed in (0, 1))
    assert sum(a.value != b.value for a, b in zip(first, second, strict=True)) > len(first) / 2


@pytest.mark.parametrize("seed", [3])
def test_theorem_6_has_its_verdict_for_other_seeds(seed):
    assert verify("bickel-theorem-6", seed=seed)[0].as_documented


@pytest.mark.parametrize("count", range(1, 8))
def test_a_plot_of_limits_fills_its_grid_names_its_quantity_and_keeps_signs(count):
    limit = Convergence("case: the error in $", [1, 10, 100, 1000], [0.5, 0.1, -0.1, -0.13])
    panels = draw_limits([limit] * count, "A claim").axes
    cells = [len(ax.get_subplotspec().colspan) for ax in panels]
    assert (len(panels), sum(cells)) == (count, math.prod(panels[0].get_gridspec().get_geometry()))
    assert (panels[0].get_title("left"), panels[0].get_ylabel()) == ("case", r"error in \$")
    assert all(
        panels[0].viewLim.contains(*point) for point in zip(limit.sizes, limit.signed, strict=True)
    )


def test_plot_has_title_and_limit_lines():
    sizes = [1, 10, 100]
    limits = [
        Convergence("a", sizes, [1, 0.1, 0.01]),
        Convergence("b", sizes, [2, 1, 1], asymptote=1),
    ]
    figure = draw_limits(limits, "A claim")
    assert figure.get_suptitle() == "A claim"
    for ax, limit in zip(figure.axes, limits, strict=True):
        assert [limit.asymptote] * 2 in [list(line.get_ydata()) for line in ax.lines]
        assert ax.viewLim.containsy(limit.asymptote)


def test_links_between_ledger_and_manual_resolve():
    manual = LEDGER.parents[1] / "docs"
    pages = [
        LEDGER / "README.md",
        manual / "corrections.md",
        *(manual / "derivations").glob("*.md"),
    ]
    links = [
        (page, *link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 200
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.is_file(), (page, path)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], anchor


def test_every_builtin_claim_has_a_summary():
    assert [name for name, claim in claims().items() if not claim.summary] == []


def test_results_are_independent_of_worker_count():
    names = ["bickel-example-1", "gong-cube-limit"]
    serial, parallel = (to_json(verify(names, workers=n), full=False) for n in (1, 2))
    assert serial == parallel
