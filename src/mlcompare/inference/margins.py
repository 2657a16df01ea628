"""Margins and limits in the units of the metric, and the sample size that a margin requires."""

import math
from collections.abc import Sequence
from dataclasses import replace

from mlcompare.errors import InputError, format_value
from mlcompare.facts import Overrides
from mlcompare.inference.contrasts import Contrast
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.inference.vote_tests import resolve_vote_margin
from mlcompare.options import Margin
from mlcompare.results.comparison import RequiredSampleSize
from mlcompare.scoring.metric import InputType, Metric
from mlcompare.scoring.registry import find_metric

_MAX_FRACTION = 1 + 1e-6  # float32 arithmetic can exceed 1
_MIN_RANKING_CLASS_SIZE = 50  # with 10 rows, DeLong's interval misses a true drop about one time in seven


def resolve_margin(margin: Margin, contrast: Contrast) -> float:
    estimates = contrast.samples[0]
    if margin.amount == 0:
        return 0.0
    if estimates.design.unit == "votes":
        return resolve_vote_margin(margin, estimates.metric)
    amount = _convert_margin(margin, contrast)
    if margin.option == "--effect" or (margin.unit == "%" and margin.option == "--min-gain"):
        return amount
    if (maximum := _infer_maximum(contrast.samples)) is None:
        return amount
    # A relative margin of 100% admits a score of 0, whereas an error rate can more than double.
    is_total = margin.unit == "%" and margin.amount >= 100 and estimates.gain_sign > 0
    if abs(amount) >= maximum or is_total:
        units = [] if margin.unit else ["pp", "%"]
        raise InputError(
            f"{margin.option} {margin} spans the whole range of {estimates.metric.name}, whose maximum is "
            f"{maximum:g}. Give a smaller value, such as 2pp for percentage points or 2% of the baseline.",
            *(_create_unit_remedy(margin, unit) for unit in units),
        )
    return amount


def _convert_margin(margin: Margin, contrast: Contrast) -> float:
    estimates = contrast.samples[0]
    if margin.unit == "pp":
        return margin.amount * _infer_point_size(margin, estimates)
    if margin.unit == "%":
        if contrast.baseline_value == 0 and not estimates.observations.partition:
            raise InputError(
                f"{margin.option} {margin} is relative to {format_value(contrast.baseline)}, whose "
                f"{estimates.metric.name} is 0. Give it in the metric's own units."
            )
        return margin.amount / 100 * abs(contrast.baseline_value)
    if estimates.observations.is_percent:
        raise InputError(
            f"the scores are percentages, so {margin.option} {margin} is ambiguous. Write "
            f"{margin.amount:g}pp for percentage points, or {margin.amount:g}% relative to the baseline.",
            # A value below 1 may be a fraction, so no remedy is certain.
            *([_create_unit_remedy(margin, unit) for unit in ("pp", "%")] if margin.amount >= 1 else []),
        )
    return margin.amount


def resolve_limit(limit: Margin, estimates: ModelEstimates) -> float:
    """An absolute value, such as a floor. It has no baseline, so 90% is 90 percentage points."""
    if limit.unit:
        return limit.amount * _infer_point_size(limit, estimates)
    metric = estimates.metric
    if estimates.observations.is_percent:
        raise InputError(
            f"the scores are percentages, so write {limit.option} with % too, such as 90%.",
            *([_create_unit_remedy(limit, "%")] if limit.amount > 1 else []),
        )
    low, high = metric.bounds
    if metric.scale and limit.option != "--against":
        low, high = metric.scale.bounds
        high = high if high != 1 else _infer_maximum([estimates]) or high
    if not low <= limit.amount <= high:
        remedies = [_create_unit_remedy(limit, "%")] if high == 1 < limit.amount <= 100 else []
        if high == 0:
            remedies = [{"metric": (metric.name.removeprefix("neg_"),)}]
        raise InputError(f"{limit.option} {limit}: {metric.name} ranges from {low:g} to {high:g}.", *remedies)
    is_stored = metric.input_type is InputType.PRECOMPUTED and not estimates.has_pseudo_values
    if (is_stored and not estimates.inner) or (
        estimates.inner or estimates
    ).metric.input_type is InputType.TEXT:
        _validate_limit_scale(limit, estimates)
    return limit.amount


def _validate_limit_scale(limit: Margin, estimates: ModelEstimates) -> None:
    """Refuse a limit that any scores would meet, because it has another unit or sign than they have."""
    metric, (low, high), maximum = estimates.metric, estimates.output_range, _infer_maximum([estimates])
    scores = f"{limit.option} {limit}: the scores of {metric.name} range from {low:.4g} to {high:.4g}"
    if limit.option == "--ceiling" and low < 0 and high <= 0 < limit.amount and not metric.scale:
        raise InputError(
            f"{scores}, as a negated loss does. Name the loss, as in --metric mse, or use --floor."
        )
    if limit.option == "--ceiling" and maximum == 1 < limit.amount:
        raise InputError(f"{scores}, so they appear to be fractions.", _create_unit_remedy(limit, "%"))
    if limit.option == "--floor" and maximum == 100 and 0 < limit.amount <= 1:
        remedy = _create_unit_remedy(replace(limit, amount=100 * limit.amount), "%")
        raise InputError(f"{scores}, so they are percentages. Write the limit with %.", remedy)


def _create_unit_remedy(margin: Margin, unit: str) -> Overrides:
    return {margin.option.removeprefix("--").replace("-", "_"): f"{margin.amount:g}{unit}"}


def _infer_maximum(samples: Sequence[ModelEstimates]) -> float | None:
    """1 or 100 if the metric is a fraction or a percentage; None if it has no known upper bound."""
    metric, scale = samples[0].metric, samples[0].metric.scale
    if metric.input_type is not InputType.PRECOMPUTED or samples[0].inner:
        return _get_nominal_maximum((samples[0].inner or samples[0]).metric)
    lows, highs = zip(*(sample.output_range for sample in samples), strict=True)
    is_bounded = scale is not None and scale.bounds[1] == 1
    if max(highs) > _MAX_FRACTION:
        return 100.0 if is_bounded else None
    if scale is None:
        is_fraction = min(lows) >= 0 and (metric.higher_is_better is not False or samples[0].is_binary)
    else:
        is_fraction = (
            scale.is_rate or all(s.is_binary for s in samples) or bool(_find_fraction_metric(samples[0]))
        )
    return 1.0 if is_bounded or is_fraction else None


def _get_nominal_maximum(metric: Metric) -> float | None:
    """Of a computed metric. A word error rate is a fraction, although insertions can take it above 1."""
    if metric.input_type is InputType.TEXT and metric.scale:
        return 1.0
    return float(metric.bounds[1]) if metric.bounds[1] in (1, 100) else None


def resolve_reference(against: Margin, estimates: ModelEstimates, model: str) -> float:
    """The value of --against. Refuses a fraction beside percentages, and the reverse."""
    reference, mean = resolve_limit(against, estimates), estimates.values[model]
    low, high = sorted((reference, mean))
    if (metric := _find_fraction_metric(estimates)) and 0 < low <= 1 < high and high >= 50 * low:
        raise InputError(
            f"--against {against} and the {metric.name} of {format_value(model)}, {mean:.4g}, appear to be "
            "in different units. Write it with %, as in --against "
            f"{100 * reference if reference <= 1 else reference:g}%.",
            {"against": f"{100 * reference if reference <= 1 else reference:g}%"},
        )
    return reference


def check_sample_size(contrast: Contrast, margin: float, alpha: float) -> RequiredSampleSize | None:
    """The requirement of the first sample that is smaller than `compute_minimum_sample_size`."""
    for sample in contrast.samples:
        if (minimum := compute_minimum_sample_size(sample, margin, alpha)) > sample.row_count:
            if sample.observations.human_scores:
                count = sample.unit_count
                return RequiredSampleSize("human_scores", count, minimum * count // sample.row_count)
            return RequiredSampleSize(sample.design.unit, sample.row_count, minimum)
    return None


def compute_minimum_sample_size(estimates: ModelEstimates, margin: float, alpha: float) -> int:
    """The row count at which a drop of `margin` is unlikely to be unobserved; 0 if there is no such bound.

    A total failure on a fraction f of the items is absent from n rows with probability (1 - f)**n.
    """
    rows = estimates.inner if estimates.design.unit == "time_steps" else None
    if rows and (rows.is_binary or rows.metric.input_type is not InputType.PRECOMPUTED):
        return math.ceil(
            compute_minimum_sample_size(rows, margin, alpha) * estimates.row_count / rows.row_count
        )
    if estimates.design.unit != "samples":
        return 0
    is_row_loss = estimates.is_row_mean and not estimates.has_pseudo_values
    if estimates.metric.input_type is InputType.RANKING_SCORES and not is_row_loss:
        minimum = float(_MIN_RANKING_CLASS_SIZE)
    elif (scale := _infer_scale(estimates)) and margin > 0:
        minimum = math.log(2 / alpha) * scale / margin
    else:
        return 0
    # Metrics such as recall depend on one class, so only the rows of that class can show the drop.
    is_per_class = estimates.metric.requires_positive_class
    informative_count = estimates.effective_sample_size if is_per_class else estimates.row_count
    if estimates.observations.human_scores:  # the judge may overlook the loss
        minimum, informative_count = math.ceil(minimum), estimates.unit_count
    return math.ceil(minimum * estimates.row_count / max(informative_count, 1))


def _infer_scale(estimates: ModelEstimates) -> float | None:
    """1 or 100 if the row values lie between 0 and that number."""
    metric = estimates.metric
    if metric.input_type is not InputType.PRECOMPUTED:
        return 1.0 if metric.name == "brier" else _get_nominal_maximum(metric)
    low, high = estimates.output_range
    if not estimates.is_row_mean or low < 0 or high > 100:
        return None
    return 1.0 if high <= 1 else 100.0 if _find_fraction_metric(estimates) else None


def _infer_point_size(margin: Margin, estimates: ModelEstimates) -> float:
    """One percentage point in the units of the scores."""
    if estimates.design.unit == "time_steps":
        estimates = estimates.inner or estimates
    is_computed = estimates.metric.input_type is not InputType.PRECOMPUTED or estimates.inner
    if is_computed:
        return (_infer_maximum([estimates]) or 1) / 100
    if estimates.observations.is_percent:
        return 0.01
    (low, high), known = estimates.output_range, find_metric(estimates.metric.name)
    is_unbounded = known and known.bounds[1] > 1 and known.input_type is not InputType.PRECOMPUTED
    if high <= 1 or (known and is_unbounded and known.name not in ("mape", "smape")):
        return 0.01
    if high <= 100 and (
        _infer_maximum([estimates]) or _find_fraction_metric(estimates) or (low >= 0 and high > 10)
    ):
        return 1.0
    raise InputError(
        f"{margin.option} {margin}: the scores range from {low:g} to {high:g}, so the size of a percentage "
        f"point is ambiguous. Give {margin.option} in the scores' own units."
    )


def _find_fraction_metric(estimates: ModelEstimates) -> Metric | None:
    """The known metric that the scores are named after, if its upper bound is 1."""
    known = find_metric(estimates.metric.name)
    return known if known and known.bounds[1] == 1 else None
