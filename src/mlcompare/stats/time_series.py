"""Standard errors of the mean of an autocorrelated series, and the power of a t test on them."""

import math
from typing import override

import numpy as np
from scipy import special

from mlcompare.arrays import FloatArray
from mlcompare.records import define_record
from mlcompare.stats.power import MeanPowerModel

MIN_STEP_COUNT = 5
MAX_INDEPENDENT_WINDOWS = 19  # up to here, the HAC t has at most 2 degrees of freedom and little power
_MAX_COSINE_COUNT = 12
_MAX_AUTOCORRELATION = 0.97


def compute_cosine_count(step_count: int) -> int:
    """The degrees of freedom of the HAC t: the rule of Lazarus et al. (2018), capped."""
    return min(max(math.floor(0.4 * step_count ** (2 / 3) + 1e-9), 1), _MAX_COSINE_COUNT)


def estimate_autocorrelation(values: FloatArray) -> float:
    """The lag-1 autocorrelation, corrected for its bias and clipped. Requires `MIN_STEP_COUNT` values."""
    centered, count = values - values.mean(), len(values)
    if not (square_sum := float(centered @ centered)):
        return 0.0
    corrected = (count * float(centered[1:] @ centered[:-1]) / square_sum + 1) / (count - 3)
    return min(max(corrected, 0.0), _MAX_AUTOCORRELATION)


def compute_durbin_watson_p_value(values: FloatArray) -> float:
    """The one-sided test of positive autocorrelation, by von Neumann's normal approximation."""
    centered, count = values - values.mean(), len(values)
    if count < MIN_STEP_COUNT or not (square_sum := float(centered @ centered)):
        return 1.0
    ratio = float(np.sum(np.diff(values) ** 2)) / square_sum
    return float(special.ndtr((ratio / 2 - 1) / math.sqrt((count - 2) / (count**2 - 1))))


def compute_hac_standard_error(values: FloatArray) -> float:
    """The equal-weighted cosine estimator, on the residuals of an AR(1) fit."""
    centered, rho = values - values.mean(), estimate_autocorrelation(values)
    residuals = centered[1:] - rho * centered[:-1]
    angles = np.pi * (np.arange(len(residuals)) + 0.5) / len(residuals)
    frequencies = range(1, compute_cosine_count(len(values)) + 1)
    projections = np.array([np.cos(frequency * angles) @ residuals for frequency in frequencies])
    return math.sqrt(2 * float(np.mean(projections**2)) / len(residuals) / len(values)) / (1 - rho)


def compute_diebold_mariano_factor(values: FloatArray, horizon: int) -> float:
    """Its standard error, corrected as by Harvey et al. (1997), over that of independent `values`.

    NaN unless the estimated variance is positive.
    """
    centered, count = values - values.mean(), len(values)
    if horizon >= count:
        return math.nan
    products = [float(centered[lag:] @ centered[: count - lag]) for lag in range(horizon)]
    variance = (2 * sum(products) - products[0]) / ((count - horizon) * (count - horizon + 1))
    return math.sqrt(variance * count * (count - 1) / products[0]) if variance > 0 else math.nan


@define_record
class SerialPowerModel(MeanPowerModel):
    """`sd` is the long-run standard deviation. The degrees of freedom are those of the deciding test."""

    has_independent_steps: bool = False

    @override
    def compute_power(self, n: int, effect: float, alpha: float, threshold: float = 0.0) -> float:
        if self.has_independent_steps and n <= MAX_INDEPENDENT_WINDOWS:
            return super().compute_power(n, effect, alpha, threshold)
        if n < MIN_STEP_COUNT:
            return 0.0
        size = compute_cosine_count(n) + 1
        return MeanPowerModel(self.sd * math.sqrt(size / n)).compute_power(size, effect, alpha, threshold)
