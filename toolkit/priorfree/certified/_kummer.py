"""K(z) = log ₁F₁(a; ½; z) for z ≥ 0 and a > ½: its Taylor series, and bounds off the real line."""

from flint import arb, arb_series, ctx

from ._balls import sum_positive_series


def compute_taylor_series(a: arb, z: arb, length: int) -> arb_series:
    """Enclose the first `length` Taylor coefficients of K about z.

    Kummer's equation (DLMF 13.2.1) gives a three-term recurrence for those of ₁F₁. It is run
    backwards from the last two (DLMF 13.3.16), which avoids dividing by z.
    """
    half = arb(0.5)
    y = [
        a.rising(k) / (half.rising(k) * arb.fac_ui(k)) * _enclose_1f1(a + k, half + k, z)
        for k in (length - 1, length - 2)
    ]
    for k in reversed(range(length - 2)):
        y.append((k + 1) * (z * (k + 2) * y[-2] + (k + half - z) * y[-1]) / (a + k))
    return arb_series(y[::-1], prec=length).log()


def _enclose_1f1(a: arb, b: arb, z: arb) -> arb:
    value = z.hypgeom_1f1(a, b)
    return value if value.rel_accuracy_bits() > ctx.prec - 50 else sum_positive_series([a], [b], z)


def bound_slope(slope: arb, z: arb, radius: arb) -> arb | None:
    """Bound |K′| on the disc of this radius about z, where K′(z) = `slope`.

    Return None if K is not known to be analytic on the disc.
    """
    if radius < z:  # Harnack's inequality, since Re K′ > ½ wherever Re z > 0.
        return 0.5 + (slope - 0.5) * (z + radius) / (z - radius)
    # ₁F₁ has positive Taylor coefficients about z, and by concavity grows by at most this factor.
    growth = (slope * radius).exp()
    return slope * growth / (2 - growth) if growth < 2 else None
