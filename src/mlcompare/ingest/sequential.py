"""Selects the rows of a running evaluation for --sequential: the longest complete prefix of the order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from mlcompare.arrays import Array, BoolArray
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.sequential import SequentialDesign
from mlcompare.errors import InputError, format_value
from mlcompare.ingest import join, join_errors
from mlcompare.ingest.intermediates import (
    InferredDesign,
    JoinPlan,
    JoinResult,
    MetricBinding,
    ModelColumn,
    Partition,
    RowSelection,
)
from mlcompare.options import Options
from mlcompare.results.sequential import SequentialProgress
from mlcompare.scoring.metric import InputType, RowMean
from mlcompare.stats.sequential import compute_sort_keys

_LAST_KEY = np.iinfo(np.uint64).max
_PARTIAL_BASELINE_ALPHA = 1e-9


class RunningJoin:
    """The join of the baseline, which has every row, with candidates that have the first rows."""

    def __init__(
        self,
        selections: Sequence[RowSelection],
        partition: Partition,
        plan: JoinPlan,
        bindings: Sequence[MetricBinding],
        options: Options,
    ) -> None:
        _validate_input(plan, bindings, options)
        self._is_pooled = options.aggregate == "micro"
        joined = join.join_rows(selections, partition, plan, replace(options, missing="drop"))
        baseline, *candidates = bindings[0].outputs_by_model
        outputs = [output for binding in bindings for output in binding.outputs]
        self._selection = first = outputs[0].selection
        text = partition.keys["sample"].cells[first.table].cast(pl.String)
        ids = text.gather(first.rows).drop_nulls()
        self._sort_keys = np.zeros(len(text), np.uint64)  # by row of the baseline's table
        self._sort_keys[first.rows] = compute_sort_keys(text.gather(first.rows).to_list(), options.seed)
        is_planned = (joined.rows[first] >= 0) & text.is_not_null().to_numpy()[joined.rows[first]]
        keys = self._sort_keys[joined.rows[first]]
        if (keys[is_planned].max(initial=0) / _LAST_KEY) ** ids.n_unique() < _PARTIAL_BASELINE_ALPHA:
            raise InputError(
                f"--sequential needs every item of the baseline, but {format_value(baseline)} has only the "
                "first items of the sequential order. Complete its evaluation, or use another --seed."
            )
        is_prefix, is_evaluated = is_planned.copy(), is_planned.copy()
        for model in candidates:
            own = [output for output in outputs if output.model == model]
            is_done = is_planned & np.all([_find_results(joined, output, first) for output in own], axis=0)
            if options.missing != "error":  # an empty cell before the last result is a missing result
                is_present = is_planned & (joined.rows[own[0].selection] >= 0)
                is_done |= is_present & (keys < keys[is_done].max(initial=0))
            is_prefix &= (is_own := is_planned & (keys < keys[is_planned & ~is_done].min(initial=_LAST_KEY)))
            is_evaluated &= is_done
            if 2 * is_own.sum() < is_done.sum():
                next_id = text[int(joined.rows[first][_find_first(is_planned & ~is_done, keys)])]
                raise _create_order_error(model, is_own, is_done, next_id, options)
        is_pending = is_planned & ~is_prefix
        self.progress = SequentialProgress(
            evaluated=int(is_prefix.sum()),
            total=int(is_planned.sum()),
            out_of_order=int((is_evaluated & is_pending).sum()),
            next_id=text[int(joined.rows[first][_find_first(is_pending, keys)])]
            if is_pending.any()
            else None,
        )
        if self.progress.evaluated < 2 and self.progress.is_running:
            raise InputError("--sequential needs the results of at least the first two items of the order.")
        self.joined = joined.select_rows(~is_pending)
        if missing := [*join_errors.describe_missing_keys(self.joined, partition.keys, plan, options)]:
            raise join_errors.combine_join_errors(missing, [], [])

    def apply_design(self, inferred: InferredDesign, joined: JoinResult) -> InferredDesign:
        """`joined` holds the rows that remain after --missing."""
        nested = inferred.design if isinstance(inferred.design, NestedDesign) and self._is_pooled else None
        design = nested.inner if nested else inferred.design
        if title := inferred.cluster_title:
            raise InputError(
                f"--sequential needs independent samples, but {format_value(title)} groups them into "
                "clusters. Evaluate every item, and omit --sequential."
            )
        if type(design) is not IndependentDesign or design.unit != "samples":
            raise InputError(
                f"--sequential needs independent samples, but these are {design.row_noun}s. Omit it; or, if "
                "each row is a different item, pass --rows samples.",
                *([{"rows": "samples"}] if design.is_assumed else []),
            )
        pending_count = self.progress.total - self.progress.evaluated
        sequential = SequentialDesign(
            unit="samples",
            sort_keys=self._sort_keys[joined.rows[self._selection]],
            fraction=joined.row_count / (joined.row_count + pending_count),
            progress=self.progress,
        )
        return replace(inferred, design=replace(nested, inner=sequential) if nested else sequential)


def _validate_input(plan: JoinPlan, bindings: Sequence[MetricBinding], options: Options) -> None:
    if options.human_score or options.count:
        raise InputError(
            f"--sequential cannot be combined with --{'count' if options.count else 'human-score'}."
        )
    if len(bindings[0].outputs_by_model) < 2:
        raise InputError("--sequential needs a baseline, whose rows are the planned items. Give one.")
    if "sample" not in plan.matched or plan.is_positional:
        raise InputError("--sequential orders the items by their ids. Name the column of ids with --id.")
    if "dataset" in plan.matched and options.aggregate != "micro" and options.rows != "samples":
        message = "--sequential cannot average over tasks. Pass --aggregate micro to pool their items."
        raise InputError(message, {"aggregate": "micro"})
    for binding in bindings:
        metric, estimator = binding.metric, binding.metric.estimator
        if not isinstance(estimator, RowMean) or estimator.is_root:
            raise InputError(
                f"--sequential needs a mean over the items, such as accuracy, and {metric.name} is not one. "
                "Apply its rule in a separate gate, once every item is evaluated."
            )
        is_bounded = metric.bounds == (0, 1)
        if metric.input_type is InputType.PRECOMPUTED:
            scores = np.concatenate([o.column.values[o.selection.rows] for o in binding.outputs])
            is_bounded = not ((scores > 1) | (scores < 0)).any()
        if not is_bounded:
            raise InputError(
                f"--sequential needs scores from 0 to 1, which {metric.name} exceeds. Rescale the scores by "
                "bounds that are known in advance, or apply its rule once every item is evaluated."
            )


def _find_results(joined: JoinResult, output: ModelColumn, baseline: RowSelection) -> BoolArray:
    """Return the mask of the joined rows that have a result, in every epoch if there are several."""
    column, rows = output.column, joined.rows[output.selection]
    is_valid = ~(np.isnan(column.values) if column.is_numeric else column.null_mask)
    if not joined.replicates:
        return (rows >= 0) & is_valid[rows]
    rows, joined_rows = joined.replicates[output.selection]
    counts = np.bincount(joined_rows[is_valid[rows]], minlength=joined.row_count)
    expected = np.bincount(joined.replicates[baseline][1], minlength=joined.row_count)
    return np.asarray(counts >= expected.clip(1, int(counts.max(initial=1))))


def _find_first(mask: BoolArray, keys: Array) -> int:
    return int(np.where(mask, keys, _LAST_KEY).argmin())


def _create_order_error(
    model: str, is_prefix: BoolArray, is_done: BoolArray, next_id: str, options: Options
) -> InputError:
    return InputError(
        f"the items of {format_value(model)} are not in the sequential order: only {is_prefix.sum():,} of "
        f"its {is_done.sum():,} results precede {format_value(next_id)}, which has none. Early stopping is "
        f'valid only in ascending order of SHA-256 of "{options.seed}:ID", which `mlcompare split FILE '
        f"--method sequential{f' --seed {options.seed}' * bool(options.seed)}` prints."
    )
