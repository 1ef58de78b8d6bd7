"""The weighted log-likelihood (5), its score and its maximiser, for any family."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from priorfree import Family, Multinomial, MultinomialModel

from ._algebra import require, require_equal, separate_terms, solve_unique, split_log
from ._built_in import SCALAR_FAMILIES
from ._density import DEFAULT_TIMEOUT, Density, read_density
from ._derivation import Derivation, PageBuilder
from ._latex import to_math
from ._time_limit import run_with_timeout
from ._values import Expr, bind_symbols

TITLE = "The weighted likelihood and its maximiser"

_LABEL = r"\log \bar L"
# The largest number of statistics whose score is factored.
_MAX_FACTORED = 9


class _WeightRow(NamedTuple):
    """One row of weights, and the statistics and designs that it applies to."""

    weight: Expr
    limits: tuple[Expr, int, Expr]
    entries: dict[Expr, Expr]

    def sum_weighted(self, term: Expr) -> Expr:
        return sp.Sum(self.weight * term.xreplace(self.entries), self.limits)


def _make_weight_row(density: Density) -> _WeightRow:
    j, count = density.make_indices("jN")
    values = density.family.parameters
    varying = [c for c, name in density.constants.items() if len(np.unique(values[name])) > 1]
    entries = {symbol: sp.IndexedBase(symbol)[j] for symbol in (*density.statistics, *varying)}
    weight = sp.IndexedBase(density.make_name("w"), nonnegative=True)[j]
    return _WeightRow(weight, (j, 1, count), entries)


def _solve_system(equations: tuple[Expr, ...], unknowns: tuple[Expr, ...]) -> list[Expr] | None:
    try:
        roots = sp.solve(equations, unknowns, dict=True)
    except NotImplementedError:
        return None
    if len(roots) != 1 or roots[0].keys() != set(unknowns):
        return None
    solution = [sp.factor(roots[0][unknown]) for unknown in unknowns]
    # SymPy gives one branch of these, where the score may have more roots.
    return None if any(root.has(sp.LambertW, sp.atan) for root in solution) else solution


def _is_factorable(density: Density) -> bool:
    """Test whether SymPy can put the score over a common denominator in a moderate time."""
    return density.is_smooth and density.is_elementary and len(density.statistics) <= _MAX_FACTORED


def _solve_score(density: Density, row: _WeightRow) -> list[Expr] | None:
    """Return the score's unique root, if the data enter only through sums that are free of θ."""
    if not _is_factorable(density):
        return None
    sums: dict[Expr, Expr] = {}
    equations = []
    for parameter in density.parameters:
        parts = separate_terms(density.log.diff(parameter), list(row.entries))
        if any(term.has(*density.parameters) for term in parts):
            return None
        for term in parts:
            sums.setdefault(term, sp.Dummy(real=True, positive=term.is_nonnegative or None))
        equations.append(sp.factor(sum(factor * sums[term] for term, factor in parts.items())))
    roots = run_with_timeout(density.timeout, _solve_system, tuple(equations), density.parameters)
    totals = {symbol: row.sum_weighted(term) for term, symbol in sums.items()}
    return roots and [root.xreplace(totals) for root in roots]


def _clip_to_range(density: Density, root: Expr) -> Expr:
    low, high = map(sp.nsimplify, density.ranges[density.parameters[0]])
    signs = {
        total: sp.Dummy(positive=total.function.is_nonnegative or None)
        for total in root.atoms(sp.Sum)
    }
    if low.is_finite and not (root.xreplace(signs) - low).is_nonnegative:
        root = sp.Max(low, root, evaluate=False)
    return root if high.is_infinite else sp.Min(high, root, evaluate=False)


def _get_trial_statistics(density: Density) -> list[NDArray[np.float64]]:
    """Return three values of each statistic, typical of the trial parameters if possible."""
    family = density.first_design
    if isinstance(family, MultinomialModel):
        return list(family.pseudo_statistic([theta for _, theta in density.trial_points]).T)
    if density.is_vector or family.event_shape:
        columns = [np.roll(density.get_trials(t), i) for i, t in enumerate(density.statistics)]
    else:
        centre, spread = family.locate(density.get_trials(*density.parameters))
        columns = [(centre + spread / 3).clip(*family.support)]
    return [np.round(column) if family.discrete else column for column in columns]


def _is_grid_maximum(density: Density, row: _WeightRow, maximiser: Expr) -> bool:
    """Compare the likelihood at `maximiser` with a grid of trial values and with its neighbours."""
    columns, weights = _get_trial_statistics(density), np.array([0.5, 0.3, 0.2])
    values: dict[str, object] = {c.name: value for c, value in density.first_constants.items()}
    values |= {row.limits[2].name: 3, row.weight.base.name: weights}
    values |= {t.name: column for t, column in zip(density.statistics, columns, strict=True)}
    size = len(density.parameters)
    trials = np.array([density.get_trials(p) for p in density.parameters])
    axes = np.linspace(trials[:, 0], trials[:, -1], round(201 ** (1 / size))).T
    low, high = np.array([density.ranges[p] for p in density.parameters]).T
    try:
        estimate = np.array(bind_symbols(maximiser, values), dtype=float).ravel()
        neighbours = estimate * (1 + 1e-3 * np.vstack([np.eye(size), -np.eye(size)]))
        neighbours = neighbours[((neighbours > low) & (neighbours < high)).all(axis=1)]
        candidates = np.vstack([*product(*axes), neighbours, estimate])[:, None]
        statistics = np.column_stack(columns) if density.family.event_shape else columns[0]
        theta = candidates if density.is_vector else candidates[..., 0]
        logs = density.first_design.log_density(statistics, theta) @ weights
    except (TypeError, ValueError):
        return False
    return bool(logs[-1] >= logs.max() - 1e-9)


def _find_maximiser(density: Density, row: _WeightRow) -> tuple[Expr, Expr] | None:
    """Return the score's root, and that root moved into the range of a scalar parameter."""
    roots = _solve_score(density, row)
    if roots is None:
        return None
    root = sp.ImmutableMatrix(roots) if density.is_vector else roots[0]
    estimate = root if density.is_vector else _clip_to_range(density, root)
    # A multinomial's likelihood is concave, and its parameter space is not a box.
    is_maximum = isinstance(density.family, Multinomial) or _is_grid_maximum(density, row, estimate)
    return (root, estimate) if is_maximum else None


def _derive_score(density: Density, row: _WeightRow) -> Expr:
    slopes = [density.log.diff(parameter) for parameter in density.parameters]
    if _is_factorable(density):
        slopes = [min(sp.factor(slope), slope, key=sp.count_ops) for slope in slopes]
    totals = [row.sum_weighted(slope) for slope in slopes]
    return sp.ImmutableMatrix(totals) if density.is_vector else totals[0]


def for_family(family: Family, *, seconds: float | None = DEFAULT_TIMEOUT) -> Derivation:
    """Derive the weighted log-likelihood (5) of a family that has a SymPy density.

    Parameters
    ----------
    family
        With any number of statistics, and up to five parameters, or any `MultinomialModel`
        from SymPy.
    seconds
        The processor time allowed to each of SymPy's searches for a closed form, which runs in a
        process of its own. 0 skips the searches, and None runs them here with no limit.

    Returns
    -------
    Derivation
        It holds `log_likelihood`, `score` and, if that has a closed form, `maximiser`. They are
        sums over N comparisons with weights w. A constant is indexed too if it differs between the
        family's designs. With several parameters the last two are vectors, and the maximiser is
        the score's root, which is the maximum only where it lies within the parameters' ranges.

    Examples
    --------
    >>> from priorfree.derivations import weighted_likelihood
    >>> weighted_likelihood.for_family(pf.Poisson(3, n=5))["maximiser"]
    Sum(t[j]*w[j], (j, 1, N))/(e*Sum(w[j], (j, 1, N)))
    """
    density, page = read_density(family, seconds), PageBuilder(TITLE)
    row = _make_weight_row(density)
    page.add_section("The likelihood", density.describe_symbols())
    page.add_math("g =", density.expression)
    page.add_text(
        f"""Equation (5) gives each of {to_math(row.limits[2])} statistics, the one in focus
        included, a weight {to_math(row.weight)}."""
    )
    page.add_result("log_likelihood", _LABEL, row.sum_weighted(density.log))
    page.add_section("The score", "This is its derivative in the parameter, wherever it has one.")
    page.add_result("score", "U", _derive_score(density, row))
    page.add_section("The maximiser")
    if solution := _find_maximiser(density, row):
        page.add_text("The score has one root.")
        page.add_math(r"\hat\theta =", solution[0])
        page.set_result("maximiser", solution[1], r"\hat\theta")
        boundary_note = (
            "the maximum is on the boundary"
            if density.is_vector
            else "`maximiser` is the nearer bound"
        )
        if not isinstance(family, Multinomial):
            page.add_caveat(
                f"""That the root is the maximum is checked against a grid of parameter values, for
                trial statistics. If it is outside the parameter's range, {boundary_note}."""
            )
    else:
        page.add_caveat(
            """No single formula for the maximum was found, so there is no `maximiser`. The
            library finds it by numerical search, and gives it as `Evidence.theta_hat`."""
        )
    return page.build(density.originals)


def _add_general_case(page: PageBuilder) -> None:
    theta, t, w = sp.symbols("theta t w", real=True)
    focus, side = sp.Function("ell")(theta, t), sp.Function("S")(theta)
    page.add_section(
        "Any family",
        r"""Write $\ell(\theta, t) = \log g(t; \theta)$ for the statistic in focus, $w$ for its
        weight, and $S(\theta)$ for the weighted sum of the side statistics' log-densities. Equation
        (5) and its score are""",
    )
    total = w * focus + side
    score = total.diff(theta)
    page.add_math(_LABEL, "=", total, r", \qquad U =", score)
    page.add_text(
        r"""A maximiser $\hat\theta(t)$ at which this is smooth is a root of $U$, or a bound of the
        hypothesis. Differentiating $U = 0$ shows how a root moves with the statistic:"""
    )
    rate = sp.Dummy()
    page.add_math(
        r"\frac{d \hat\theta}{d t} =", solve_unique(score.diff(t) + score.diff(theta) * rate, rate)
    )
    page.add_text("The maximum itself, which the normaliser integrates, changes only directly:")
    slope = (total.diff(t) + score * rate).subs(
        side.diff(theta), solve_unique(score, side.diff(theta))
    )
    page.add_math(rf"\frac{{d}}{{d t}} {_LABEL}(\hat\theta(t); t) =", slope)


def _add_exponential_family(page: PageBuilder) -> None:
    j, count = sp.symbols("j N", integer=True, positive=True)
    eta = sp.Symbol("eta", real=True)
    w, u, m, h = (sp.IndexedBase(name, positive=True)[j] for name in "wumh")
    cumulant = sp.Function("A")(eta)
    density = h * sp.exp(eta * u - m * cumulant)
    page.add_section(
        "Exponential families",
        r"""Let statistic $j$ have a sufficient statistic $u_j$, a size $m_j$, and a factor $h_j$
        that is free of the natural parameter $\eta$:""",
    )
    page.add_math("g_j =", density)
    parts = separate_terms(w * split_log(density), [eta])
    sums = {
        function: sp.factor_terms(sp.Sum(term, (j, 1, count))) for function, term in parts.items()
    }
    total = sp.Add(*(function * term for function, term in sums.items()))
    page.add_math(_LABEL, "=", total)
    page.add_text(
        r"""This has the form of one density of the family, with the weighted sums in place of $u$
        and $m$. The side terms act as a conjugate prior would, by adding to both. $A$ is convex, so
        the maximum is where the score vanishes:"""
    )
    mean = sp.Dummy()
    equation = total.diff(eta).subs(cumulant.diff(eta), mean)
    slope, intercept = equation.diff(mean), equation.subs(mean, 0)
    require_equal(equation, slope * mean + intercept)
    page.add_result("conjugate_mean", r"A'(\hat\eta)", -intercept / slope)


@cache
def derive() -> Derivation:
    """Derive this page's results.

    Returns
    -------
    Derivation
        It holds `conjugate_mean`, `normal_score`, `normal`, `poisson_score`, `poisson`,
        `binomial_score`, `binomial`, `gamma_score`, `gamma` and `multinomial`.
    """
    page = PageBuilder(TITLE)
    _add_general_case(page)
    _add_exponential_family(page)
    page.add_text(
        r"""The families below have this form. Each sum runs over all $N$ statistics, the one in
        focus included. On an interval, the maximiser is the point nearest to $\hat\theta$."""
    )
    trinomial = Multinomial([5, 8], 3), "With three categories and $n$ trials:"
    for name, (family, note) in {**SCALAR_FAMILIES, "multinomial": trinomial}.items():
        density = read_density(family)
        row = _make_weight_row(density)
        roots = _solve_score(density, row)
        require(roots, f"the {name} has a maximiser")
        vector = density.is_vector
        page.add_section(name.capitalize(), note)
        page.add_math("g =", density.expression)
        if not vector:
            page.add_result(f"{name}_score", "U", _derive_score(density, row), name.capitalize())
        estimate = sp.ImmutableMatrix(roots) if vector else sp.Add(*roots or ())
        page.add_result(name, r"\hat\theta", estimate, name.capitalize())
    page.add_section(
        "Other families",
        """`weighted_likelihood.for_family(family)` takes these steps for any symbolic density, the
        multivariate normal and your own included. The t families have no maximiser in closed form;
        see [where the folded t's leaves 0](folded-t-departure.md).""",
    )
    return page.build()
