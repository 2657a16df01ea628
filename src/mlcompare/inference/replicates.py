"""Bootstrap and jackknife replicates of every model's metric, computed once for all contrasts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.observations import Observations
from mlcompare.options import Options
from mlcompare.parallel import map_in_threads
from mlcompare.scoring.metric import InputType, RocArea, RowMean, Target
from mlcompare.stats.bootstrap import (
    ResamplingConfig,
    ResamplingUnits,
    compute_bootstrap_replicates,
    compute_jackknife,
)
from mlcompare.stats.deduplication import DistinctRows
from mlcompare.sufficient_statistics import SufficientStatistics

type ArraysByModel = dict[str, FloatArray]


class Replicates:
    """Every attribute is computed on first use, so a test that does not run costs nothing."""

    def __init__(self, observations: Observations, options: Options, *, is_poisson: bool = False) -> None:
        self._observations = observations
        self._cached_jackknife: tuple[IntArray, ArraysByModel] | None = None
        self.config = ResamplingConfig(options.resamples, options.seed, options.progress, is_poisson)

    @cached_property
    def rows(self) -> DistinctRows:
        """In canonical order, so that a seeded resample is independent of the order of the input."""
        observations = self._observations
        outputs = list(observations.outputs.values())
        return DistinctRows.from_columns(observations.target.truth, outputs, observations.weights)

    @property
    def _is_merged(self) -> bool:
        """Whether `weights`, `target`, `statistics` and `influence` refer to `rows`, not to the input."""
        return self._observations.metric.input_type in (InputType.LABELS, InputType.RAW)

    @property
    def weights(self) -> FloatArray:
        return self.rows.weights if self._is_merged else self._observations.weights

    @cached_property
    def target(self) -> Target:
        target = self._observations.target
        return target.select_rows(self.rows.row_indices) if self._is_merged else target

    @cached_property
    def statistics(self) -> dict[str, SufficientStatistics]:
        metric, outputs = self._observations.metric, self._observations.outputs
        target, weights = self.target, self.weights
        rows = self.rows.row_indices if self._is_merged else slice(None)
        statistics = map_in_threads(
            lambda output: metric.build_statistics(target, output[rows], weights),
            outputs.values(),
            0 if metric.input_type is InputType.RAW else len(weights),  # RAW calls the user's function
        )
        return dict(zip(outputs, statistics, strict=True))

    @cached_property
    def influence(self) -> ArraysByModel:
        estimator = self._observations.metric.estimator
        assert isinstance(estimator, RocArea)
        return {
            model: linearized
            if (linearized := self.statistics[model].row_values) is not None
            else estimator.compute_influence(self.target, output, self.weights)
            for model, output in self._observations.outputs.items()
        }

    @cached_property
    def ordered_statistics(self) -> dict[str, SufficientStatistics]:
        """In canonical model order, so that random streams do not depend on the order of the models."""
        items = list(self.statistics.items())
        return dict(items[index] for index in self.rows.output_order)

    @cached_property
    def units(self) -> ResamplingUnits:
        statistics, rows = list(self.ordered_statistics.values()), self.rows
        if not self._is_merged:
            statistics = [model.select_rows(rows.row_indices) for model in statistics]
        return ResamplingUnits.from_statistics(statistics, rows.weights, self.config.seed)

    @cached_property
    def bootstrap(self) -> ArraysByModel:
        statistics = self.ordered_statistics
        values = compute_bootstrap_replicates(list(statistics.values()), self.units, self.config)
        return dict(zip(statistics, values, strict=True))

    @cached_property
    def unit_jackknife(self) -> ArraysByModel:
        """The metric with each resampling unit deleted in turn, for BCa's acceleration."""
        return {
            model: compute_jackknife(statistics, sums, self.units.multiplicities)
            for (model, statistics), sums in zip(
                self.ordered_statistics.items(), self.units.sums, strict=True
            )
        }

    def compute_group_jackknife(self, group_codes: IntArray) -> ArraysByModel:
        """The metric with each group deleted in turn. Every contrast requests the same groups."""
        if self._cached_jackknife is None or self._cached_jackknife[0] is not group_codes:
            models = self._observations.outputs
            self._cached_jackknife = group_codes, {m: self._delete_groups(m, group_codes) for m in models}
        return self._cached_jackknife[1]

    def _delete_groups(self, model: str, group_codes: IntArray) -> FloatArray:
        observations, weights = self._observations, self._observations.weights
        if isinstance(observations.metric.estimator, RowMean):  # a mean needs no sorted rows
            output, indices = observations.outputs[model], None
            statistics = observations.metric.build_statistics(observations.target, output, weights)
        else:
            statistics = self.statistics[model]
            indices = self.rows.inverse_indices if self._is_merged else None
        if statistics.build_smoothed:
            statistics = statistics.build_smoothed()
        sums = statistics.sum_by_group(group_codes, int(group_codes.max()) + 1, weights, indices)
        return compute_jackknife(statistics, sums)


def share_bootstrap(group: Sequence[Replicates]) -> None:
    """Resample once for metrics that differ only in their formula, with the values of separate runs."""
    first = group[0]
    stacked = [
        _stack_formulas([member.statistics[model] for member in group]) for model in first.ordered_statistics
    ]
    values = compute_bootstrap_replicates(stacked, first.units, first.config)
    for index, member in enumerate(group):
        member.bootstrap = dict(zip(first.ordered_statistics, values[:, :, index], strict=True))


def _stack_formulas(statistics: Sequence[SufficientStatistics]) -> SufficientStatistics:
    formulas = [member.formula for member in statistics]
    return replace(statistics[0], formula=lambda sums: np.column_stack([apply(sums) for apply in formulas]))
