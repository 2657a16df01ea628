"""McNemar's tests and Cochran's Q, for paired binary outcomes.

`wins` counts the samples on which only the candidate is correct, and `losses` those on which only the
baseline is correct.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.results.base import Interval
from mlcompare.results.comparison import OmnibusResult
from mlcompare.stats import binomial
from mlcompare.stats.inference_result import InferenceResult, build_chi_square_result, clip_p_value
from mlcompare.stats.root_finding import find_root

_MIN_NORMAL_COUNT = 30  # of each parameter of a beta distribution
_MIN_EXPANSION_COUNT = 25  # times z**2; the error is then 1e-4 standard deviations at 95%
_PRODUCT_TERMS = tuple(
    (k, j, i, math.comb(k, j) * math.comb(j, i))
    for k in (2, 3, 4)
    for j in range(k + 1)
    for i in range(j + 1)
)


def run_exact_test(wins: float, losses: float, n: float) -> InferenceResult:
    """Use the melded interval of Fay and Lumbard (2021), which excludes 0 if and only if p < alpha."""

    def compute_interval(alpha: float) -> Interval:
        low = _compute_melded_lower_limit(wins, losses, n, alpha / 2)
        return low, -_compute_melded_lower_limit(losses, wins, n, alpha / 2)

    estimate, p_value = (wins - losses) / n, binomial.compute_sign_p_value(wins, losses)
    standard_error = math.sqrt(max(wins + losses - (wins - losses) ** 2 / n, 0)) / n
    return InferenceResult(estimate, p_value, compute_interval, standard_error=standard_error)


def run_mid_p_test(wins: float, losses: float, n: float) -> InferenceResult:
    exact, minimum = run_exact_test(wins, losses, n), min(wins, losses)
    tails = (float(binomial.compute_binomial_cdf(count, wins + losses)) for count in (minimum, minimum - 1))
    p_value = clip_p_value(sum(tails))

    def compute_interval(alpha: float) -> Interval | None:
        """Return the exact interval at the level at which the exact test agrees with the mid-p test."""
        return exact.compute_interval(min(alpha * min(exact.p_value / p_value, 2), 0.99))

    return replace(exact, p_value=p_value, compute_interval=compute_interval)


def run_chi_square_test(wins: float, losses: float, n: float) -> InferenceResult:
    """Apply the continuity correction, truncated at zero."""
    exact = run_exact_test(wins, losses, n)
    statistic = max(abs(wins - losses) - 1, 0) ** 2 / max(wins + losses, 1)

    def compute_interval(alpha: float) -> Interval:
        half_width = (1 - float(special.ndtri(alpha / 2)) * math.sqrt(max(wins + losses, 1))) / n
        return max(exact.estimate - half_width, -1), min(exact.estimate + half_width, 1)

    p_value = clip_p_value(special.chdtrc(1, statistic))
    return replace(exact, p_value=p_value, compute_interval=compute_interval, statistic=statistic, df=1)


def run_cochran_q_test(joint_successes: FloatArray) -> OmnibusResult:
    """`joint_successes[i, j]` counts the samples on which both model i and model j are correct."""
    k, successes = len(joint_successes), np.diagonal(joint_successes)
    discordance = float(k * successes.sum() - joint_successes.sum())
    statistic = k**2 * (k - 1) * float(np.var(successes)) / discordance if discordance else 0.0
    return build_chi_square_result(statistic, k - 1)


@lru_cache(maxsize=2**14)  # small slices and tasks have the same few counts
def _compute_melded_lower_limit(wins: float, losses: float, n: float, tail: float) -> float:
    """Return the `tail` quantile of D(2W - 1), where D is P(discordant) and W is P(win | discordant).

    Each factor has the beta distribution of its exact confidence limit, on the side that lowers the product.
    """
    discordant = wins + losses
    is_positive = binomial.compute_binomial_cdf(losses, discordant) < tail
    d_shape = (discordant, n - discordant + 1) if is_positive else (discordant + 1, n - discordant)
    w_shape = (wins, losses + 1)
    if wins == 0:
        return -binomial.compute_beta_quantile(*d_shape, tail, is_upper=True) if discordant < n else -1.0
    if min(*d_shape, *w_shape) >= _MIN_EXPANSION_COUNT * max((z := float(special.ndtri(tail))) ** 2, 4):
        limit = _expand_melded_quantile(d_shape, w_shape, z)
        return max(limit, 1e-300) if is_positive else min(limit, 0)
    is_nearly_normal = min(*d_shape, *w_shape) >= _MIN_NORMAL_COUNT
    if is_nearly_normal:  # then it only selects the integration variable
        net_win_rate = 2 * (wins / (discordant + 1) + z * _compute_beta_sd(*w_shape)) - 1
    else:
        net_win_rate = 2 * binomial.compute_beta_quantile(*w_shape, tail) - 1
    if d_shape[1] == 0:
        return float(net_win_rate)

    # Integrate over the factor that contributes less variance, so that the other's CDF is a smooth integrand.
    d_contribution = _compute_beta_sd(*d_shape) * abs(net_win_rate) * sum(d_shape) / d_shape[0]
    is_over_discordance = d_contribution < 2 * _compute_beta_sd(*w_shape)
    # The trapezoidal rule needs few nodes for a nearly normal density: two per standard deviation.
    node_count = 18 + 4 * math.sqrt(-math.log(tail)) if is_nearly_normal else 60 + 2 * math.log(tail) ** 2
    nodes, weights = _build_beta_quadrature(
        *(d_shape if is_over_discordance else w_shape), tail, int(node_count)
    )
    net_rates = 2 * nodes - 1

    def compute_residual(limit: float) -> float:
        if is_over_discordance:
            cdf = special.betainc(*w_shape, np.maximum(np.minimum(0.5 + limit / 2 / nodes, 1), 0))
        else:
            cdf = special.betainc(*d_shape, (limit / np.where(net_rates == 0, 1e-300, net_rates)).clip(0, 1))
            cdf = np.where(net_rates >= 0, cdf, 1 - cdf)
        return binomial.compute_probit_residual(cdf @ weights, tail)

    estimate, bracket_width = (wins - losses) / n, (12 * math.sqrt(discordant) + 40) / n
    if is_positive:
        return max(find_root(compute_residual, max(estimate - bracket_width, 0), estimate), 1e-300)
    return find_root(compute_residual, max(estimate - bracket_width, -1), min(estimate, 0))


def _expand_melded_quantile(d_shape: Interval, w_shape: Interval, z: float) -> float:
    """Return the Cornish-Fisher quantile of D(2W - 1), from its first four moments."""
    d_mean, d_moments = _compute_beta_moments(*d_shape)
    w_mean, w_moments = _compute_beta_moments(*w_shape)
    # With deviations d and w from the means, half of the product deviates by w(d_mean + d) + offset * d.
    offset, moments = w_mean - 0.5, [0.0] * 5
    for k, j, i, coefficient in _PRODUCT_TERMS:
        moments[k] += (
            coefficient * w_moments[j] * d_mean ** (j - i) * offset ** (k - j) * d_moments[i + k - j]
        )
    sd = math.sqrt(moments[2])
    skewness, kurtosis = moments[3] / sd**3, moments[4] / sd**4 - 3
    z += skewness * (z**2 - 1) / 6 + kurtosis * (z**3 - 3 * z) / 24 - skewness**2 * (2 * z**3 - 5 * z) / 36
    return 2 * (d_mean * offset + sd * z)


def _compute_beta_moments(a: float, b: float) -> tuple[float, list[float]]:
    """Return the mean, and the central moments of orders 0 to 4."""
    mean, moments = a / (a + b), [1.0, 0.0]
    for k in range(1, 4):
        moments.append(k / (a + b + k) * (mean * (1 - mean) * moments[-2] + (1 - 2 * mean) * moments[-1]))
    return mean, moments


def _build_beta_quadrature(a: float, b: float, tail: float, node_count: int) -> tuple[FloatArray, FloatArray]:
    """Return nodes and weights for Beta(a, b) that resolve tail probabilities well below `tail`."""
    logits = np.linspace(*binomial.compute_beta_logit_bounds(a, b, tail / 1000), node_count)
    log_density = a * special.log_expit(logits) + b * special.log_expit(-logits)
    weights = np.exp(log_density - log_density.max())
    return special.expit(logits), weights / weights.sum()


def _compute_beta_sd(a: float, b: float) -> float:
    return math.sqrt(a * b / (a + b + 1)) / (a + b)
