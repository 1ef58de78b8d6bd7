"""The normaliser of a `MultinomialModel` by importance sampling: E_q[max_θ L(θ; t) / q(t)].

q is a mixture of two distributions of the counts.

- A Dirichlet(½)-multinomial for each multinomial. It is close to the saturated model's NML
  distribution, so it bounds the weights, but few of its draws fit a restricted model.
- The model's own Bayes mixture ∫ g(t; θ) π(θ) dθ, which is close to the model's NML distribution if
  π is close to Jeffreys's prior.

The second has no closed form, so the average of g π / r over auxiliary values of θ drawn from
r(θ | t) replaces it. If t came from that mixture, the θ that generated it is one of those values.
The result is the exact importance weight on the space of t and the auxiliary values, so the
estimate of the normaliser is unbiased whatever r is (Andrieu and Roberts, Annals of Statistics 37,
2009, section 1).
"""

import math

import numpy as np
from scipy import special

from .._errors import AccuracyError
from .._families.custom.multinomial_model import MultinomialModelDensities
from .._numerics.arithmetic import Floats, Mask, split_blocks
from .._numerics.integrate.cubature import MIN_DISTANCE
from .._numerics.integrate.quadrature import Integral
from .._numerics.optimise.chart import Chart
from .._numerics.optimise.maxima import Maxima
from .._progress import track_progress
from .joint_likelihood import JointLikelihood

_DIRICHLET_FRACTION = 0.1
_BLOCK_SIZE, _AUXILIARY_COUNT = 1000, 64
# The tolerance of each maximum in nats, far below any attainable standard error.
_SEARCH_TOLERANCE = 1e-5
# With fewer effective draws, the standard error is itself unreliable.
_MIN_EFFECTIVE_DRAWS = 50
_BIN_COUNT, _PILOT_COUNT = 16, 4096
# The precision of a uniform coordinate. Added to the Fisher information, it makes that invertible.
_UNIFORM_PRECISION = 12


class _BayesMixture:
    """The Bayes mixture over one box, in the coordinates u of its `UnitCube`.

    π is a product of histograms, fitted to the marginals of Jeffreys's prior. r is the normal
    approximation to the posterior, with each coordinate in turn truncated to the cube (Geweke,
    Hajivassiliou and Keane's simulator), mixed with π.
    """

    _PRIOR_FRACTION = 0.1

    def __init__(self, likelihood: JointLikelihood, chart: Chart, rng: np.random.Generator) -> None:
        assert isinstance(likelihood.densities, MultinomialModelDensities)
        self._likelihood, self._densities, self._rng = likelihood, likelihood.densities, rng
        self._cube, self._size = likelihood.make_cube(chart), len(chart.free)
        self._masses = np.full((self._size, _BIN_COUNT), 1 / _BIN_COUNT)
        for _ in range(2):
            u = self._draw_prior((_PILOT_COUNT,))
            logs = np.linalg.slogdet(self._compute_precision(u))[1] / 2 - self._log_prior(u)
            theta = self._cube.to_points(u)[0]
            weights = special.softmax(logs + likelihood.side_term(theta, theta))
            for k, bins in enumerate((u.T * _BIN_COUNT).astype(np.intp)):
                self._masses[k] = 0.85 * np.bincount(bins, weights, _BIN_COUNT) + 0.15 / _BIN_COUNT

    def _draw_prior(self, shape: tuple[int, ...]) -> Floats:
        u = self._rng.random((*shape, self._size))
        for k, masses in enumerate(self._masses):
            edges = np.append(0, masses.cumsum())
            u[..., k] = np.interp(u[..., k], edges, np.linspace(0, 1, len(edges)))
        return u.clip(1e-12, 1 - 1e-12)

    def _log_prior(self, u: Floats) -> Floats:
        bins = (u * _BIN_COUNT).astype(np.intp)
        return np.asarray(np.log(self._masses * _BIN_COUNT)[np.arange(self._size), bins].sum(-1))

    def _compute_precision(self, u: Floats) -> Floats:
        """Return the regularised Fisher information, about a standard error inside the cube."""
        margin = max(MIN_DISTANCE, 0.3 * self._densities.trials.mean() ** -0.25)
        information = self._likelihood.compute_unit_information(
            self._cube, u.clip(margin, 1 - margin)
        )
        is_finite = np.isfinite(information).all(axis=(1, 2), keepdims=True)
        return np.asarray(
            np.where(is_finite, information, 0) + _UNIFORM_PRECISION * np.eye(self._size)
        )

    def draw(self, count: int) -> tuple[Floats, Floats]:
        """Draw u from π, and return it with its cell probabilities."""
        u = self._draw_prior((count,))
        return u, self._densities.compute_probabilities(self._cube.to_points(u)[0])

    def estimate_log_probability(
        self, t: Floats, theta_hat: Floats, source: Floats, is_generated: Mask
    ) -> Floats:
        """Average g π / r. Where `is_generated`, t was drawn from the u in `source`."""
        centre, shape = self._cube.to_unit(theta_hat), (len(t), _AUXILIARY_COUNT)
        root = 1.1 * np.linalg.cholesky(np.linalg.inv(self._compute_precision(centre)))
        u, is_fixed = self._draw_prior(shape), self._rng.random(shape) < self._PRIOR_FRACTION
        u[is_generated, 0], is_fixed[is_generated, 0] = source[is_generated], True
        z, log_normal = np.zeros_like(u), np.zeros(shape)
        for k in range(self._size):
            mean, sd = centre[:, k, None] + (z @ root[:, k, :, None])[..., 0], root[:, k, k, None]
            # Keeping the mean inside the cube keeps the truncated mass from underflowing.
            inside = mean.clip(0, 1)
            low, high = special.ndtr(-inside / sd), special.ndtr((1 - inside) / sd)
            drawn = inside + sd * special.ndtri(low + (high - low) * self._rng.random(shape))
            u[..., k] = np.where(is_fixed, u[..., k], drawn.clip(1e-12, 1 - 1e-12))
            z[..., k] = (u[..., k] - mean) / sd
            log_normal -= ((u[..., k] - inside) / sd) ** 2 / 2
            log_normal -= np.log(sd * (high - low) * math.sqrt(2 * math.pi))
        log_ratio = np.logaddexp(
            math.log(self._PRIOR_FRACTION),
            math.log1p(-self._PRIOR_FRACTION) + log_normal - self._log_prior(u),
        )
        logs = self._likelihood.focus(t[:, None], self._cube.to_points(u)[0]) - log_ratio
        return np.asarray(special.logsumexp(logs, axis=1) - math.log(_AUXILIARY_COUNT))


def _log_dirichlet_multinomial(densities: MultinomialModelDensities, t: Floats) -> Floats:
    halves = densities.categories / 2
    constant = (special.gammaln(halves) - special.gammaln(densities.trials + halves)).sum()
    cells = (special.gammaln(t + 0.5) - special.gammaln(0.5)).sum(axis=1)
    return np.asarray(densities.log_coefficient(t) + constant + cells)


def _draw_log_weights(
    densities: MultinomialModelDensities,
    boxes: list[tuple[Maxima, _BayesMixture]],
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Draw `count` outcomes from q, and return log(max_θ L / q) for each."""
    fractions = [(1 - _DIRICHLET_FRACTION) / len(boxes)] * len(boxes) + [_DIRICHLET_FRACTION]
    component = rng.choice(len(fractions), count, p=fractions)
    sources, probabilities = zip(*(mixture.draw(count) for _, mixture in boxes), strict=True)
    dirichlet = rng.standard_gamma(0.5, probabilities[0].shape)
    cells = np.array([*probabilities, dirichlet])[component, np.arange(count)]
    # Where the model's formula overflows, g is 0 and the draw has no outcome. Its weight is 0.
    is_valid = cells.any(axis=1)
    t, component = densities.draw_counts(rng, cells[is_valid]), component[is_valid]
    log_maximum, logs = np.full(len(t), -np.inf), []
    for index, (maxima, mixture) in enumerate(boxes):
        result, source = maxima.maximise(t), sources[index][is_valid]
        log_maximum, theta_hat = np.maximum(log_maximum, result.value), maxima.to_theta(result.x)
        logs.append(mixture.estimate_log_probability(t, theta_hat, source, component == index))
    logs.append(_log_dirichlet_multinomial(densities, t))
    return np.asarray(log_maximum - special.logsumexp(logs + np.log(fractions)[:, None], axis=0))


def sample_normaliser(
    likelihood: JointLikelihood, charts: list[Chart], draws: int, rng: np.random.Generator
) -> Integral:
    """Return the log of the mean of `draws` weights, and its standard error."""
    densities = likelihood.densities
    assert isinstance(densities, MultinomialModelDensities)
    example = densities.find_valid_statistic(likelihood.design)[None]
    boxes = [
        (likelihood.make_maxima(c, example, _SEARCH_TOLERANCE), _BayesMixture(likelihood, c, rng))
        for c in charts
    ]
    while True:
        # The logs of the sums of the weights and of their squares.
        sums = np.full(2, -np.inf)
        for block in track_progress(split_blocks(draws, _BLOCK_SIZE), "blocks of draws"):
            logs = _draw_log_weights(densities, boxes, len(range(draws)[block]), rng)
            sums = np.logaddexp(sums, special.logsumexp([logs, 2 * logs], axis=1))
            if is_invalid := sum(maxima.invalidate_local_results() for maxima, _ in boxes):
                break
        if not is_invalid:
            break
    effective_draws = math.exp(2 * sums[0] - sums[1])
    if not effective_draws >= _MIN_EFFECTIVE_DRAWS:
        raise AccuracyError(
            f"the {draws:,} draws are equivalent to only {effective_draws:.0f} of equal weight, "
            f"and a standard error needs {_MIN_EFFECTIVE_DRAWS}; increase draws"
        )
    variance = max(draws / effective_draws - 1, 0) / (draws - 1)
    return Integral(sums[:1] - math.log(draws), np.sqrt([variance]))
