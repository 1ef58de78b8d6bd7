"""The built manual, in a browser. These tests are skipped unless it is built, as by `.ci/run`."""

import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

BUILD = Path(__file__).parents[1] / "docs" / "_build"
pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and (BUILD / "index.html").exists()),
    reason="needs chromium and the manual in docs/_build",
)
COUNT_CLIPPED_FORMULAS = """async () => {
    await MathJax.startup.promise;
    const limit = document.querySelector("article").getBoundingClientRect().right + 1;
    const formulas = [...document.querySelectorAll("div.math svg")];
    return [formulas.length, formulas.filter(f => f.getBoundingClientRect().right > limit).length];
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def open_page():
    handler = functools.partial(QuietHandler, directory=BUILD)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})

        def navigate(path):
            page.goto(f"http://127.0.0.1:{server.server_port}/{path}")
            return page

        yield navigate
        browser.close()
        server.shutdown()


def test_wide_formulas_fit_a_phone(open_page):
    count, clipped_count = open_page("derivations/lemma-7.html").evaluate(COUNT_CLIPPED_FORMULAS)
    assert count > 0
    assert clipped_count == 0


@pytest.mark.parametrize(
    ("query", "expected"),
    [("power", "plan-a-study.html"), ("prior", "index.html"), ("FoldedT", "api.html")],
)
def test_first_search_result(open_page, query, expected):
    link = open_page(f"search.html?q={query}").locator("ul.search a").first
    assert link.get_attribute("href").startswith(expected)


def test_api_page_shows_no_private_types():
    html = (BUILD / "api.html").read_text(encoding="utf-8")
    assert "log_p" in html
    assert not [name for name in ("Floats", "Reals", "priorfree._", "numpy.dtype") if name in html]
