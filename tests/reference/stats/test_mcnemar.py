import math

import numpy as np
import pytest
from reference.stats.assertions import assert_interval_matches_p_value
from scipy import integrate, special, stats
from statsmodels.stats.contingency_tables import cochrans_q, mcnemar

from mlcompare.stats.mcnemar import run_chi_square_test, run_cochran_q_test, run_exact_test, run_mid_p_test


def test_p_values_match_statsmodels_and_scipy():
    for wins, losses in [(1, 0), (0, 6), (3, 4), (9, 2), (40, 61), (5000, 5300)]:
        table, minimum, discordant = [[7, losses], [wins, 3]], min(wins, losses), wins + losses
        assert run_exact_test(wins, losses, discordant + 10).p_value == pytest.approx(mcnemar(table).pvalue)
        expected = mcnemar(table, exact=False)
        actual = run_chi_square_test(wins, losses, discordant + 10)
        assert (actual.statistic, actual.p_value) == pytest.approx((expected.statistic, expected.pvalue))
        mid_p = 2 * stats.binom.cdf(minimum, discordant, 0.5) - stats.binom.pmf(minimum, discordant, 0.5)
        assert run_mid_p_test(wins, losses, discordant + 10).p_value == pytest.approx(mid_p)


@pytest.mark.parametrize("run_test", [run_exact_test, run_mid_p_test, run_chi_square_test])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_equal_wins_and_losses_give_p_value_one(run_test, count):
    assert run_test(count, count, 100).p_value == pytest.approx(1)


def integrate_melded_cdf(limit, wins, losses, n):
    """Return the CDF of Fay and Lumbard's product of two beta variables, by adaptive quadrature."""
    discordant = wins + losses
    a, b = (discordant, n - discordant + 1) if limit > 0 else (discordant + 1, n - discordant)

    def compute_conditional_cdf(rate):
        return special.betainc(wins, losses + 1, min(max((1 + limit / rate) / 2, 0), 1))

    if b == 0:
        return compute_conditional_cdf(1)
    distribution = stats.beta(float(a), float(b))
    mean, sd = distribution.mean(), distribution.std()
    start, stop = max(mean - 12 * sd, 0), min(mean + 40 * sd, 1)
    points = [point for point in (abs(limit), *(mean + sd * np.arange(-6, 9, 2))) if start < point < stop]

    def compute_density(x):
        return math.exp(special.xlogy(a - 1, x / mean) + special.xlog1py(b - 1, (mean - x) / (1 - mean)))

    def integrate_function(function):
        return integrate.quad(function, start, stop, points=points, epsabs=0, epsrel=1e-6, limit=200)[0]

    return integrate_function(lambda x: compute_density(x) * compute_conditional_cdf(x)) / integrate_function(
        compute_density
    )


@pytest.mark.parametrize(
    ("wins", "losses", "n", "alpha"),
    [(101, 100, 302, 0.05), (9000, 100, 9201, 0.05), (101, 5000, 10**7, 0.05), (700, 600, 2000, 1e-6)],
)
def test_expansion_matches_integration_at_its_smallest_counts(wins, losses, n, alpha):
    low = run_exact_test(wins, losses, n).compute_interval(alpha)[0]
    assert integrate_melded_cdf(low, wins, losses, n) == pytest.approx(alpha / 2, rel=2e-3)


@pytest.mark.parametrize("alpha", [0.05, 1e-6])
@pytest.mark.parametrize(
    ("wins", "losses", "n"),
    [
        *[(1, 1, 2), (1, 1, 3), (9, 2, 30), (2, 9, 11), (1, 30, 32), (1, 30, 1000), (60, 1, 100)],
        *[(3, 1, 10**9), (25, 1, 10**9), (400, 300, 10**4), (900, 100, 10**6), (500, 499, 10**9)],
        *[(1000, 3, 10**9), (3000, 2, 3010), (10**8, 10**8 + 30_000, 10**9), (10**8, 5, 10**9)],
    ],
)
def test_melded_limits_have_integrated_tail_probability_of_half_alpha(wins, losses, n, alpha):
    low, high = run_exact_test(wins, losses, n).compute_interval(alpha)
    assert integrate_melded_cdf(low, wins, losses, n) == pytest.approx(alpha / 2, rel=0.01)
    assert integrate_melded_cdf(-high, losses, wins, n) == pytest.approx(alpha / 2, rel=0.01)


@pytest.mark.parametrize("n", [1, 50, 10**9])
def test_melded_interval_matches_closed_form_for_zero_or_all_wins(n):
    half_width = -math.expm1(math.log(0.025) / n)
    assert run_exact_test(0, 0, n).compute_interval(0.05) == pytest.approx(
        (-half_width, half_width), rel=1e-6, abs=0
    )
    assert run_exact_test(n, 0, n).compute_interval(0.05)[1] == 1
    assert run_exact_test(0, n, n).compute_interval(0.05)[0] == -1


def test_melded_interval_matches_simulation_for_all_wins():
    rng = np.random.default_rng(0)
    products = rng.beta(12, 1, 400_000) * (2 * rng.beta(12, 1, 400_000) - 1)
    assert run_exact_test(12, 0, 12).compute_interval(0.05)[0] == pytest.approx(
        np.quantile(products, 0.025), abs=0.003
    )


@pytest.mark.parametrize("run_test", [run_exact_test, run_mid_p_test, run_chi_square_test])
def test_interval_matches_p_value_and_contains_estimate(run_test):
    rng = np.random.default_rng(0)
    for _ in range(40):
        discordant = int(10 ** rng.uniform(0, rng.choice([2, 9]))) - 1
        wins = int(np.clip(discordant / 2 + rng.normal(0, 1.5) * math.sqrt(discordant), 0, discordant))
        n = max(discordant + rng.choice([0, 1, 100, 10**9]), 1)
        result = run_test(float(wins), float(discordant - wins), float(n))
        boundary_alphas = (
            [result.p_value * 0.999, result.p_value * 1.001] if 1e-9 < result.p_value < 0.4 else []
        )
        assert_interval_matches_p_value(result, [0.05, 1e-6, *boundary_alphas])
        low, high = result.compute_interval(0.05)
        assert -1 <= low <= result.estimate <= high <= 1


@pytest.mark.parametrize("model_count", [3, 12])
def test_cochran_q_matches_statsmodels(model_count):
    is_correct = (
        np.random.default_rng(0).random((80, model_count)) < np.linspace(0.6, 0.8, model_count)
    ).astype(float)
    actual, expected = run_cochran_q_test(is_correct.T @ is_correct), cochrans_q(is_correct)
    assert (actual.statistic, actual.p_value, actual.df) == pytest.approx(
        (expected.statistic, expected.pvalue, expected.df)
    )
    assert run_cochran_q_test(np.full((model_count, model_count), 5.0)).p_value == 1
