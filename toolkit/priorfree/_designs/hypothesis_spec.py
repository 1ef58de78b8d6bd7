"""The hypotheses that `side` and `null` specify, and the p-value of that null."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from .._families import Family, FoldedT, NoncentralT
from .._inputs import Floats, convert_real_array
from .._messages import format_option
from .tails import two_sided_tail, upper_tail

Side = Literal["two-sided", "greater", "less"]
Null = float | tuple[float, float] | None
Units = Literal["standard deviations", "estimate", "ratio"]
_SIDES = ("two-sided", "greater", "less")


@dataclass(frozen=True)
class HypothesisSpec:
    """The null is low ≤ θ ≤ high, and the alternative lies on `side` of it.

    If `units` is "ratio", θ and its bounds are the natural logarithms of ratios.
    """

    side: Side
    low: float
    high: float
    folded: bool  # The bits are computed from |t|, and their θ is the size of the effect.
    units: Units = "standard deviations"

    @classmethod
    def parse(
        cls, side: Side, null: Null, *, fold: bool, units: Units = "standard deviations"
    ) -> "HypothesisSpec":
        """Validate the arguments. With `fold`, two-sided hypotheses are about |θ|.

        If `units` is "ratio", `null` holds ratios and not their logarithms.
        """
        if side not in _SIDES:
            raise ValueError(f"side must be one of {', '.join(map(repr, _SIDES))}, got {side!r}")
        no_effect = 1.0 if units == "ratio" else 0.0
        bounds = convert_real_array("null", no_effect if null is None else null)
        if bounds.shape not in ((), (2,)) or not bounds.flat[0] <= bounds.flat[-1]:
            raise ValueError(f"null must be a number or (low, high) with low ≤ high, got {null!r}")
        low, high = float(bounds.flat[0]), float(bounds.flat[-1])
        if units == "ratio":
            if low <= 0:
                raise ValueError(
                    f"{format_option('null')} takes ratios above 0, such as 0.8 and 1.25, when the "
                    f"estimates are ratios, got {null!r}. If those are logarithms, give their "
                    "exponentials"
                )
            low, high = math.log(low), math.log(high)
        if side == "two-sided" and math.isinf(low) != math.isinf(high) and not (fold and low == 0):
            side = "greater" if math.isinf(low) else "less"
        if (side != "less" and high == math.inf) or (side != "greater" and low == -math.inf):
            raise ValueError(f"null {null!r} leaves the {side} alternative empty")
        folded = fold and side == "two-sided"
        if folded and low not in (0, -high):
            raise ValueError(
                f"a two-sided null must be 0 or (-a, a), for effects of at most a standard "
                f"deviations, got {null!r}; for any other, give a side"
            )
        return cls(side, -high if folded else low, high, folded, units)

    @property
    def allows_e_values(self) -> bool:
        return self.side == "two-sided" and self.low == self.high == 0

    def make_t_family(self, df: Floats, scale: Floats, n: Floats) -> Family:
        return (FoldedT if self.folded else NoncentralT)(df, scale, n)

    def to_arguments(self) -> dict[str, Any]:
        """Return the `null` and `alternative` arguments of `information`."""
        low = 0.0 if self.folded else self.low
        alternatives = {"greater": (self.high, math.inf), "less": (-math.inf, self.low)}
        null = low if low == self.high else (low, self.high)
        return {"null": null, "alternative": alternatives.get(self.side)}

    @property
    def bounds(self) -> tuple[float, float]:
        """The bounds of the null in the user's units, which are ratios and not logarithms."""
        if self.units == "ratio":
            return math.exp(self.low), math.exp(self.high)
        return self.low + 0, self.high + 0

    def describe(self) -> tuple[str, str]:
        """Return the null and the alternative in symbols."""
        low, high = (f"{bound:g}" for bound in self.bounds)
        name = "exp(θ)" if self.units == "ratio" else "θ"
        null, complement = f"{low} ≤ {name} ≤ {high}", f"{name} < {low} or {name} > {high}"
        if self.low == self.high:
            null, complement = f"{name} = {high}", f"{name} ≠ {high}"
        one_sided = {"greater": f"{name} > {high}", "less": f"{name} < {low}"}
        return null, one_sided.get(self.side, complement)

    def describe_in_words(self) -> tuple[str, str]:
        """Return the null and the alternative as clauses, such as "the ratio is above 1.25"."""
        low, high = (f"{bound:g}" for bound in self.bounds)
        null = f"between {low} and {high}"
        if self.low == self.high:
            null = high
        elif math.isinf(self.low) or math.isinf(self.high):
            null = f"at most {high}" if math.isinf(self.low) else f"at least {low}"
        one_sided = {"greater": f"above {high}", "less": f"below {low}"}
        alternative = one_sided.get(self.side, f"below {low} or above {high}")
        subject = "the ratio" if self.units == "ratio" else "the effect"
        has_units = self.units == "standard deviations" and self.bounds != (0, 0)
        suffix = " standard deviations" * has_units
        return f"{subject} is {null}{suffix}", f"{subject} is {alternative}{suffix}"

    def p_value(self, t: Floats, df: Floats, scale: Floats) -> Floats:
        """Compute the maximum probability, over the null, of a t at least this extreme."""
        if self.side == "greater":
            return upper_tail(t, df, scale * self.high if self.high else None)
        if self.side == "less":
            return upper_tail(-t, df, -scale * self.low if self.low else None)
        # Only a normal statistic can have a centre other than 0.
        centre, half_width = (self.low + self.high) / 2, (self.high - self.low) / 2
        return two_sided_tail(t - scale * centre, df, scale * half_width if half_width else None)
