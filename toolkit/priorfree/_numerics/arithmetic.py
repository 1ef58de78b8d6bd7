"""float64 and mpmath arithmetic behind one interface, and the array helpers that both use."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

# Numbers of the arithmetic in use: a float64 array, or an object array of mpmath numbers.
Reals: TypeAlias = NDArray[Any]
# Always float64, as error estimates and search grids are.
Floats: TypeAlias = NDArray[np.float64]
# One number of the arithmetic in use. mpmath has no static types.
Real: TypeAlias = Any
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
# A named tuple of arrays that have the same number of rows.
Record = TypeVar("Record", bound=tuple[Any, ...])

MAX_DPS = 250
# Arrays of this many elements fit in the CPU cache.
BLOCK_SIZE = 16_000
_GUARD_DIGITS = 15
_SMALL_STIRLING = np.array([math.lgamma(k + 1) + k - k * math.log(k or 1) for k in range(15)])
_STIRLING_SERIES = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


def to_floats(values: object) -> Floats:
    return np.asarray(values, dtype=np.float64)


def take_broadcast(values: Reals, index: Index | slice) -> Reals:
    """Return `values[index]`, or `values` itself if it has one row and so broadcasts."""
    return values if len(values) == 1 else values[index]


def take_rows(record: Record, index: Index | Mask | slice) -> Record:
    """Index every field of a named tuple."""
    return type(record)(*[field[index] for field in record])


def set_rows(record: Record, index: Index, source: Record) -> None:
    """Assign each field of `source` to the rows `index` of the same field of `record`."""
    for field, values in zip(record, source, strict=True):
        field[index] = values


def clip(values: Reals, low: Reals | float, high: Reals | float) -> Reals:
    """Clip as `np.clip` does, without its overhead on short arrays."""
    return np.minimum(np.maximum(values, low), high)


def split_blocks(count: int, size: int = BLOCK_SIZE) -> list[slice]:
    """Split `range(count)` into consecutive slices of at most `size` elements."""
    return [slice(start, start + size) for start in range(0, count, size)]


class Arithmetic:
    """float64 arithmetic. `tolerance` is the target error of searches and quadratures."""

    is_mpmath = False
    eps = float(np.finfo(np.float64).eps)
    tolerance = 4e-12
    pi: Real = np.pi
    exp: Callable[..., Reals] = np.exp
    expm1: Callable[..., Reals] = np.expm1
    log: Callable[..., Reals] = np.log
    log1p: Callable[..., Reals] = np.log1p
    sqrt: Callable[..., Reals] = np.sqrt
    sinh: Callable[..., Reals] = np.sinh
    asinh: Callable[..., Reals] = np.arcsinh
    cos: Callable[..., Reals] = np.cos
    floor: Callable[..., Reals] = np.floor
    divide: Callable[..., Reals] = np.divide
    logaddexp: Callable[..., Reals] = np.logaddexp

    def array(self, values: object) -> Reals:
        return to_floats(values)

    def export(self, values: Reals) -> Reals:
        """Convert values to the type that public results hold."""
        return values

    def full(self, shape: int | tuple[int, ...], value: object) -> Reals:
        return np.full(shape, self.array(value))

    def erfc(self, x: Reals) -> Reals:
        from scipy.special import erfc

        return erfc(x)

    def digamma(self, x: Reals) -> Reals:
        from scipy.special import digamma

        return digamma(x)

    def stirling(self, x: Reals | float) -> Reals:
        """Compute log x! − x log x + x without cancellation.

        For x ≥ 15 this is Stirling's series (DLMF 5.11.1). Smaller integers are tabulated, and
        other values are shifted by x! = (x + 15)! / ((x + 1) ⋯ (x + 15)).
        """
        x = to_floats(x)
        large = np.maximum(x, 15.0)
        series, inverse_square = np.zeros_like(large), 1 / (large * large)
        for coefficient in _STIRLING_SERIES:
            series *= inverse_square
            series += coefficient
        result = np.array(np.log(2 * np.pi * large) / 2 + series / large)
        if (small := x < 15.0).any():
            x = x[small]
            values, shift = _SMALL_STIRLING.take(x.astype(np.intp), mode="clip"), x % 1 > 0
            if shift.any():
                x = x[shift]
                y = x + 15
                factors = ((x + np.arange(1.0, 16)[:, None]) / y).prod(axis=0)
                values[shift] = self.stirling(y) + x * np.log(y / x) - 15 - np.log(factors)
            result[small] = values
        return result

    def log_gamma(self, x: Reals) -> Reals:
        return self.stirling(x) + (x - 1) * self.log(x) - x

    def convolve(self, first: Reals, second: Reals) -> tuple[Reals, Floats]:
        """Multiply rows of power series by FFT. Return as many terms, and each row's error."""
        length = first.shape[1]
        size = 1 << (2 * length).bit_length()
        product = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size), size)
        error = 8 * self.eps * np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
        return product[:, :length], error


class MultiprecisionArithmetic(Arithmetic):
    """mpmath in a private context. It returns NaN or ±inf where IEEE 754 arithmetic would."""

    is_mpmath = True

    def __init__(self, digits: int) -> None:
        import mpmath

        self.digits = digits
        self.context = context = mpmath.MPContext()
        context.dps = digits + _GUARD_DIGITS
        self.eps = float(context.eps)
        self.tolerance = 10.0**-digits
        self.pi = +context.pi
        # Each context has its own class of numbers, which pickle cannot find by name.
        context.mpf.__reduce__ = lambda x: (_unpickle_number, (self, x._mpf_))

        def restrict(function: Callable[[Any], Any], low: int) -> Callable[..., Reals]:
            return make_elementwise(lambda x: function(x) if x >= low else context.nan)

        self.exp, self.expm1 = make_elementwise(context.exp), make_elementwise(self._expm1)
        self.log, self.log1p = restrict(context.ln, 0), restrict(self._log1p, -1)
        self.sqrt = restrict(context.sqrt, 0)
        self.sinh, self.asinh = make_elementwise(context.sinh), make_elementwise(context.asinh)
        self.cos, self.floor = make_elementwise(context.cos), make_elementwise(context.floor)
        self.divide = make_elementwise(lambda a, b: context.mpf(a) / b if b else a * context.inf, 2)
        self.logaddexp = make_elementwise(self._logaddexp, 2)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self.digits,)

    def _get_exact_precision(self, x: Any) -> int | None:
        """Return the bits needed to hold 1 + x exactly, or None if x² is negligible beside x."""
        extra = max(0, -self.context.mag(x)) if x == x else 0
        return None if extra > self.context.prec else self.context.prec + int(extra) + 4

    # mpmath's own expm1 and log1p are several times slower.
    def _expm1(self, x: Any) -> Any:
        bits = self._get_exact_precision(x)
        return x if bits is None else self.context.exp(x, prec=bits) - 1

    def _log1p(self, x: Any) -> Any:
        bits = self._get_exact_precision(x)
        return x if bits is None else self.context.ln(self.context.fadd(1, x, prec=bits))

    def _logaddexp(self, a: Any, b: Any) -> Any:
        low, high = (a, b) if a < b else (b, a)
        if low == -math.inf:
            return high
        return high + self._log1p(self.context.exp(low - high))

    def _convert_number(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Fraction):
            return self.context.mpf(value.numerator) / value.denominator
        if hasattr(value, "_to_mpmath"):  # a SymPy number, which must not round to 53 bits
            value = value._to_mpmath(self.context.prec)
        return self.context.mpf(self.context.convert(value))

    def array(self, values: object) -> Reals:
        return make_elementwise(self._convert_number)(np.asarray(values, dtype=object))

    def export(self, values: Reals) -> Reals:
        import mpmath

        # make_mpf does not round, whatever the global precision is.
        return make_elementwise(lambda x: mpmath.mp.make_mpf(self.context.mpf(x)._mpf_))(values)

    def erfc(self, x: Reals) -> Reals:
        return make_elementwise(self.context.erfc)(x)

    def digamma(self, x: Reals) -> Reals:
        return make_elementwise(self.context.digamma)(x)

    def stirling(self, x: Reals | float) -> Reals:
        context = self.context

        def remainder(v: Any) -> Any:
            if v <= 0:
                return context.zero
            with context.extraprec(10 + max(0, context.mag(v))):
                return context.loggamma(v + 1) + v - v * context.ln(v)

        return make_elementwise(remainder)(x)

    def convolve(self, first: Reals, second: Reals) -> tuple[Reals, Floats]:
        terms = [
            [self.context.fdot(a[: k + 1], b[k::-1]) for k in range(len(a))]
            for a, b in zip(first, second, strict=True)
        ]
        return np.array(terms, dtype=object), np.zeros(len(first))


class RoundedMultiprecisionArithmetic(MultiprecisionArithmetic):
    """mpmath arithmetic whose public results are rounded to float64."""

    def export(self, values: Reals) -> Reals:
        return to_floats(values)


def _unpickle_number(ar: MultiprecisionArithmetic, state: tuple[int, ...]) -> Real:
    return ar.context.make_mpf(state)


def make_elementwise(function: Callable[..., Any], arguments: int = 1) -> Callable[..., Reals]:
    """Vectorise a scalar function over object arrays."""
    ufunc = np.frompyfunc(function, arguments, 1)

    # mpmath's comparisons with NaN set the flags that NumPy would report.
    @np.errstate(all="ignore")
    def apply(*values: Reals) -> Reals:
        return np.asarray(ufunc(*values), dtype=object)

    return apply


FLOAT64 = Arithmetic()


def make_arithmetic(dps: int | None, extra_digits: int = 3) -> Arithmetic:
    """Return float64 if `dps` is None, or else mpmath with a tolerance `extra_digits` finer."""
    if dps is None:
        return FLOAT64
    if isinstance(dps, bool) or not isinstance(dps, int | np.integer) or not 1 <= dps <= MAX_DPS:
        raise ValueError(f"dps must be a whole number from 1 to {MAX_DPS}, got {dps!r}")
    return MultiprecisionArithmetic(max(int(dps), 12) + extra_digits)


def log_sum_by_group(ar: Arithmetic, logs: Reals, group: Index, count: int) -> Reals:
    """Compute log Σ exp(logs) within each of `count` groups, shifted by the group's maximum."""
    shift = ar.full(count, -np.inf)
    np.maximum.at(shift, group, logs)
    shift = np.where(np.isfinite(to_floats(shift)), shift, ar.array(0))
    total = ar.full(count, 0)
    np.add.at(total, group, ar.exp(logs - shift[group]))
    return ar.log(total) + shift
