"""Looks up metrics by name.

A family is a module in `_FAMILIES` with a tuple `METRICS`. If its names have parameters, as `precision@100`
does, it also defines `parse_metric(canonical_name) -> Metric | None` and the tuple `EXAMPLE_NAMES`.
"""

from dataclasses import replace
lazy from difflib import get_close_matches

import numpy as np

from mlcompare.arrays import Array, FloatArray
from mlcompare.errors import InputError, create_lookup_error
from mlcompare.patterns import define_pattern
from mlcompare.scoring import (
    calibration,
    classification,
    forecasting,
    operating_points,
    probabilistic,
    quantiles,
    regression,
    roc,
    top_k,
)
from mlcompare.scoring.metric import InputType, Metric, Target
from mlcompare.scoring.names import canonicalize_name, infer_direction, infer_scale
from mlcompare.scoring.row_mean import create_mean_metric
from mlcompare.scoring.trimmed_mean import create_iqm_metric

_FAMILIES = (
    classification,
    roc,
    quantiles,
    operating_points,
    top_k,
    probabilistic,
    calibration,
    regression,
    forecasting,
)
_METRICS: frozendict[str, Metric] = frozendict((m.name, m) for family in _FAMILIES for m in family.METRICS)
_PARSERS = tuple(family.parse_metric for family in _FAMILIES if hasattr(family, "parse_metric"))
LISTED_NAMES = (
    *_METRICS,
    *[*getattr(family, "EXAMPLE_NAMES", ()) for family in _FAMILIES],
    *("mean", "median", "iqm", "p95"),
)
_CLUSTERING_PATTERN = define_pattern(
    r"((adjusted_|normalized_)?(mutual_info|rand)|completeness|homogeneity|v_measure|fowlkes_mallows)(_score)?"
)


def find_metric(name: str) -> Metric | None:
    """Returns the metric of predictions, or the summary statistic of a column, with this name or alias."""
    name = canonicalize_name(name)
    # A scorer such as neg_log_loss is computed as the loss itself; its direction is applied later.
    if name.startswith("neg_"):
        loss = _find_family_metric(name.removeprefix("neg_"))
        return loss if loss and loss.higher_is_better is False else None
    return _find_family_metric(name) or create_summary_metric(name)


def find_equivalent_metric(function: object) -> Metric | None:
    """Returns the built-in form of a scikit-learn function, which needs no call per resample."""
    is_sklearn = str(getattr(function, "__module__", "")).startswith("sklearn.metrics.")
    return _find_family_metric(canonicalize_name(getattr(function, "__name__", ""))) if is_sklearn else None


def _find_family_metric(name: str) -> Metric | None:
    return _METRICS.get(name) or next(filter(None, (parse_metric(name) for parse_metric in _PARSERS)), None)


def create_summary_metric(summary: str, column: str = "") -> Metric | None:
    """Creates a summary such as `mean`, `iqm` or `p95` of `column`, whose name sets the direction."""
    name, direction = (f"{summary}({column})", infer_direction(column)) if column else (summary, None)
    if summary == "mean":
        return replace(create_score_metric(summary), name=name, higher_is_better=direction)
    if summary == "iqm":
        return create_iqm_metric(name, direction)
    level = quantiles.parse_quantile_level(summary)
    return quantiles.create_quantile_metric(name, level, direction) if level else None


def create_score_metric(name: str) -> Metric:
    """Creates the mean of precomputed scores."""
    metric = create_mean_metric(name, InputType.PRECOMPUTED, _get_scores, (-np.inf, np.inf))
    direction, stem = infer_direction(name), name.removeprefix("neg_")
    if direction is None and (known := _find_family_metric(stem)):
        direction = known.higher_is_better if name == stem else known.higher_is_better is False or None
    return replace(metric, higher_is_better=direction, scale=infer_scale(name))


def create_unknown_metric_error(name: str) -> InputError:
    if _CLUSTERING_PATTERN.fullmatch(canonicalize_name(name)):
        return InputError(
            f"{name} is a clustering metric, and those are out of scope. Compute it for each run or data "
            "set, and compare those scores."
        )
    return create_lookup_error("metric", name, LISTED_NAMES)


def find_closest_names(name: str) -> list[str]:
    return get_close_matches(canonicalize_name(name), LISTED_NAMES, cutoff=0.7)


def _get_scores(_: Target, scores: Array) -> FloatArray:
    return np.asarray(scores, dtype=np.float64)
