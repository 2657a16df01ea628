"""The fraction of rows whose true class is among the K highest scores."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from mlcompare.arrays import Array
from mlcompare.scoring.metric import InputType, Metric, RowLosses, Target
from mlcompare.scoring.row_mean import create_mean_metric


def parse_metric(name: str) -> Metric | None:
    """Parses `top5_accuracy`. scikit-learn's scorer `top_k_accuracy` has K = 2."""
    if not (match := re.fullmatch(r"top_?(k|[1-9]\d*)_acc(?:uracy)?(?:_score)?", name)):
        return None
    k = 2 if match[1] == "k" else int(match[1])
    metric = create_mean_metric(name, InputType.RANKING_SCORES, partial(_compute_hits, k), (0, 1))
    return replace(metric, higher_is_better=True, min_score_columns=k + 1)


def _compute_hits(k: int, target: Target, scores: Array) -> RowLosses:
    """Among tied scores the later class ranks first, as in scikit-learn."""
    true_scores = scores[np.arange(len(scores)), target.truth][:, None]
    is_later = np.arange(scores.shape[1]) > target.truth[:, None]
    is_ahead = (scores > true_scores) | ((scores == true_scores) & is_later)
    return (is_ahead.sum(axis=1) < k).astype(np.float64)


EXAMPLE_NAMES = ("top2_accuracy",)
METRICS: tuple[Metric, ...] = ()
