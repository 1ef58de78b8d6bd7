"""State a comparison's hypotheses, and the limits of its bits, for the report and the terminal."""

import math

import numpy as np

from .._information.grades import GRADE_BOUNDS
from .._inputs import Floats
from .._messages import format_option
from .comparison import Comparison

P_VALUE_NOTE = (
    "A p-value such as 0.03 can be negligible evidence. It measures only how unusual the data are "
    "under the null. Bits compare both hypotheses, and penalise the alternative for all the other "
    "effects that it could have fitted. That penalty grows with the sample size."
)
_SIGNIFICANCE_LEVEL = 0.05


def describe_effect(result: Comparison, scale: str | None) -> str:
    """Say what the effect is. `scale` is a phrase such as "on the log2 scale"."""
    if result.contrast == "in standard deviations":
        return "The effect is in standard deviations."
    subject = result.contrast
    if result._test is None:
        subject = "each row's estimate" + f" ({subject})" * (subject != "estimate")
    if result._spec.units == "ratio":
        return f"The effect is {subject}: the natural logarithm of a ratio."
    return f"The effect is {subject}, {scale or 'in the units of the values given'}."


def describe_hypotheses(result: Comparison) -> dict[str, str]:
    """Return a clause for the null and one for the alternative, by their headings."""
    null, alternative = result._spec.describe_in_words()
    sidedness = "two-sided" if result._spec.side == "two-sided" else "one-sided"
    return {"Null hypothesis": null, f"Alternative ({sidedness})": alternative}


def describe_bits(result: Comparison) -> list[str]:
    """Return paragraphs on what the sign of the bits shows, and on what it does not."""
    spec = result._spec
    paragraphs = [
        "Positive bits are evidence for this alternative, and negative bits are evidence "
        "against it."
    ]
    is_greater = spec.side == "greater"
    if spec.side != "two-sided" and math.isfinite(spec.low if is_greater else spec.high):
        subject = "A ratio" if spec.units == "ratio" else "An effect"
        position = f"below {spec.bounds[0]:g}" if is_greater else f"above {spec.bounds[1]:g}"
        position += " standard deviations" * (
            spec.units == "standard deviations" and any(spec.bounds)
        )
        paragraphs[0] += (
            f" {subject} far {position} also gets negative bits, so they do not show that the null "
            "is true."
        )
    if spec.low == spec.high:
        examples = {
            "ratio": "as ratios, such as 0.8 and 1.25",
            "estimate": "in the estimates' units",
        }
        paragraphs.append(
            "Negative bits for a point null do not show that an effect is small: the 95% interval "
            "shows how large it may be. To take a range of small effects as the null, give its "
            f"limits with {format_option('null')} "
            f"({examples.get(spec.units, 'in standard deviations')})."
        )
        return paragraphs
    paragraphs.append(
        "Negative bits alone do not show that an effect is within the null's limits, since an "
        "imprecise estimate can also get them. The 95% interval shows how large it may be."
    )
    if spec.units == "standard deviations" and result.contrast != "in standard deviations":
        paragraphs.append(
            "The hypotheses are in each row's own standard deviations. The effects and their "
            "intervals are not."
        )
    return paragraphs


def has_negligible_significant_row(result: Comparison) -> bool:
    """Test whether a row has p < 0.05 but less than 1 bit, as `P_VALUE_NOTE` explains."""
    return bool((result.p_value[result.bits < GRADE_BOUNDS[1]] < _SIGNIFICANCE_LEVEL).any())


def format_evidence(bits: float, grade: str) -> str:
    """Give a grade its sign, as in "strong against". Both words refer to the alternative."""
    return grade if abs(bits) < GRADE_BOUNDS[1] else f"{grade} {'for' if bits > 0 else 'against'}"


def compute_display_effects(result: Comparison) -> tuple[str, Floats]:
    """Return "effect" or "ratio", and a 3 × rows array of its estimates and 95% limits."""
    values = np.array([result.effect, *result.confidence_interval()])
    if result._spec.units != "ratio":
        return "effect", values
    with np.errstate(over="ignore"):
        return "ratio", np.exp(values)
