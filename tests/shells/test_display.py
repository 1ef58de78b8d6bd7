"""The notebook tables of Gong's results."""

import numpy as np

import priorfree as pf


def test_results_are_tables_with_escaped_labels():
    posterior, text = pf.VacuousOrientation({"<b>": 3, "B": 0}, df=[3, 4]), "'<b>' > B"
    fit = pf.VacuousOrientation.from_regression({"<b>": [1, 2]}, [1, 2], 1)
    for result in posterior, posterior.assess(text), posterior.given(text), fit:
        page = result._repr_html_()
        assert "<table>" in page
        assert "&lt;b&gt;" in page
        assert "<b>" not in page
    assert "<td>1.96</td>" in pf.half_widths(1)._repr_html_()
    assert "<td>0.5</td>" in posterior.isotropic("B > 0")._repr_html_()


def test_a_stack_shows_its_head_and_tail_without_underflow():
    page = pf.VacuousOrientation(np.full((999, 2), 100)).assess(pf.Equal([1, 0]))._repr_html_()
    assert page.count("<tr>") == 22
    assert "<td>998</td><td>0</td><td>1</td><td>3.37e-2172</td>" in page
