"""A computed value compared with a stated one, and the convergence of a sequence to a limit."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

Relation = Literal["=", "<=", ">=", "<", ">"]
Outcome = Literal["passed", "failed", "inconclusive"]
_SYMBOLS = {"=": "=", "<=": "≤", ">=": "≥", "<": "<", ">": ">"}

# Errors level off if the last step's exponent is below this fraction of the previous one.
_LEVELLING_RATIO = 0.6


@dataclass(frozen=True)
class Check:
    """Whether `value relation target` holds, within a tolerance.

    In an `if` or an `assert`, a check is true only if it passed. To know that a statement is
    contradicted, test `failed`, since a check that is not true may be inconclusive.

    Parameters
    ----------
    what : str
        The name of the value.
    value : float
        The value. A NaN here, in `standard_error` or in `convergence` is inconclusive.
    relation : {"=", "<=", ">=", "<", ">"}
        The required relation of the value to the target.
    target : float
        What the statement says.
    tolerance : float
        The absolute error allowed.
    standard_error, seed : optional
        Those of a simulated value.
    convergence : Convergence, optional
        The limit that the value describes.
    doubt : str
        Why the value cannot decide the statement. If given, the check is inconclusive.

    Examples
    --------
    >>> pf.checks.Check("the half width", 1.95996, "=", 1.96, tolerance=1e-4)
    passed: the half width is 1.95996; required = 1.96 within 0.0001
    """

    what: str
    value: float
    relation: Relation
    target: float
    tolerance: float = 0.0
    _: KW_ONLY
    standard_error: float | None = None
    seed: int | None = None
    convergence: Convergence | None = None
    doubt: str = ""

    def __post_init__(self) -> None:
        for field in ("value", "target", "tolerance"):
            object.__setattr__(self, field, float(getattr(self, field)))
        if self.relation not in _SYMBOLS:
            raise ValueError(
                f"relation must be one of {', '.join(_SYMBOLS)}, got {self.relation!r}"
            )
        if not 0 <= self.tolerance < math.inf:
            raise ValueError(f"tolerance must be finite and at least 0, got {self.tolerance}")
        if math.isnan(self.target):
            raise ValueError(f"target must be a number, got nan for {self.what!r}")

    @property
    def has_nan(self) -> bool:
        """Whether the value, its standard error or an error of its `convergence` is NaN."""
        errors = () if self.convergence is None else self.convergence.errors
        return bool(np.isnan([self.value, self.standard_error or 0.0, *errors]).any())

    @property
    def outcome(self) -> Outcome:
        """`"passed"`, `"failed"`, or `"inconclusive"` if the value cannot decide."""
        if self.doubt or self.has_nan:
            return "inconclusive"
        excess = 0.0 if self.value == self.target else self.value - self.target  # inf equals inf
        holds = {
            "=": abs(excess) <= self.tolerance,
            "<=": excess <= self.tolerance,
            ">=": -excess <= self.tolerance,
            "<": excess < self.tolerance,
            ">": -excess < self.tolerance,
        }[self.relation]
        return "passed" if holds else "failed"

    @property
    def passed(self) -> bool:
        """Whether the value supports the statement."""
        return self.outcome == "passed"

    @property
    def failed(self) -> bool:
        """Whether the value contradicts the statement."""
        return self.outcome == "failed"

    @property
    def inconclusive(self) -> bool:
        """Whether the value cannot decide the statement."""
        return self.outcome == "inconclusive"

    @property
    def found(self) -> str:
        """The value in words, with its standard error and seed."""
        extras = [] if self.standard_error is None else [f"s.e. {self.standard_error:.2g}"]
        extras += [] if self.seed is None else [f"seed {self.seed}"]
        digits = 2 if self.target == 0 and abs(self.value) < 1e-6 else 6
        return f"{self.value:.{digits}g}" + (f" ({', '.join(extras)})" if extras else "")

    @property
    def required(self) -> str:
        """The target and tolerance in words."""
        margin = f" within {self.tolerance:.2g}" if self.tolerance else ""
        return f"{_SYMBOLS[self.relation]} {self.target:.6g}{margin}"

    def _downgrade_pass(self, reason: str) -> Self:
        """Make a passed check inconclusive, unless `reason` is empty."""
        return replace(self, doubt=reason) if self.passed else self

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        why = f"; but {self.doubt}" if self.doubt else ""
        return f"{self.outcome}: {self.what} is {self.found}; required {self.required}{why}"


class Convergence:
    """How fast a quantity approaches a supposed limit.

    Parameters
    ----------
    what : str
        The name of the errors.
    sizes : array_like
        At least three, increasing.
    errors : array_like
        The quantity minus its supposed limit, at each size.
    size_name : str
        The name of the sizes.
    seed : int, optional
        That of any simulation behind the errors.
    asymptote : float
        What the errors really tend to, if that is known and is not 0. The ledger draws it as a
        line. No check uses it.

    Attributes
    ----------
    errors, signed : ndarray
        The errors without and with their signs.
    rate, rate_error : float
        The power b in abs(error) ≈ a·size^b, and its standard error, from least squares on
        the logarithms over the later half of the sizes (at least three), since a rate is a
        statement about large ones. The rate is −inf if the last error is exactly 0, and NaN if
        another fitted error is 0 or any is not finite.
    fitted_sizes, fitted_errors : ndarray
        The fitted line.

    Examples
    --------
    >>> sizes = np.array([10, 100, 1000, 10_000])
    >>> pf.checks.Convergence("error", sizes, 1 / sizes).check_rate("<=", -0.3).outcome
    'passed'
    >>> pf.checks.Convergence("error", sizes, 0.001 + 1 / sizes).check_rate("<=", -0.3).outcome
    'inconclusive'
    """

    def __init__(
        self,
        what: str,
        sizes: ArrayLike,
        errors: ArrayLike,
        size_name: str = "n",
        *,
        seed: int | None = None,
        asymptote: float = 0.0,
    ) -> None:
        self.what, self.size_name, self.seed = what, size_name, seed
        self.asymptote = float(asymptote)
        if not math.isfinite(self.asymptote):
            raise ValueError(f"asymptote must be finite, got {asymptote}")
        self.sizes = np.array(np.ma.array(sizes, dtype=float).filled(np.nan), dtype=float)
        self.signed = np.array(np.ma.array(errors, dtype=float).filled(np.nan), dtype=float)
        self.errors = np.abs(self.signed)
        if self.sizes.ndim != 1 or len(self.sizes) < 3:
            raise ValueError(f"sizes must be a list of at least 3 numbers, got {self.sizes}")
        if not (np.isfinite(self.sizes).all() and (np.diff(self.sizes, prepend=0) > 0).all()):
            raise ValueError(f"sizes must be positive, finite and increasing, got {self.sizes}")
        if self.errors.shape != self.sizes.shape:
            raise ValueError(
                f"errors must have one entry for each of the {len(self.sizes)} sizes, "
                f"got shape {self.errors.shape}"
            )
        later = slice(min(len(self.sizes) // 2, len(self.sizes) - 3), None)
        self.fitted_sizes, tail = self.sizes[later], self.errors[later]
        # The exponents up to the penultimate size, and over the last step.
        self.rate = self.rate_error = self._rate_before = self._last_rate = math.nan
        self.fitted_errors = np.full(len(tail), math.nan)
        if not np.isfinite(self.errors).all():
            return
        if tail[-1] == 0:
            self.rate = -math.inf
        elif tail.all():
            x, y = np.log(self.fitted_sizes), np.log(tail)
            line, covariance = np.polyfit(x, y, 1, cov=True)
            self.rate, self.rate_error = float(line[0]), math.sqrt(covariance[0, 0])
            self.fitted_errors = np.exp(np.polyval(line, x))
            self._rate_before = (y[-2] - y[0]) / (x[-2] - x[0])
            self._last_rate = (y[-1] - y[-2]) / (x[-1] - x[-2])

    def check_rate(self, relation: Relation, rate: float, tolerance: float = 0.0) -> Check:
        """Compare the fitted rate with a stated one.

        Parameters
        ----------
        relation : {"=", "<=", ">=", "<", ">"}
            `"<="` asks for that speed or better.
        rate : float
            The stated power of the size.
        tolerance : float
            The absolute error allowed.

        Returns
        -------
        Check
            It is inconclusive if it asks for a fall, and the errors level off at the last size.
            A simulation's last step is too noisy, so this is not tested for one.
        """
        what = f"fitted power of {self.size_name} in {self.what}"
        check = Check(what, self.rate, relation, rate, tolerance, seed=self.seed, convergence=self)
        if self.seed is not None:
            return replace(check, standard_error=self.rate_error)
        requires_decay = rate + tolerance < 0 and relation in ("=", "<=", "<")
        return check._downgrade_pass(self._levelling_note if requires_decay else "")

    def check_last(self, tolerance: float) -> Check:
        """Check that the error at the largest size is within the tolerance.

        Parameters
        ----------
        tolerance : float
            The largest error allowed.

        Returns
        -------
        Check
            It concerns that size only, not the limit.
        """
        what = f"{self.what} at {self.size_name} = {self.sizes[-1]:,.10g}"
        return Check(what, self.errors[-1], "=", 0, tolerance, seed=self.seed, convergence=self)

    def check_vanishes(self, tolerance: float) -> list[Check]:
        """Check that the errors decay like size^−0.1 or faster, and end within the tolerance.

        Parameters
        ----------
        tolerance : float
            The largest error allowed at the last size.

        Returns
        -------
        list of Check
            The rate, and the last error. They fail only if the errors have stopped falling.
            Errors that fall slowly, fall but are still large, or begin to level off are
            inconclusive.
        """
        rate = self.check_rate("<=", -0.1)._downgrade_pass(self._levelling_note)
        checks = [rate, self.check_last(tolerance)]
        if not (self.rate < -0.01 and self._last_rate < -0.01):
            return checks
        reason = "it is still falling, so larger sizes must decide"
        return [replace(check, doubt=reason) if check.failed else check for check in checks]

    @property
    def _levelling_note(self) -> str:
        if not self._last_rate > min(_LEVELLING_RATIO * self._rate_before, 0):
            return ""
        return (
            f"it levels off, from a power of {self._rate_before:.2f} to {self._last_rate:.2f} at "
            "the last step, so larger sizes must decide"
        )

    def __repr__(self) -> str:
        return (
            f"{self.what} goes like {self.size_name}^{self.rate:.2f}, from {self.errors[0]:.3g} at "
            f"{self.sizes[0]:,.10g} to {self.errors[-1]:.3g} at {self.sizes[-1]:,.10g}"
        )
