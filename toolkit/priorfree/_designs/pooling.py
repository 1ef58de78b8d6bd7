"""Pool the estimates of independent studies, with Cochran's test that they agree."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._html import format_html
from .._information import AccumulatedEvidence, accumulate_evidence
from .._messages import format_count
from .comparison import Comparison
from .effects import OK
from .from_summaries import compare_estimates
from .hypothesis_spec import Null, Side

if TYPE_CHECKING:
    import pandas as pd

HETEROGENEITY_ALPHA = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class PooledEstimate:
    """The common effect of several studies, its evidence, and the test that the studies agree.

    Attributes
    ----------
    effect
        The mean of the estimates, weighted by their inverse variances. A ratio is a logarithm.
    se
        Its standard error.
    z
        `effect` divided by `se`.
    p_value
        Its p-value, for the same null and side as the bits.
    bits
        The information for the alternative in `effect`, as one study of the total sample size.
    q
        Cochran's Q: the sum of the squared standardised differences from `effect`.
    q_df
        Its degrees of freedom, one fewer than the pooled studies.
    q_p_value
        Its chi-squared p-value, for the null that all studies have one effect.
    running
        The e-value after each study, in input order. It is None for an interval null.
    studies
        The evidence in each study alone.
    common
        The evidence in `effect`, as a `Comparison` of one row.
    """

    effect: float
    se: float
    z: float
    p_value: float
    bits: float
    q: float
    q_df: int
    q_p_value: float
    running: AccumulatedEvidence | None
    studies: Comparison
    common: Comparison

    @property
    def is_heterogeneous(self) -> bool:
        """Whether Cochran's Q rejects a common effect, at the level 0.05."""
        return self.q_p_value < HETEROGENEITY_ALPHA

    @property
    def i_squared(self) -> float:
        """Higgins and Thompson's I²: the fraction of Q in excess of its degrees of freedom."""
        return 1 - self.q_df / max(self.q, self.q_df)

    def confidence_interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """Compute the common effect's ordinary two-sided interval, on the scale of `effect`.

        Parameters
        ----------
        confidence_level
            The coverage.

        Returns
        -------
        low, high : float
            NaN if `is_heterogeneous`, since the studies then have no common effect.
        """
        (low,), (high,) = self.common.confidence_interval(confidence_level)
        return (math.nan, math.nan) if self.is_heterogeneous else (float(low), float(high))

    def summary(self) -> dict[str, str]:
        """Format the result, with ratios in their own units and z measured from a point null.

        Returns
        -------
        dict
            A short text for each quantity, by name.
        """
        is_ratio = self.common._spec.units == "ratio"
        values = np.array([self.effect, *self.confidence_interval()])
        effect, low, high = np.exp(values) if is_ratio else values
        interval = "withheld" if self.is_heterogeneous else f"{low:.4g} to {high:.4g}"
        sign = "for" if self.bits > 0 else "against"
        spec, test = self.common._spec, {"p-value": f"{self.p_value:.2g}"}
        if spec.low == spec.high:
            test = {"z": f"{(self.effect - spec.low) / self.se:.2f}, p = {self.p_value:.2g}"}
        rows = {
            f"common {'ratio' if is_ratio else 'effect'}": f"{effect:.4g}",
            "95% interval": interval,
            **test,
            "bits": f"{self.bits:.2f}, {self.common.grade[0]} evidence {sign} the alternative",
            "Cochran's Q": f"{self.q:.2f} on {self.q_df} df, p = {self.q_p_value:.2g}, "
            f"I² = {self.i_squared:.0%}",
        }
        if self.running is not None:
            e_value, p_value = self.running.e_value[-1], self.running.p_value[-1]
            rows["final e-value"] = f"{e_value:.3g}, anytime-valid p = {p_value:.2g}"
        return rows

    def notes(self) -> list[str]:
        """Return the caveats on the pooled result.

        Returns
        -------
        list of str
            A short paragraph for each caveat.
        """
        notes = []
        if self.is_heterogeneous:
            notes.append(
                f"The studies disagree (Cochran's Q has p = {self.q_p_value:.2g}), so they have no "
                "common effect and its interval is withheld. The pooled numbers describe only "
                "their weighted mean: negative bits do not show that all effects are absent."
            )
        if self.running is None:
            notes.append("There is no running e-value, since it needs a point null.")
        if skipped_count := len(self.studies) - self.q_df - 1:
            notes.append(f"Not pooled: {format_count(skipped_count, 'row')} with no result.")
        return notes

    def columns(self) -> dict[str, Any]:
        """Return the columns that pooling adds to the studies' result table.

        Returns
        -------
        dict
            Each study's fraction of the total weight, and the e-value after that study.
        """
        weights = np.where(self.studies.status == OK, (self.se / self.studies.se) ** 2, 0.0)
        running = {} if self.running is None else {"running_e_value": self.running.e_value}
        return {"pooling_weight": weights} | running

    def to_frame(self) -> pd.DataFrame:
        """Return the studies' result table, with the `columns` of pooling.

        Returns
        -------
        pandas.DataFrame
            A row for each study.
        """
        return self.studies.to_frame().assign(**self.columns())

    @property
    def title(self) -> str:
        """The heading of the printed result."""
        return f"Common effect of {self.q_df + 1:,} studies"

    def __repr__(self) -> str:
        lines = (f"{name:<15}{text}" for name, text in self.summary().items())
        return "\n".join([self.title, *lines, *(textwrap.fill(note, 88) for note in self.notes())])

    def _repr_html_(self) -> str:
        rows: Any = [("quantity", "value"), *self.summary().items()]
        return format_html(self.title, rows, self.notes())


def pool_estimates(
    estimates: ArrayLike,
    se: ArrayLike,
    n: ArrayLike,
    *,
    side: Side = "two-sided",
    null: Null = None,
    log_ratios: bool = False,
    labels: ArrayLike | None = None,
) -> PooledEstimate:
    """Pool normal estimates of one effect from independent studies. This extends the paper.

    The common effect is Σ wᵢ yᵢ / Σ wᵢ with wᵢ = 1 / seᵢ², and its standard error is 1 / √Σ wᵢ.
    The standard errors are taken as known. The studies' own bits must not be summed instead.

    Parameters
    ----------
    estimates, se, n
        As for `compare_estimates`. A study with a missing entry or zero variance is not pooled.
        The running e-value needs an order that does not depend on the results, such as by date.
    side, null, log_ratios, labels
        As for `compare_estimates`.

    Returns
    -------
    PooledEstimate
        The common effect with its interval and bits, Cochran's Q, and the running e-value.

    References
    ----------
    Cochran (1954). The combination of estimates from different experiments. Biometrics 10, 101-129.

    Examples
    --------
    Eight concordant trials, none of which has evidence for an effect alone:

    >>> effects = [-0.22, -0.18, -0.21, -0.19, -0.23, -0.17, -0.20, -0.20]
    >>> pooled = pf.pool_estimates(effects, se=0.15, n=3000)
    >>> round(pooled.effect, 2), round(pooled.z, 2), round(pooled.bits, 2)
    (-0.2, -3.77, 2.98)
    """
    from scipy.special import chdtrc

    options: dict[str, Any] = {"side": side, "null": null, "log_ratios": log_ratios}
    studies = compare_estimates(estimates, se, n, labels=labels, **options)
    is_scored = studies.status == OK
    if (count := int(is_scored.sum())) < 2:
        raise ValueError(f"pooling needs at least 2 studies that can be scored, got {count}")
    estimates, se = studies.effect[is_scored], studies.se[is_scored]
    # Relative weights do not overflow, whatever the units.
    weights = (se.min() / se) ** 2
    effect = float(np.average(estimates, weights=weights))
    pooled_se = float(se.min() / np.sqrt(weights.sum()))
    q = float((((estimates - effect) / se) ** 2).sum())
    common = compare_estimates([effect], pooled_se, studies.n[is_scored].sum(), **options)
    z, p_value, bits = (float(x[0]) for x in (common.t, common.p_value, common.bits))
    q_p_value, running = float(chdtrc(count - 1, q)), _accumulate_studies(studies)
    return PooledEstimate(
        effect, pooled_se, z, p_value, bits, q, count - 1, q_p_value, running, studies, common
    )


def _accumulate_studies(studies: Comparison) -> AccumulatedEvidence | None:
    if studies._spec.low < studies._spec.high:
        return None
    statistics: Any = studies.statistics
    if studies.labels is not None:
        import pandas as pd

        statistics = pd.Series(statistics, studies.labels)
    return accumulate_evidence(statistics, studies.family, **studies._spec.to_arguments())
