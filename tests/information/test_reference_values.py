"""Values computed separately from the definitions, in mpmath or in closed form."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from closeness import assert_close

import priorfree as pf

FOUR = [0.3, 1.2, 2.5, 4.0]
# (t, m, n, weights, null, focus), (bits, complexity, estimate)
FOLDED = [
    ((FOUR, 1, 2, "others", 0, 2), (-0.02091789571642, 0.8074145478955, 2.429386622608)),
    ((FOUR, 2, 2, "others", 0, 2), (0.2623464632973, 0.6633895386907, 2.206499072825)),
    ((FOUR, 2, 2, "null", 0, 0), (-0.331349021877, 0.6566177457829, 0)),
    ((FOUR, 3, 3, "both", 0, 3), (1.977607726636, 0.7899051103019, 2.587626074081)),
    ((FOUR, 10, 12, "others", 0, 2), (1.314764742646, 1.476195484557, 1.064167634829)),
    ((FOUR, 10, 12, "others", (0, 0.25), 3), (4.434257720312, 1.423651878845, 1.661623991256)),
    (
        (FOUR, [2, 3, 9, 4], [5, 3, 8, 2], "others", 0, 1),
        (-0.7263092039149, 0.6636219875306, 0.9290695969482),
    ),
    (([1000000.0], 3, 3, "null", 0, 0), (3.773999826608, 0.7113733978024, 3.763637311018)),
    (([1000.0], 100, 100, "null", 0, 0), (744.9865690309, 2.683976399601, 27.53028544332)),
    (([48.5], 1000, 1000, "null", 0, 0), (1114.951015869, 4.288459157749, 2.167435303475)),
]
# (standardised, weights, method): the bits of schools A to H
SCHOOLS = {
    (False, "others", "exact"): "0.046506708868 -2.970051800613 -2.160678192316 -3.100860467200 "
    "-3.708175674553 -3.151489747070 -1.359952087796 -1.647134079553",
    (
        False,
        "others",
        "approximate",
    ): "0.007808073365 -2.935286420657 -2.203736403713 -3.085588137236 "
    "-3.645661732588 -3.143240207179 -1.331917462692 -1.698381070964",
    (False, "null", "exact"): "-0.319101204826 -2.734718933975 -2.641445659148 -2.990490186774 "
    "-3.318650772435 -3.092769215088 -1.166987149138 -2.259487643841",
    (False, "both", "exact"): "0.010489562133 -2.935205319078 -2.203402761716 -3.085587229913 "
    "-3.645697775774 -3.143262278687 -1.331990827514 -1.698816267075",
    (True, "others", "exact"): "-0.295375210273 -2.729408082099 -2.658002524995 -2.987563117918 "
    "-3.324022216727 -3.097918529920 -1.155041582814 -2.250188485843",
    (
        True,
        "others",
        "approximate",
    ): "-0.298346522733 -2.729559088791 -2.654651374049 -2.987448738052 "
    "-3.322849544390 -3.096588304689 -1.156436175861 -2.250179737245",
    (True, "null", "exact"): "-0.319101204826 -2.734718933975 -2.641445659148 -2.990490186774 "
    "-3.318650772435 -3.092769215088 -1.166987149138 -2.259487643841",
    (True, "both", "exact"): "-0.297930955106 -2.729620385975 -2.654651667531 -2.987509118525 "
    "-3.322848570186 -3.096619261550 -1.156290929665 -2.250326341113",
}


@pytest.mark.parametrize(("problem", "expected"), FOLDED)
def test_folded_t_equals_mpmath_values(problem, expected):
    t, m, n, weights, null, focus = problem
    evidence = pf.information(t, pf.FoldedT.two_sample(m, n), weights=weights, null=null)
    assert_close(
        [evidence.bits[focus], evidence.complexity[focus], evidence.theta_hat[focus]], expected
    )


@pytest.mark.parametrize("case", SCHOOLS)
def test_eight_schools_equals_closed_form_values(case):
    standardised, weights, method = case
    effect, se, n = pf.datasets.eight_schools().to_numpy().T
    unit = se if standardised else 1
    evidence = pf.information(
        effect / unit, pf.Normal(se / unit, n), weights=weights, method=method
    )
    assert_close(evidence.bits, np.array(SCHOOLS[case].split(), dtype=float))


@pytest.mark.parametrize("case", ["HER2", "ER/PR"])
@pytest.mark.parametrize("column", ["others_exact", "others_approximate", "null_exact"])
def test_proteomics_equals_stored_values(case, column, request):
    expected = pd.read_csv(request.path.with_name("proteomics_bits.csv")).query("case == @case")
    study, (weights, method) = pf.datasets.proteomics(), column.split("_")
    family = pf.FoldedT.two_sample(study.sizes[case], study.sizes["healthy"])
    evidence = pf.information(
        study.t[case][expected.protein], family, weights=weights, method=method
    )
    assert_close(evidence.bits, expected[column])


@pytest.mark.parametrize(
    ("case", "expected"), [("HER2", (0.2126, 0.4807)), ("ER/PR", (0.8885, 0.9039))]
)
def test_mixture_equals_stored_values(case, expected):
    study = pf.datasets.proteomics()
    fit = pf.fit_mixture(study.t[case], pf.FoldedT.two_sample(study.sizes[case], 64))
    assert_close([fit.pi0, fit.theta_alt], expected, 5e-5)


def test_fifty_digits_do_not_change_global_precision():
    evidence = pf.information(["2.5"], pf.FoldedT.two_sample(2, 2), dps=50)
    bits, complexity = evidence.bits[0], evidence.complexity[0]
    assert mpmath.mp.dps == 15
    with mpmath.workdps(60):
        assert (
            abs(bits - mpmath.mpf("0.18678635744000134823194039807074259949773394376365")) < 1e-49
        )
        expected = mpmath.mpf("0.65661774578291968227152312293965265635169724758307")
        assert abs(complexity - expected) < 1e-49
