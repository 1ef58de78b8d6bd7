"""The three half widths of a cube about y (Lemma 9)."""

from typing import Any, NamedTuple

from .._html import format_html
from .._inputs import Numbers, validate_integer
from .._numerics.arithmetic import Real
from .arguments import parse_alpha
from .arithmetic import MatrixArithmetic, select_arithmetic
from .distributions.model import ErrorModel

MAX_MEANS = 100_000_000


class HalfWidths(NamedTuple):
    """Half widths of the cube y ± c·scale at level 1 − α, in standard errors.

    Attributes
    ----------
    bonferroni : float
        Bonferroni's confidence region, which assumes that each error is normal.
    credible : float
        Gives p = 1 − α. The cube covers at least that often, however the errors are oriented.
    plausible : float
        Gives 1 − q = 1 − α. No orientation makes the cube cover more often than that.
    """

    bonferroni: Real
    credible: Real
    plausible: Real

    def _repr_html_(self) -> str:
        widths = [f"{float(width):.4g}" for width in self]
        return format_html("Half widths, in standard errors", [self._fields, widths])


def half_widths(
    k: int,
    alpha: float | str = 0.05,
    *,
    df: Any = None,
    variance_prior: Any = None,
    dps: int | None = None,
) -> HalfWidths:
    """Compute the half widths of a cube about k estimates. They do not depend on the estimates.

    Parameters
    ----------
    k : int
        The number of means.
    alpha : float, default 0.05
        One minus the level.
    df, variance_prior : optional
        As for `VacuousOrientation`.
    dps : int, optional
        Return mpmath numbers with this many digits.

    Returns
    -------
    HalfWidths
        Bonferroni's, the credible and the plausible half width, in standard errors.

    Examples
    --------
    >>> [round(width, 3) for width in pf.half_widths(10)]
    [2.807, 4.279, 1.353]
    """
    k, ar = validate_integer("k", k, 1, MAX_MEANS), select_arithmetic(dps)
    model, corner = ErrorModel(k, df, variance_prior), ar.sqrt(k).item()
    return compute_half_widths(model, parse_alpha(alpha), corner, ar)


def compute_half_widths(
    model: ErrorModel, alpha: Numbers, corner: Real, ar: MatrixArithmetic
) -> HalfWidths:
    """Compute the half widths. `corner` is the distance to the unit cube's farthest corner."""
    credible = model.critical_radius(alpha, ar)
    # An unknown correlation gives no lower bound on the radius, so q is 0 for every cube.
    plausible = 0 if model.correlation else credible / corner
    widths = [model.marginal.critical_radius(alpha, ar, model.k), credible, plausible]
    return HalfWidths(*ar.export(ar.array(widths)).tolist())
