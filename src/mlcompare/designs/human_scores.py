"""A judge's scores of every row, with human scores of a random subset."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.stats.ppi import CorrectedMean, compute_selection_p_value

MIN_HUMAN_SCORES = 10  # per model; with clusters, that many clusters
_SELECTION_ALPHA = 0.001


@define_record(eq=False)
class HumanScores:
    human: Mapping[str, FloatArray]  # by model; NaN where there is no score
    judge: Mapping[str, Array]
    weights: FloatArray
    cluster_codes: IntArray | None

    def select_rows(self, indices: IntArray) -> Self:
        return replace(
            self,
            human={model: values[indices] for model, values in self.human.items()},
            judge={model: values[indices] for model, values in self.judge.items()},
            weights=self.weights[indices],
            cluster_codes=None if self.cluster_codes is None else self.cluster_codes[indices],
        )

    @cached_property
    def count(self) -> int:
        """The number of human scores of the model that has the fewest."""
        return round(min(float(self.weights @ ~np.isnan(values)) for values in self.human.values()))

    def count_units(self, model: str) -> int:
        """Return the number of clusters, or else rows, in which `model` has a human score."""
        is_labelled = ~np.isnan(self.human[model])
        if self.cluster_codes is None:
            return round(float(self.weights @ is_labelled))
        return len(np.unique(self.cluster_codes[is_labelled]))

    @cached_property
    def means(self) -> dict[str, CorrectedMean]:
        """Of the models that have enough human scores."""
        return {
            model: CorrectedMean.from_scores(values, self.judge[model], self.weights)
            for model, values in self.human.items()
            if self.count_units(model) >= MIN_HUMAN_SCORES
        }

    def is_selected_by_judge(self) -> bool:
        """Return whether having a human score depends on the judge's score or on the models' disagreement."""
        first = next(iter(self.judge.values()))
        p_values = [
            compute_selection_p_value(values, ~np.isnan(self.human[model]), self.weights, self.cluster_codes)
            for model, judge in self.judge.items()
            for values in (judge, np.abs(judge - first))
        ]
        return min(p_values) * len(p_values) < _SELECTION_ALPHA

    def impute_outputs(self) -> dict[str, FloatArray]:
        """Fill the gaps with one value per model, so that the mean is the corrected mean; NaN without one.

        The outputs then have the range of the human scores, from which the units of a margin are inferred.
        """
        outputs = {model: np.full(len(self.weights), np.nan) for model in self.human}
        total = self.weights.sum()
        for model, mean in self.means.items():
            human = self.human[model]
            fill = (mean.estimate * total - np.nansum(human * self.weights)) / max(
                total - mean.human_count, 1
            )
            outputs[model] = np.nan_to_num(human, nan=np.clip(fill, np.nanmin(human), np.nanmax(human)))
        return outputs
