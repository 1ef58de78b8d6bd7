"""Exact numbers, their conversion to balls, and the choice of working precision."""

import math
import threading
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import acb, arb, ctx, fmpq

from .._errors import AccuracyError
from .._inputs import to_fraction, validate_integer
from .._numerics.arithmetic import Arithmetic, Reals, make_elementwise

DEFAULT_DIGITS, MAX_DIGITS, MAX_BITS, MAX_TERMS = 10, 50, 4096, 1_000_000
# The precision and series length in `flint.ctx` are process-wide, so enclosures run one at a time.
_CONTEXT_LOCK = threading.RLock()


class _ExactArithmetic(Arithmetic):
    """Makes the parser return fractions. Only conversion is supported, not the functions."""

    def array(self, values: object) -> Reals:
        return make_elementwise(to_fraction)(np.asarray(values, dtype=object))


EXACT = _ExactArithmetic()


def to_ball(value: Fraction | int | arb) -> arb:
    return value if isinstance(value, arb) else arb(fmpq(value.numerator, value.denominator))


def parse_digits(dps: Any) -> int:
    return DEFAULT_DIGITS if dps is None else validate_integer("dps", dps, 1, MAX_DIGITS)


def enclose(compute: Callable[[], list[arb]], digits: int) -> list[arb]:
    """Double the precision until each radius is within 10^−digits × max(1, |value|).

    Ball arithmetic encloses the value at any precision, which affects only the radius.
    """
    bits = 90 + math.ceil(digits * math.log2(10))
    while bits <= MAX_BITS:
        with _CONTEXT_LOCK, ctx.workprec(bits):
            balls = compute()
            if all(ball.rad() * 10**digits <= ball.abs_lower().max(arb(1)) for ball in balls):
                return balls
        bits *= 2
    raise AccuracyError(f"no enclosure to {digits} digits was found with {MAX_BITS}-bit arithmetic")


def apply_monotone(function: Callable[[arb], arb], x: arb) -> arb:
    """Enclose a monotone function of x ≥ 0 by its values at the ball's bounds, which is tighter."""
    return function(x.lower().max(arb(0))).union(function(x.upper().max(arb(0))))


def power(base: arb, exponent: arb) -> arb:
    """Enclose base^exponent for non-negative arguments, with 0⁰ = 1."""
    if exponent.is_zero():
        return arb(1)
    return arb(0) if base.is_zero() else (exponent * base.log()).exp()


def sum_positive_series(upper: list[arb], lower: list[arb], z: arb) -> arb:
    """Enclose the hypergeometric series pFq(upper; lower; z), whose terms are positive.

    With large parameters Arb's default number of terms is too small. It bounds the tail after any
    number, so that is doubled until the result is accurate.
    """
    term_count = ctx.prec
    while term_count <= 2 * MAX_TERMS:
        total = acb(z).hypgeom([*upper], [*lower], n=term_count).real
        if total.rel_accuracy_bits() > ctx.prec - 50:
            return total
        term_count *= 2
    raise AccuracyError(f"a hypergeometric series did not converge in {MAX_TERMS:,} terms")
