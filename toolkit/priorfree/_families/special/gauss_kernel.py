"""The Gauss hypergeometric function in the density of a correlation coefficient."""

import math
from typing import Any

import numpy as np

from ..._numerics.arithmetic import FLOAT64, Arithmetic, Floats, Reals, to_floats
from ..._numerics.interpolate.partitions import octave_partition
from .kernel import Kernel
from .logarithms import log_cosh_derivatives


def _make_euler_rule(ar: Arithmetic, n: Reals) -> tuple[Reals, Reals, Reals]:
    """Return trapezoid weights in s for each n, with sech² s and tanh² s, along the first axis.

    Euler's integral makes ₂F₁(½, ½; n − ½; y) the mean of (1 − y tanh² s)^−½ under a density
    proportional to cosh(s)^(2 − 2n), whose poles are π/2 from the real line.
    """
    nats, power = 4 - math.log(ar.eps), to_floats(n) * 2 - 2
    span = np.arccosh(np.exp(nats / (power - 1)))
    strip = np.minimum(1.3, np.sqrt(2 * nats / power))
    step = 2 * math.pi * strip / (nats - power * np.log(np.cos(strip)))
    nodes = np.arange(math.ceil(np.max(span / step)) + 1.0)[:, None]
    log, tanh, sech2 = log_cosh_derivatives(ar, nodes * ar.array(span / nodes[-1]))
    weights = ar.exp(log * (2 - n * 2)) * np.where(nodes > 0, 2, 1)
    return weights / weights.sum(axis=0), sech2, tanh * tanh


class GaussKernel(Kernel):
    """K(u) = log ₂F₁(½, ½; n − ½; 1 − e^−u). A shape is (n,)."""

    cells = octave_partition(-1, 400, 2, False)

    def __init__(self, ar: Arithmetic, n: Reals) -> None:
        super().__init__(ar, n)
        self._rules: dict[Any, tuple[Reals, Reals, Reals]] = {}

    @staticmethod
    def evaluate_float64(shapes: Floats, u: Floats) -> tuple[Floats, Floats]:
        n, inverse = np.unique(shapes[:, 0], return_inverse=True)
        weights, sech2, tanh2 = (part[:, inverse] for part in _make_euler_rule(FLOAT64, n))
        value = np.log((weights / np.sqrt(sech2 + tanh2 * np.exp(-u))).sum(axis=0))
        return value, np.full(len(u), 8 * FLOAT64.eps)

    def evaluate_mpmath(self, context: Any, u: Any, *shape: Any) -> tuple[Any, Any, Any]:
        if shape not in self._rules:
            self._rules[shape] = _make_euler_rule(self.ar, self.ar.array(shape))
        weights, sech2, tanh2 = (part[:, 0] for part in self._rules[shape])
        varying = tanh2 * context.exp(-u)
        radicand = sech2 + varying
        terms, fraction = weights / self.ar.sqrt(radicand), varying / radicand
        total, weighted = context.fsum(terms), terms * fraction
        slope = context.fsum(weighted) / total / 2
        second_moment = context.fdot(weighted, fraction) / total
        return context.ln(total), slope, second_moment * 0.75 - slope * (1 + slope)
