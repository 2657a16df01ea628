"""The one function that turns a test result into a verdict, for every command."""

import math
from dataclasses import replace

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.inference.contrast_result import ContrastResult
from mlcompare.inference.margins import check_sample_size
from mlcompare.records import define_record
from mlcompare.results.base import Interval
from mlcompare.results.comparison import RequiredSampleSize, Verdict
from mlcompare.stats.inference_result import scale_interval


@define_record
class Difference:
    """The gain differs from zero, in either direction."""


@define_record
class Equivalence:
    """The gain lies within ±`margin` (TOST). If that is not shown, `Difference` is decided."""

    margin: float


@define_record
class Superiority:
    """The gain exceeds `min_gain`."""

    min_gain: float


@define_record
class NonInferiority:
    """The gain exceeds -`margin`."""

    margin: float
    is_slice: bool = False


@define_record
class Threshold:
    """The estimate is above a floor (`sign` 1) or below a ceiling (`sign` -1)."""

    limit: float
    sign: int


type Hypothesis = Difference | Equivalence | Superiority | NonInferiority | Threshold


@define_record
class AlphaLevels:
    """A gate passes only if every rule does, which needs no adjustment. Any rule can fail it, which does."""

    accept: float
    reject: float


@define_record
class Decision:
    verdict: Verdict  # for a one-sided hypothesis, "better" accepts it and "worse" rejects it
    interval: Interval | None  # the one that the verdict rests on, with the sign of the contrast
    alpha: float  # of `interval`
    cautions: tuple[DiagnosticCode, ...] = ()  # the safeguards that object, most important first
    required_size: RequiredSampleSize | None = None  # set if the sample is too small for the margin
    widened_interval: Interval | None = None  # set if skewness alone prevented the verdict


def decide_hypothesis(hypothesis: Hypothesis, result: ContrastResult, alphas: AlphaLevels) -> Decision:
    sign = result.contrast.estimates.gain_sign
    match hypothesis:
        case Difference():
            return _decide_difference(result, sign, alphas.accept)
        case Equivalence(margin):
            fallback = _decide_difference(result, sign, alphas.accept)
            if not _is_inside(fallback.interval, (-margin, margin)):
                return fallback
            accepted = replace(fallback, verdict="equivalent", cautions=())
            return _apply_safeguards(accepted, fallback, result, (-margin, margin), margin)
        case Superiority(min_gain):
            return _decide_one_sided(hypothesis, result, sign, min_gain, alphas)
        case NonInferiority(margin):
            return _decide_one_sided(hypothesis, result, sign, -margin, alphas)
        case Threshold(limit, limit_sign):
            return _decide_one_sided(hypothesis, result, limit_sign, limit_sign * limit, alphas)


def _decide_difference(result: ContrastResult, sign: int, alpha: float) -> Decision:
    if result.primary.p_adjusted >= alpha or not result.direction:
        return Decision("inconclusive", result.primary.interval, alpha)
    is_reversed = result.is_rank_based and result.contrast.estimate * result.direction < 0
    cautions = (DiagnosticCode.MEAN_DISAGREES,) if is_reversed else ()
    return Decision(
        "better" if result.direction == sign else "worse", result.primary.interval, alpha, cautions
    )


def _decide_one_sided(
    hypothesis: Hypothesis, result: ContrastResult, sign: int, bound: float, alphas: AlphaLevels
) -> Decision:
    """Decide whether `sign` times the contrast exceeds `bound`."""
    inconclusive = Decision("inconclusive", result.primary.interval, alphas.accept)
    gain, interval = sign * result.estimate, scale_interval(result.primary.interval, sign)

    def is_beyond_bound(end: float, side: int, alpha: float) -> bool:
        """If ties put an end of the interval exactly on zero, the p value decides."""
        is_significant = result.primary.p_value < alpha and result.direction * sign == side
        return side * (end - bound) > 0 or (end == bound == 0 and is_significant)

    if interval is None:
        verdict = _decide_without_interval(hypothesis, result, gain, bound, alphas)
        if verdict != "better":
            return replace(inconclusive, verdict=verdict)
    elif not is_beyond_bound(interval[0], 1, alphas.accept):
        if interval[1] > bound:
            return inconclusive
        adjusted = result.compute_interval(alphas.reject)
        gains = scale_interval(adjusted, sign)
        is_rejected = gains and is_beyond_bound(gains[1], -1, alphas.reject)
        return Decision("worse" if is_rejected else "inconclusive", adjusted, alphas.reject)
    # An unobserved loss would have to cancel a significant gain before it reaches the margin.
    significant_gain = gain if interval and interval[0] > 0 else 0
    margin = significant_gain - bound if isinstance(hypothesis, NonInferiority) else None
    region = (bound, math.inf) if sign > 0 else (-math.inf, -bound)
    return _apply_safeguards(replace(inconclusive, verdict="better"), inconclusive, result, region, margin)


def _decide_without_interval(
    hypothesis: Hypothesis, result: ContrastResult, gain: float, bound: float, alphas: AlphaLevels
) -> Verdict:
    if result.degeneracy is DiagnosticCode.IDENTICAL:
        return "better" if isinstance(hypothesis, NonInferiority) else "inconclusive"
    if result.degeneracy is not DiagnosticCode.CONSTANT_GAP or math.isclose(gain, bound, rel_tol=1e-9):
        return "inconclusive"
    if gain > bound:
        return "better" if result.primary.p_value < alphas.accept else "inconclusive"
    # Among many slices, a small one has a constant difference by chance.
    is_slice = isinstance(hypothesis, NonInferiority) and hypothesis.is_slice
    return "inconclusive" if is_slice and result.primary.p_value >= alphas.reject else "worse"


def _apply_safeguards(
    accepted: Decision, fallback: Decision, result: ContrastResult, region: Interval, margin: float | None
) -> Decision:
    """Return `accepted` only if the data could have shown a loss of `margin`, and none outside `region`."""
    required_size = None if margin is None else check_sample_size(result.contrast, margin, accepted.alpha)
    cautions = [DiagnosticCode.TOO_FEW_ROWS] if required_size else []
    widened_interval = None
    if (safeguard := result.safeguard) and not _is_inside(safeguard.interval, region):
        widened_interval = None if required_size or result.is_rank_based else safeguard.interval
        cautions.append(safeguard.code)
    if not cautions:
        return accepted
    merged = tuple(dict.fromkeys([*cautions, *fallback.cautions]))
    return replace(fallback, cautions=merged, required_size=required_size, widened_interval=widened_interval)


def _is_inside(interval: Interval | None, region: Interval) -> bool:
    return interval is not None and region[0] < interval[0] and interval[1] < region[1]
