"""The rows on which the candidate regresses: samples that became wrong, and data sets that collapsed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.crossed import CrossedDesign
from mlcompare.designs.observations import Observations, PartitionKey
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import format_list, format_value
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.results.gate import Regression, RuleResult
from mlcompare.scoring.metric import InputType

_EXAMPLE_COUNT = 5
_FENCE_FACTOR = 3  # Tukey's outer fence, in interquartile ranges


def add_regressions(rule: RuleResult, estimates: ModelEstimates) -> RuleResult:
    if estimates.observations.parts:
        regression = list_regressions([estimates], rule.baseline, rule.candidate) if rule.baseline else None
        ids = regression.ids if regression else None
        return (
            rule
            if ids is None
            else replace(rule, regressed=len(ids), regressed_examples=ids[:_EXAMPLE_COUNT])
        )
    samples = estimates.inner or estimates
    indices = _find_regressed_rows(samples, rule.baseline, rule.candidate) if rule.baseline else None
    if indices is None:
        return rule
    examples = _format_row_ids(samples, indices[:_EXAMPLE_COUNT])
    return replace(rule, regressed=round(samples.weights[indices].sum()), regressed_examples=tuple(examples))


def list_regressions(
    all_estimates: Sequence[ModelEstimates], baseline: str, candidate: str
) -> Regression | None:
    """On the first metric of each partition that has binary outcomes; None if no metric has them."""
    regressed: dict[PartitionKey, tuple[Observations, IntArray]] = {}
    ids: list[str] = []
    for estimates in [*_list_parts(estimates) for estimates in all_estimates]:
        samples, partition = estimates.inner or estimates, estimates.observations.partition
        if (
            partition not in regressed
            and (indices := _find_regressed_rows(samples, baseline, candidate)) is not None
        ):
            prefix = "".join(f"{value}/" for _, value in partition)
            regressed[partition] = samples.observations, indices
            ids += [prefix + row_id for row_id in _format_row_ids(samples, indices)]
    if not regressed:
        return None
    return Regression(candidate, tuple(ids), _RegressionDetails([*regressed.values()], (baseline, candidate)))


def diagnose_outlying_drops(
    rules: Sequence[RuleResult], all_estimates: Sequence[ModelEstimates]
) -> Iterator[Diagnostic]:
    """One score per data set allows no test of a slice, and the gains elsewhere can outweigh a collapse."""
    by_metric = {e.metric.name: e for e in all_estimates if e.design.unit == "datasets" and e.is_row_mean}
    for rule in rules:
        estimates = by_metric.get(rule.metric)
        if not estimates or rule.slice or rule.outcome == "fail" or rule.baseline not in estimates.row_values:
            continue
        gains = _compute_gains(estimates, rule.baseline, rule.candidate)
        lower, upper = np.quantile(gains, [0.25, 0.75])
        indices = np.flatnonzero(gains < min(lower - _FENCE_FACTOR * (upper - lower), rule.threshold, 0))
        if names := _format_row_ids(estimates, indices[np.argsort(gains[indices])]):
            message = (
                f"{format_value(rule.candidate)} loses up to {-gains.min():.3g} of {rule.metric} on "
                f"{format_list(names, 3)}. One score per data set cannot be tested; with each one's runs or "
                "samples, such a drop fails the gate."
            )
            yield Diagnostic(DiagnosticCode.OUTLYING_DROP, message)


def _list_parts(estimates: ModelEstimates) -> list[ModelEstimates]:
    direction = estimates.metric.higher_is_better  # a policy sets it on the combined metric only
    return [
        ModelEstimates.from_observations(
            replace(part, metric=replace(part.metric, higher_is_better=direction)), estimates.options
        )
        for part in estimates.observations.parts
    ] or [estimates]


class _RegressionDetails(Mapping[str, tuple[str | None, ...]]):
    """The cells of the regressed rows by header. They are read on first use, which most runs never reach."""

    def __init__(self, regressed: Sequence[tuple[Observations, IntArray]], models: tuple[str, str]) -> None:
        self._regressed, self._models = regressed, models

    def __getitem__(self, header: str) -> tuple[str | None, ...]:
        return self._cells[header]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def __reduce__(self) -> tuple[object, ...]:
        return frozendict, (self._cells,)  # the loaded tables cannot be pickled

    @cached_property
    def _cells(self) -> dict[str, tuple[str | None, ...]]:
        frames = []
        for observations, indices in self._regressed:
            if observations.load_row_details is None or observations.load_row_ids is None:
                return {}
            frame, others = observations.load_row_details(indices), observations.outputs.keys() - self._models
            own_prefixes, prefixes = (tuple(f"{m}: " for m in models) for models in (self._models, others))
            excluded = (h for h in frame.columns if h in others or h.startswith(prefixes))
            frames.append(frame.drop(h for h in excluded if not f"{h}: ".startswith(own_prefixes)))
        return {series.name: tuple(series.to_list()) for series in pl.concat(frames, how="diagonal")}


def _find_regressed_rows(estimates: ModelEstimates, baseline: str, candidate: str) -> IntArray | None:
    observations = estimates.observations
    if observations.human_scores:
        return None
    before, after, truth = (
        observations.outputs[baseline],
        observations.outputs[candidate],
        observations.target.truth,
    )
    if estimates.metric.input_type is InputType.LABELS and not observations.reduction:
        return np.flatnonzero((before == truth) & (after != truth))
    if estimates.metric.input_type is InputType.TEXT and not observations.reduction:
        return np.flatnonzero(before[:, 0] > after[:, 0])  # the first count marks an exact match
    design = observations.design  # over several runs, an item regresses if it is correct less often
    has_binary_runs = isinstance(design, CrossedDesign) and np.isin(design.run_scores[baseline], (0, 1)).all()
    if not (estimates.is_binary or has_binary_runs):
        return None
    return np.flatnonzero(_compute_gains(estimates, baseline, candidate) < 0)


def _compute_gains(estimates: ModelEstimates, baseline: str, candidate: str) -> FloatArray:
    return estimates.gain_sign * (estimates.row_values[candidate] - estimates.row_values[baseline])


def _format_row_ids(estimates: ModelEstimates, indices: IntArray) -> list[str]:
    if (load_row_ids := estimates.observations.load_row_ids) is None:
        return []
    values = (row_ids := load_row_ids(indices)).to_list()
    return [f"{row_ids.name} {number}" for number in values] if row_ids.dtype.is_integer() else values
