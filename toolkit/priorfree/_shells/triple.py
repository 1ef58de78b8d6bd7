"""The probabilities for, against and "don't know", from the distances of a hypothesis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import AccuracyError
from .._html import format_html, format_rows
from .._inputs import Array, Floats
from .arithmetic import MatrixArithmetic, select_arithmetic
from .distributions.model import AnyRadius, ErrorModel
from .distributions.multiprecision import MpmathRadius
from .geometry.bands import AGAINST, CONFLICT, FOR, UNDECIDED, Bands
from .geometry.context import GeometryContext

if TYPE_CHECKING:
    import pandas as pd

BandFunction = Callable[[GeometryContext], Bands]
COLUMNS = ("p", "q", "r", "log_p", "log_q", "log_r")


@dataclass(frozen=True, eq=False, repr=False)
class Triple:
    """The posterior of a hypothesis: numbers for one y, arrays for a stack. Unpacks as p, q, r.

    Attributes
    ----------
    p : float or ndarray
        The probability for the hypothesis, which is that the shell lies within it.
    q : float or ndarray
        The probability against it, which is that the shell lies outside it.
    r : float or ndarray
        The probability of "don't know", which is that the shell lies partly within it.
    log_p, log_q, log_r : float or ndarray
        Their natural logs, which are finite even where a probability underflows.
    hypothesis : str
        What was assessed.
    """

    # With `dps`, the values are mpmath numbers.
    p: float | Floats
    q: float | Floats
    r: float | Floats
    log_p: float | Floats
    log_q: float | Floats
    log_r: float | Floats
    hypothesis: str

    def __iter__(self) -> Iterator[Any]:
        return iter((self.p, self.q, self.r))

    def __repr__(self) -> str:
        if np.ndim(self.p):
            return f"Triple({np.size(self.p):,} values of p, q and r for {self.hypothesis})"
        return "Triple(p={}, q={}, r={})".format(*self.formatted())

    def _repr_html_(self) -> str:
        logs = [np.atleast_1d(log) for log in (self.log_p, self.log_q, self.log_r)]
        is_stack = bool(np.ndim(self.p))

        def format_row(i: int) -> list[str]:
            return [str(i)] * is_stack + [format_log_probability(float(log[i])) for log in logs]

        header = ["y"] * is_stack + ["for (p)", "against (q)", "don't know (r)"]
        return format_html(self.hypothesis, [header, *format_rows(len(logs[0]), format_row)])

    def formatted(self, digits: int = 4) -> tuple[str, str, str]:
        """Format the triple of a single y from its logs, so that no probability underflows.

        Parameters
        ----------
        digits : int, default 4
            Significant digits.

        Returns
        -------
        tuple of str
            p, q and r.
        """
        if np.ndim(self.p):
            raise ValueError("formatted takes the triple of a single y; use to_frame for a stack")
        logs = self.log_p, self.log_q, self.log_r
        p, q, r = (format_log_probability(float(log), digits) for log in logs)
        return p, q, r

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the triple.

        Returns
        -------
        pandas.DataFrame
            A row for each y, with the columns p, q, r, log_p, log_q and log_r.
        """
        import pandas as pd

        return pd.DataFrame({name: np.atleast_1d(getattr(self, name)) for name in COLUMNS})

    def plot(self, **options: Any) -> Any:
        """Draw a bar for each y.

        Parameters
        ----------
        **options
            Those of `priorfree.plots.triples`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from ..plots import triples

        return triples(self, **options)


def format_log_probability(log: float, digits: int = 4) -> str:
    """Format a probability, given its natural log."""
    if log > -700 or log == -math.inf:
        return f"{math.exp(log):.{digits}g}"
    if log < -1e9:
        return f"exp({log:.{digits}g})"
    exponent, fraction = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent) + int(carry)}"


def assess_bands(
    get_bands: BandFunction, name: str, context: GeometryContext, model: ErrorModel, dps: int | None
) -> Triple:
    """Compute the triple from the bands of a hypothesis and the distribution of the radius."""
    ar = select_arithmetic(dps)
    distribution = model.get_distribution(ar)
    if isinstance(distribution, MpmathRadius):
        distribution.check_operations(context.count)
    bands = model.adjust_bands(get_bands(replace(context, ar=ar)))
    return compute_triple(bands, distribution, ar, name, context.data.values.ndim == 2)


@np.errstate(all="ignore")
def compute_triple(
    bands: Bands, distribution: AnyRadius, ar: MatrixArithmetic, name: str, is_stack: bool
) -> Triple:
    """Sum the probabilities of each outcome's bands in logs, which avoids cancellation."""
    masses = distribution.log_masses(bands.edges, bands.widths)
    log_zero = ar.broadcast(len(masses[0]), -np.inf)

    def sum_masses(selected: Array) -> Array:
        parts = [
            mass if mask.all() else np.where(mask, mass, log_zero)
            for mass, mask in zip(masses, selected, strict=True)
            if mask.any()
        ]
        return np.asarray(reduce(ar.logaddexp, parts or [log_zero]))

    logs = [sum_masses(bands.outcomes == outcome) for outcome in (FOR, AGAINST, UNDECIDED)]
    if has_conflict := np.any(bands.outcomes == CONFLICT):
        # Dempster's rule.
        agreement = reduce(ar.logaddexp, logs)
        if not ar.is_mpmath:
            check_conflict(agreement)
        logs = [log - agreement for log in logs]
    if has_conflict or len(masses) > 2:
        # The log of a probability near 1 is accurate only as log1p(−sum of the other two).
        table = np.array(logs)
        largest = table.argmax(axis=0), np.arange(len(log_zero))
        table[largest] = log_zero
        table[largest] = ar.log1p(-ar.exp(table).sum(axis=0))
        logs = list(table)
    return _export_triple(logs, name, ar, is_stack)


def check_conflict(log_agreement: Array) -> None:
    """Reject a conflict so near 1 that Dempster's ratio has too few correct digits.

    The relative error of the ratio is about eps·|log_agreement|.
    """
    if np.any(log_agreement < -1e5):
        raise AccuracyError(
            "y is so far from the condition that 1 − conflict is below exp(−100,000), and "
            "float64 cannot divide by it; check the statement, or assess with dps"
        )


def _export_triple(logs: list[Array], name: str, ar: MatrixArithmetic, is_stack: bool) -> Triple:
    # A probability that is the same for every y is a broadcast array, and is exponentiated once.
    distinct = [log if log.strides[0] else log[:1] for log in logs]
    parts = [np.broadcast_to(ar.exp(log), len(logs[0])) for log in distinct] + logs
    parts = [ar.export(part) for part in parts]
    for part in parts:
        part.flags.writeable = False
    p, q, r, log_p, log_q, log_r = parts if is_stack else [part.item() for part in parts]
    return Triple(p, q, r, log_p, log_q, log_r, name)
