"""Power models, and solvers for the sample size and the minimum detectable effect.

Power is the probability that the confidence interval lies above `threshold`, given `n` rows and a true
improvement of `effect`.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy import special

from mlcompare.arrays import Array
from mlcompare.records import define_record
from mlcompare.stats.binomial import compute_binomial_cdf, compute_critical_count
from mlcompare.stats.t_tests import compute_critical_t
from mlcompare.stats.wilcoxon import MAX_EXACT_RANKS, ExactNullDistribution

MAX_SAMPLE_SIZE = 10**10
DEFAULT_POWER = 0.8
_MAX_ENUMERATED_DISCORDANT = 1000  # above this expected count, the normal approximation is as accurate
_MAX_INTEGRATED_RANKS = 25
_STEP_COUNTS = (250, 500)


class PowerModel(Protocol):
    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float: ...


@define_record
class MeanPowerModel:
    """A t test whose standard error is `sd * sqrt(1 / min(n, max_effective_size) + variance_floor)`."""

    sd: float
    variance_floor: float = 0.0  # the test/train size ratio of folds, which repetitions do not reduce
    max_effective_size: float = math.inf

    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        if n < 2:
            return 0.0
        standard_error = self.sd * math.sqrt(1 / min(n, self.max_effective_size) + self.variance_floor)
        return _compute_t_power((effect - threshold) / standard_error, n - 1, alpha)


@define_record
class ProjectedPowerModel:
    """A t test whose design gives the standard error and the degrees of freedom at each size."""

    project_error: Callable[[int], tuple[float, float]]

    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        standard_error, df = self.project_error(n) if n > 1 else (math.inf, 1)
        return _compute_t_power((effect - threshold) / max(standard_error, 1e-300), df, alpha)


@define_record
class RankPowerModel:
    """The Wilcoxon signed-rank test on normal differences.

    For small `n` its size is below alpha, so scaling the t test by the efficiency 3/pi overestimates power.
    """

    sd: float

    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        if (critical_sum := _compute_critical_rank_sum(n, alpha)) < 0:
            return 0.0
        shift = min(max((effect - threshold) / self.sd, -7.0), 7.0)
        if n > _MAX_INTEGRATED_RANKS:
            return _approximate_rank_sum_cdf(n, shift, critical_sum)
        # Richardson extrapolation: the integration error is quadratic in the step size.
        coarse, fine = (_integrate_rank_sum_cdf(n, shift, critical_sum, steps) for steps in _STEP_COUNTS)
        return min(max((4 * fine - coarse) / 3, 0.0), 1.0)


@define_record
class McNemarPowerModel:
    """McNemar's exact test with its melded interval."""

    disagreement: float  # the proportion of samples on which exactly one model is correct

    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        effect = min(max(effect, -1.0), 1.0)
        discordance = min(max(self.disagreement, abs(effect), 1e-12), 1.0)
        mean, sd = n * discordance, math.sqrt(n * discordance * (1 - discordance))
        loss_probability = (1 - effect / discordance) / 2
        if mean > _MAX_ENUMERATED_DISCORDANT:
            distance = _approximate_lower_limit(mean, mean * loss_probability, n, alpha) - threshold
            return float(special.ndtr(distance / math.sqrt(max(discordance - effect**2, 1e-12) / n)))
        counts = np.arange(max(int(mean - 5 * sd) - 2, 0), min(int(mean + 5 * sd) + 4, n) + 1.0)
        pmf = np.diff(compute_binomial_cdf(np.append(counts[0] - 1, counts), n, discordance))
        max_losses = _find_max_losses(counts, n, alpha, threshold)
        return float(pmf @ compute_binomial_cdf(max_losses, counts, loss_probability))


@define_record
class EquivalencePowerModel:
    """Two one-sided tests (TOST): the interval lies above `threshold` and below `-threshold`.

    An interval that crosses both bounds is subtracted twice, so a low power is underestimated.
    """

    one_sided_model: PowerModel

    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        powers = (self.one_sided_model.compute_power(n, sign * effect, alpha, threshold) for sign in (1, -1))
        return max(sum(powers) - 1, 0.0)


def compute_min_sign_count(alpha: float) -> int:
    """Return the minimum number of pairs for which a sign or signed-rank test can give p < `alpha`."""
    return math.floor(math.log2(2 / alpha)) + 1


def solve_sample_size(
    model: PowerModel,
    effect: float,
    alpha: float,
    threshold: float = 0.0,
    power: float = DEFAULT_POWER,
    *,
    min_size: int = 2,
    precision: float = 0.0,
) -> int | None:
    """Return the minimum `n` that attains `power`, to the relative `precision`, or None if there is none."""
    if effect <= threshold or not model.compute_power(MAX_SAMPLE_SIZE, effect, alpha, threshold) >= power:
        return None
    low, high = min_size - 1, MAX_SAMPLE_SIZE
    while high - low > max(1, precision * high):
        midpoint = max(math.isqrt(low * high), low + 1)
        is_sufficient = model.compute_power(midpoint, effect, alpha, threshold) >= power
        low, high = (low, midpoint) if is_sufficient else (midpoint, high)
    return high


def solve_detectable_effect(
    model: PowerModel, n: int, alpha: float, threshold: float, power: float, max_effect: float
) -> float | None:
    """Return the minimum effect that attains `power` with `n` rows, or None if `max_effect` does not."""
    if max_effect <= threshold or model.compute_power(n, max_effect, alpha, threshold) < power:
        return None
    low, high = (max_effect - threshold) * 1e-15, max_effect - threshold
    while high > low * (1 + 1e-7):
        midpoint = math.sqrt(low * high)
        is_sufficient = model.compute_power(n, threshold + midpoint, alpha, threshold) >= power
        low, high = (low, midpoint) if is_sufficient else (midpoint, high)
    return threshold + high


def _compute_t_power(noncentrality: float, df: float, alpha: float) -> float:
    critical_t = compute_critical_t(alpha, df)
    beta = float(special.nctdtr(df, noncentrality, critical_t)) if df < 9_999 else math.nan
    # nctdtr returns NaN in the extreme tails, where the normal approximation is adequate.
    return 1 - beta if math.isfinite(beta) else float(special.ndtr(noncentrality - critical_t))


def _find_max_losses(discordant: Array, n: int, alpha: float, threshold: float) -> Array:
    """Per `discordant` count, return the maximum losses with a lower limit above `threshold`, or -1."""
    if not threshold:
        return compute_critical_count(discordant, alpha / 2)
    low, high = np.full(len(discordant), -1.0), discordant + 1
    while (is_active := high - low > 1).any():
        midpoint = np.maximum((low + high) // 2, 0)
        is_above = _approximate_lower_limit(discordant, midpoint, n, alpha) > threshold
        low = np.where(is_active & is_above, midpoint, low)
        high = np.where(is_active & ~is_above, midpoint, high)
    return low


def _approximate_lower_limit(discordant: Array | float, losses: Array | float, n: int, alpha: float) -> Array:
    """Approximate the melded limit from three moments, because a power evaluation needs thousands of them.

    A negative limit is a quantile of p - q under Dirichlet(wins, losses + 1, ties). A positive limit is
    nearly so, with one discordant sample fewer. The quantile uses the Wilson-Hilferty approximation.
    """
    mean, discordance = (discordant - 2 * losses - 1) / (n + 1), (discordant + 1) / (n + 1)
    variance = np.maximum(discordance - mean**2, 1e-12) / (n + 2)
    third_moment = 2 * mean * (1 - 3 * discordance + 2 * mean**2) / ((n + 2.0) * (n + 3.0))
    skew_term = np.clip(third_moment / variance**1.5, -2, 2) / 6
    z = -compute_critical_t(alpha, math.inf) - skew_term
    limit = mean + np.sqrt(variance) * (z + skew_term * z**2 + skew_term**2 * z**3 / 3)
    return np.asarray(np.where(limit > 0, limit * discordant / (discordant + 1), limit))


@lru_cache(maxsize=1024)
def _compute_critical_rank_sum(n: int, alpha: float) -> int:
    """Return the largest significant rank sum of the negative differences."""
    if n <= MAX_EXACT_RANKS:
        return ExactNullDistribution(np.arange(1.0, n + 1), np.ones(n)).compute_critical_value(alpha / 2)
    sd = math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    return math.floor(n * (n + 1) / 4 + sd * float(special.ndtri(alpha / 2)))


def _integrate_rank_sum_cdf(n: int, shift: float, rank_sum: int, step_count: int) -> float:
    """Integrate over N(`shift`, 1) differences by ascending magnitude. Each negative one adds its rank."""
    magnitudes = np.linspace(max(abs(shift) - 5, 0), abs(shift) + 5, step_count + 1)
    positive_pdf, negative_pdf = (np.exp(-((sign * magnitudes - shift) ** 2) / 2) for sign in (1, -1))
    # Indexed by rank sum and by the upper bound on the magnitudes so far. The last row is the marginal.
    cumulative = np.zeros((rank_sum + 2, step_count + 1))
    cumulative[[0, -1]] = 1
    for rank in range(1, n + 1):
        density = cumulative * positive_pdf
        density[-1] += cumulative[-1] * negative_pdf
        density[rank:-1] += cumulative[: max(rank_sum + 1 - rank, 0)] * negative_pdf
        cumulative = np.cumsum(density, axis=1) - (density + density[:, :1]) / 2
    return float(cumulative[:-1, -1].sum() / cumulative[-1, -1])


def _approximate_rank_sum_cdf(n: int, shift: float, rank_sum: int) -> float:
    """Use the beta distribution with the exact mean and variance of the negative rank sum."""
    # P(X < 0), P(X + Y < 0) and P(X + Y < 0, X + Z < 0) for independent differences X, Y and Z.
    p_single, p_pair = (float(special.ndtr(-shift * factor)) for factor in (1, math.sqrt(2)))
    p_joint = p_pair - 2 * float(special.owens_t(shift * math.sqrt(2), 1 / math.sqrt(3)))
    pair_count, support_size = n * (n - 1) / 2, n * (n + 1) / 2 + 1
    mean = (pair_count * p_pair + n * p_single + 0.5) / support_size
    variance = (
        2 * pair_count * (n - 2) * max(p_joint - p_pair**2, 0)
        + pair_count * (2 * (p_single - p_pair) ** 2 + 3 * p_pair * (1 - p_pair))
        + n * p_single * (1 - p_single)
    ) / support_size**2
    limit = (rank_sum + 1) / support_size
    if n > 10**6 or not 0 < mean < 1:
        return float(special.ndtr((limit - mean) / math.sqrt(max(variance, 1e-300))))
    concentration = min(mean * (1 - mean) / variance - 1, 1e9)
    return float(special.betainc(mean * concentration, (1 - mean) * concentration, limit))
