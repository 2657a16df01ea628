import math

import numpy as np
import pytest
from reference.stats.assertions import assert_interval_matches_p_value
from scipy import stats

from mlcompare.stats.bootstrap_intervals import QuantileAdjustment, run_percentile_test


@pytest.mark.parametrize("method", ["percentile", "BCa"])
@pytest.mark.parametrize("statistic", [np.mean, np.std])
def test_matches_scipy_on_same_replicates(method, statistic):
    sample = np.random.default_rng(0).lognormal(size=60)
    expected = stats.bootstrap((sample,), statistic, method=method, rng=0)
    replicates, adjustment = expected.bootstrap_distribution, QuantileAdjustment()
    if method == "BCa":
        jackknife = np.array([statistic(np.delete(sample, row)) for row in range(60)])
        adjustment = QuantileAdjustment.from_bca(
            math.inf, statistic(sample), replicates, jackknife, np.ones(60)
        )
    actual = run_percentile_test(statistic(sample), replicates, adjustment).compute_interval(0.05)
    # The implementations select adjacent order statistics, so compare the ranks of the endpoints.
    ranks = np.searchsorted(np.sort(replicates), [actual, expected.confidence_interval])
    assert ranks[0] == pytest.approx(ranks[1], abs=3)


def test_acceleration_uses_weights_and_is_scale_invariant():
    rng = np.random.default_rng(0)
    jackknife, weights, replicates = rng.lognormal(size=9), rng.integers(1, 5, 9), rng.normal(size=99)
    expected = -stats.skew(np.repeat(jackknife, weights)) / (6 * math.sqrt(weights.sum()))
    for scale in (1e-150, 1, 1e150):
        adjustment = QuantileAdjustment.from_bca(9, 0, replicates, jackknife * scale, weights)
        assert adjustment.acceleration == pytest.approx(expected)


def test_small_sample_expands_normal_replicates_to_t_interval():
    replicates = stats.norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    half_width = stats.t.ppf(0.975, 9) * math.sqrt(10 / 9)
    assert run_percentile_test(0, replicates, QuantileAdjustment(10)).compute_interval(0.05) == pytest.approx(
        (-half_width, half_width), abs=0.003
    )


def test_monte_carlo_p_value_is_positive():
    result = run_percentile_test(2, np.linspace(1, 3, 999))
    assert result.p_value == 2 / 1000
    assert result.compute_interval(0.001) is None


def test_constant_or_mostly_undefined_replicates_return_none():
    assert run_percentile_test(1, np.ones(99)) is None
    assert run_percentile_test(1, np.array([np.nan, np.nan, np.nan, 1, 2])) is None


@pytest.mark.parametrize("is_bca", [False, True])
@pytest.mark.parametrize("effective_sample_size", [0, 2, 5, 30, math.inf])
def test_interval_matches_p_value(is_bca, effective_sample_size):
    rng = np.random.default_rng(0)
    for trial in range(300):
        estimate = rng.normal(0, 3)
        replicates = (estimate + rng.normal(rng.normal(0, 0.5), 1, 999)).round(9 if trial % 2 else 0)
        bca_parameters = (rng.normal(0, 0.6), rng.uniform(-1, 1) / 6) if is_bca else ()
        assert_interval_matches_p_value(
            run_percentile_test(
                estimate, replicates, QuantileAdjustment(effective_sample_size, *bca_parameters)
            ),
            [0.21, 0.051, 0.011, 1e-6],
        )


@pytest.mark.parametrize(
    ("distribution", "min_ratio"),
    [
        (stats.norm(), 0.7),
        (stats.t(15), 0.3),
        (stats.gamma(30), 0.02),
        (stats.lognorm(0.2), 0.01),
        (stats.skellam(40, 5), 0.1),
    ],
)
@pytest.mark.parametrize("tail", [1e-4, 5e-6])
def test_extrapolated_limit_is_exceeded_at_most_at_its_level(distribution, min_ratio, tail):
    """The oracle is scipy.stats. The upper tails are normal, heavy, skewed and discrete."""
    samples = distribution.rvs((200, 10_000), random_state=0).astype(float)
    results = (run_percentile_test(distribution.mean(), row, required_resamples=2_000_000) for row in samples)
    limits = [result.compute_interval(2 * tail)[1] for result in results]
    assert min_ratio < distribution.sf(limits).mean() / tail < 1.5


@pytest.mark.parametrize("effective_sample_size", [5, 300])
def test_extrapolated_interval_matches_p_value(effective_sample_size):
    rng, adjustment = np.random.default_rng(0), QuantileAdjustment(effective_sample_size)
    for trial in range(200):
        estimate = rng.uniform(2.5, 5.5) * rng.choice([-1, 1])
        replicates = (estimate + rng.standard_t(30, 10_000)).round(9 if trial % 2 else 1)
        result = run_percentile_test(estimate, replicates, adjustment, required_resamples=10**6)
        assert_interval_matches_p_value(result, [0.051, 3.1e-3, 5.1e-4, 1.1e-4, 1.1e-5, 1e-7])


def test_extrapolation_stops_at_required_resamples():
    replicates = np.random.default_rng(0).normal(50, 1, 10_000)
    assert run_percentile_test(50, replicates, required_resamples=10**6).p_value == pytest.approx(2e-6)


@pytest.mark.parametrize(("count", "scale"), [(399, 1), (9999, 1e-200)])
def test_tail_without_a_measurable_shape_is_not_extrapolated(count, scale):
    replicates = scale * np.random.default_rng(0).normal(50, 1, count)
    assert run_percentile_test(50 * scale, replicates, required_resamples=10**6).p_value == 2 / (count + 1)


def test_small_sample_can_be_significant_in_a_large_family():
    """On normal replicates the test is a t test (scipy), also where its level is beyond the replicates."""
    replicates = 7 + stats.norm.ppf(np.arange(1, 10_001) / 10_001)
    result = run_percentile_test(7.0, replicates, QuantileAdjustment(12), required_resamples=100_000)
    assert result.p_value == pytest.approx(2 * stats.t.sf(7 / math.sqrt(12 / 11), 11), rel=0.1)
    assert result.compute_interval(0.05 / 250)[0] > 0
