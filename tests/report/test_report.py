import io
import re
import shutil
import subprocess
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import priorfree as pf
from priorfree._cli import cli
from priorfree._report import page as report_page

MARKUP = [
    "</script><script>document.title = 'ran'</script>",
    "<img src=x onerror=\"document.title = 'ran'\">",
    "<!-- {{ 7 * 7 }} &amp; $x^{$ \u2028蛋白",
]
FEATURES = 6_000
GENES = [MARKUP[1], None, "=1+1", *(f"Gene{row}x" for row in range(3, FEATURES))]
GENES[100:102], GENES[5000], GENES[-1] = ["rnase", 'tRNA, "b"'], "abc;RNA", "rnaZ"
PROTEIN = "<i>protein</i>"


@pytest.fixture(scope="module")
def result():
    case, control = np.random.default_rng(0).normal(size=(2, FEATURES, 3))
    case[:3] += [[900], [500], [-300]]
    case[100:400] += np.resize([30, -30, 30], (300, 1))
    control[-2:], case[-2:] = np.nan, [[1, 2, 3], [7, 9, np.nan]]
    labels = pd.Index(MARKUP + [f"P{row}" for row in range(3, FEATURES)], name=PROTEIN)
    return pf.compare(case, control, labels=labels)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def open_report(browser, path):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or errors.append(request.url))
    page.goto(path.as_uri())
    assert errors == []
    return page


@pytest.fixture
def page(shared_page):
    shared_page.set_viewport_size({"width": 1280, "height": 900})
    shared_page.emulate_media(media="screen", color_scheme="light")
    shared_page.click("#clear")
    shared_page.check("#all")
    sort_by(shared_page, "bits", "descending")
    return shared_page


@pytest.fixture(scope="module")
def shared_page(browser, result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    pf.write_report(
        result,
        path,
        annotations={"Genes": GENES},
        scale="on the log2 scale",
        settings={MARKUP[0]: MARKUP[1]},
        account=MARKUP,
    )
    return open_report(browser, path)


def read_column(page, name):
    index = page.locator("#features th").all_text_contents().index(name) + 1
    return page.locator(f"#features td:nth-child({index})").all_text_contents()


def sort_by(page, name, order):
    heading = page.locator("#features th").filter(has=page.get_by_text(name, exact=True))
    while heading.get_attribute("aria-sort") != order:
        heading.locator("button").click()


def test_markup_is_escaped(page):
    assert set(read_column(page, PROTEIN)[:3]) == set(MARKUP)
    assert page.locator("#read-log li").all_text_contents() == MARKUP
    assert MARKUP[1] in page.locator("#settings dd").all_text_contents()
    assert page.title() == "Evidence in 6,000 features: case versus control"
    assert [page.locator(tag).count() for tag in ("script", "img", "i")] == [2, 5, 0]


def test_plots_counts_notes_and_versions_are_shown(page, result):
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5
    strong = page.locator("#grades tbody tr").nth(2).locator("td").all_text_contents()
    assert strong == ["strong", "3", f"{((result.bits >= 3) & (result.bits < 5)).sum():,}", "0"]
    statuses = page.locator("#statuses td").all_text_contents()
    assert statuses == ["ok", "5,998", "seen in one group only (case)", "2"]
    assert "out of reach" in page.inner_text("#notes")
    assert metadata.version("priorfree") in page.inner_text("#versions")


def test_sorting_is_numeric_and_covers_all_pages(page, result):
    for order, sign in (("ascending", 1), ("descending", -1)):
        sort_by(page, "t", order)
        rows = np.argsort(sign * result.t)[:50]
        assert list(map(float, read_column(page, "t"))) == pytest.approx(
            result.t[rows[:25]], rel=1e-3
        )
    page.click("#next")
    assert read_column(page, PROTEIN) == list(result.labels[rows[25:]])
    assert page.inner_text("#range") == "26–50 of 6,000"


def test_search_matches_names_only_with_exact_matches_first(page):
    for query, expected in (
        (" gene2345X", ["P2345"]),
        ("strong", []),
        ("</script>", MARKUP[:1]),
        (".*", []),
    ):
        page.fill("#search", query)
        assert read_column(page, PROTEIN) == expected
    assert page.inner_text("#range") == "No row matches"
    page.fill("#search", "rna")
    names = read_column(page, PROTEIN)
    assert (names[0], set(names[1:3]), names[3:]) == ("P5000", {"P100", "P101"}, ["P5999"])


def test_summary_counts_filter_the_table(page, result):
    text = page.inner_text("#summary")
    for words in ("case − control, on the log2 scale", "the effect is 0", "below 0 or above 0"):
        assert words in text
    assert (result.p_adjusted <= 0.05).any()
    assert "(e-BH) selects 0. The two do not conflict" in page.inner_text("#error-rates")
    strong = result.bits >= 3
    expected = [strong & (result.effect > 0), strong & (result.effect < 0), result.bits <= -3]
    expected += [abs(result.bits) < 3, np.isnan(result.bits)]
    for button, rows in zip(page.locator("#findings button").all(), expected, strict=True):
        assert button.locator("strong").inner_text() == f"{rows.sum():,}"
        button.click()
        assert page.inner_text("#range").endswith(f"of {rows.sum():,}" if rows.any() else "matches")
    defined = page.locator("#descriptions dt").all_text_contents()
    assert defined == page.locator("#features th").all_text_contents()[2:]


def test_unscored_rows_sort_last_and_filter_by_status(page):
    sort_by(page, "n_control", "ascending")
    assert set(read_column(page, "n_control")) == {"3"}
    page.select_option("#status", "seen in one group only (case)")
    assert read_column(page, PROTEIN) == ["P5999", "P5998"]


def test_csv_download_has_matching_rows_and_escapes_formulas(page, result):
    page.select_option("#bits", "3")
    page.select_option("#direction", "down")
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path(), index_col=0, float_precision="round_trip")
    expected = result.to_frame().query("bits >= 3 and effect < 0")
    assert len(expected) > 100
    assert saved.bits.to_dict() == expected.bits.to_dict()
    assert saved.Genes[[MARKUP[2], "P101"]].tolist() == ["'=1+1", 'tRNA, "b"']
    np.testing.assert_allclose(saved.p_value[expected.index], expected.p_value, rtol=1e-6)


def test_volcano_point_shows_tooltip_and_selects_row(page):
    # Locate the point from the pixels: the leftmost blue one is the most negative effect.
    page.evaluate("scrollTo(0, 0)")
    pixels = imread(io.BytesIO(page.locator("#volcano img").screenshot()))
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 0.3)
    position = {"x": int(columns.min()) + 1, "y": int(rows[columns.argmin()])}
    page.hover("#volcano", position=position)
    assert page.inner_text("#tooltip").startswith("=1+1\neffect -")
    page.fill("#search", "Gene7x")
    page.click("#volcano", position=position)
    assert page.locator(".selected td").first.text_content() == MARKUP[2]


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 688)], ids=["phone", "A4"])
def test_primary_columns_fit_viewport(page, media, width):
    page.set_checked("#all", media == "print")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    for name in ("effect", "95% interval", "bits", "p_adjusted"):
        box = page.locator("#features th").filter(has_text=name).bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_page_number_jumps_and_is_clamped(page):
    for number, expected in (("100", "2,476–2,500"), ("999", "5,976–6,000"), ("", "1–25")):
        page.fill("#page", number)
        page.press("#page", "Enter")
        assert page.inner_text("#range") == f"{expected} of 6,000"
    page.click("#next")
    assert (page.input_value("#page"), page.inner_text("#page-count")) == ("2", "240")


def test_dark_theme_covers_plots_but_not_print(page):
    page.emulate_media(color_scheme="dark")
    assert np.median(imread(io.BytesIO(page.locator("#volcano").screenshot()))[..., :3]) < 0.25
    for media, expected in (("screen", "rgb(26, 26, 26)"), ("print", "rgb(255, 255, 255)")):
        page.emulate_media(media=media)
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == expected


def test_one_group_features_are_named_most_abundant_first(page):
    cells = page.locator("#one-group td").all_text_contents()
    assert cells == ["rnaZ", "8", "2 of 3", "Gene5998x", "2", "3 of 3"]


def run_command(*arguments):
    outcome = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


@pytest.fixture(scope="module")
def trials(browser, tmp_path_factory):
    """Forty concordant odds ratios with long names, and a row that cannot be scored."""
    directory = tmp_path_factory.mktemp("trials")
    ratios = np.resize([0.8, 1.0], 40)
    table = pd.DataFrame({"bits": [f"Michael et al., 2013 - Experiment {i}" for i in range(40)]})
    table = table.assign(OR=ratios, lower=ratios / 2.5, upper=ratios * 2.5, n=500)
    table.loc[40] = ["ENSG00000141510", 1.0, np.nan, np.nan, 500]
    table.to_csv(directory / "trials.csv", index=False)
    outputs = ["--report", directory / "trials.html", "--out", directory / "out.csv"]
    output = run_command("estimates", directory / "trials.csv", "--pool", *outputs)
    return open_report(browser, directory / "trials.html"), output, directory


def test_ratios_are_shown_as_ratios_with_intervals_and_pooled(trials):
    page, output, _ = trials
    assert page.title() == "Evidence in 41 studies, separately and pooled"
    row = [read_column(page, name)[39] for name in ("ratio", "95% interval", "grade")]
    assert row == ["1", "0.400 to 2.50", "strong against"]
    margin = 2.5 ** (1 / np.sqrt(40))
    interval = f"{0.8**0.5 / margin:.4g} to {0.8**0.5 * margin:.4g}"
    for text in (page.inner_text("body"), output):
        for words in ("the ratio is 1", interval, "do not show that an effect is small", "--null"):
            assert words in text
    assert page.locator("#accumulation tbody tr").count() == 41
    assert page.get_by_alt_text("Running e-value").count() == 1
    assert len(set(re.findall(r"…Experiment \d+", output))) == 10


def test_download_matches_the_output_table(trials):
    page, _, directory = trials
    with page.expect_download() as download:
        page.click("#download")
    saved, expected = (
        pd.read_csv(path, index_col=0, dtype={"e_bh_discovery": str}).sort_index()
        for path in (download.value.path(), directory / "out.csv")
    )
    assert {"bits (input)", "running_e_value", "df"} <= {expected.index.name, *expected}
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False, rtol=1e-6)


@pytest.mark.parametrize("all_columns", [True, False])
def test_no_text_is_cut_on_a_phone(trials, all_columns):
    page = trials[0]
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_checked("#all", all_columns)
    is_cut = "cells => cells.some(cell => cell.scrollWidth > cell.clientWidth + 1)"
    assert not page.locator("#features :is(th, td)").evaluate_all(is_cut)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#features td.status").last.is_visible()
    if not all_columns:
        assert page.evaluate("document.querySelector('.scroll').scrollWidth") <= 390


@pytest.mark.skipif(shutil.which("pdftotext") is None, reason="pdftotext is not installed")
def test_print_repeats_headings_and_names_the_filter(trials):
    page, _, directory = trials
    page.fill("#search", "Michael")
    page.select_option("#status", "ok")
    page.pdf(path=directory / "trials.pdf", scale=1.5)
    page.click("#clear")
    command = ["pdftotext", "-layout", directory / "trials.pdf", "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "Filter: name contains “Michael”; status ok." in text
    sheets = [sheet for sheet in text.split("\f") if "0.400 to 2.50" in sheet]
    assert len(sheets) > 1
    assert all("p_value" in sheet for sheet in sheets)


def test_one_sided_test_of_a_mislabelled_study(browser, tmp_path):
    values = np.random.default_rng(0).normal(size=(120, 12))
    values[:50, [0, 1, 2, 3, 4, 11]] -= 8
    headers = [f"x_{group}_{i}" for group in ("KO", "WT") for i in range(6)]
    frame = pd.DataFrame(values, [f"g{row}" for row in range(120)], headers)
    frame.to_csv(tmp_path / "study.csv", index_label="gene")
    options = "--case *_KO* --control *WT_* --side greater --null -0.5 0.5 --normalise none"
    output = run_command(
        "compare", tmp_path / "study.csv", *options.split(), "--report", tmp_path / "study.html"
    )
    page = open_report(browser, tmp_path / "study.html")
    assert page.title() == "Evidence in 120 features: KO versus WT"
    for text in (page.inner_text("#summary"), output):
        assert "(one-sided)" in text
        assert "do not show that an effect is within the null's limits" in text
        assert "the effect is above 0.5 standard deviations" in text
        assert "far below -0.5 standard deviations also gets negative bits" in text
    page.get_by_text("strong evidence against the alternative").click()
    assert set(read_column(page, "direction")) == {"down"}
    assert "'x_KO_5', 'x_WT_5' resemble" in page.inner_text("#sample-warnings")
    assert page.get_by_alt_text("Principal components").count() == 1


def test_discordant_studies_get_no_interval_and_direction_is_the_sign(browser, tmp_path):
    pooled = pf.pool_estimates([9, 5, 0.5], 0.5, 50, null=(4, 6))
    pf.write_report(pooled, tmp_path / "pooled.html")
    page = open_report(browser, tmp_path / "pooled.html")
    assert page.locator("#pooled dd").nth(1).inner_text() == "withheld"
    assert "The studies disagree" in page.inner_text("#pooling-notes")
    page.get_by_text("strong evidence for the alternative, up").click()
    assert sorted(read_column(page, "effect")) == ["0.5000", "9"]
    assert read_column(page, "direction") == ["up", "up"]


def test_truncated_table_has_notice_and_shows_infinity(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_TABLE_ROWS", 2)
    pf.write_report(pf.compare_estimates([1, 9000, 3], 1, 20), tmp_path / "cut.html")
    page = open_report(browser, tmp_path / "cut.html")
    assert "the 2 features with the most bits, of 3" in page.inner_text("#truncation")
    assert read_column(page, "feature") == ["1", "2"]
    assert read_column(page, "e_value")[0] == "∞"
    assert read_column(page, "95% interval") == ["8998.0 to 9002.0", "1.04 to 4.96"]


def test_a_result_with_nothing_scored_still_has_a_report(tmp_path):
    pf.write_report(pf.compare([[1, 1]], [[1, 1]]), tmp_path / "empty.html")
    assert "No feature could be scored" in (tmp_path / "empty.html").read_text(encoding="utf-8")


def test_error_preserves_existing_file(result, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match=r"annotations\['gene'\] must have 6000 entries"):
        pf.write_report(result, path, annotations={"gene": ["a"]})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
