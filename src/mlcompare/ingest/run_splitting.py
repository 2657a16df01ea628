"""Presents each training run as a model of its own, so that the join pairs all runs on the items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mlcompare import limits
from mlcompare.designs.reduction import RunsByModel
from mlcompare.ingest.intermediates import (
    JoinKey,
    MetricBinding,
    Partition,
    RowSelection,
    combine_key_codes,
)
from mlcompare.records import define_record
from mlcompare.tables.factorization import count_distinct, factorize_values, group_rows_by_code

_MIN_FILL = 0.8  # of the table of runs by items; with less, each run has a test set of its own


@define_record
class RunSplit:
    partition: Partition  # without the run key
    bindings: Sequence[MetricBinding]  # with the names of runs in place of models
    runs_by_model: RunsByModel
    has_matched_runs: bool  # all models have the same labels, so the run can also be part of the join key

    @classmethod
    def from_partition(cls, partition: Partition, bindings: Sequence[MetricBinding]) -> Self | None:
        """None unless the runs are evaluated on the same items, or can be paired in no other way."""
        keys = dict(partition.keys)
        if not {"run", "sample"} <= keys.keys() <= {"dataset", "run", "sample", "epoch"}:
            return None
        run_key = keys.pop("run")
        outputs = [*binding.outputs for binding in bindings] or partition.outputs
        selections = dict.fromkeys(output.selection for output in outputs)
        if any(s.table not in key.codes or not len(s.rows) for key in keys.values() for s in selections):
            return None
        runs = {selection: _split_selection(selection, run_key) for selection in selections}
        has_matched_runs = len({tuple(labels) for labels in runs.values()}) == 1
        run_counts = [len(labels) for labels in runs.values()]
        has_shared_items = all(
            len(s.rows) >= _MIN_FILL * count_distinct(combine_key_codes(s, keys, [*keys])) * len(runs[s])
            for s in selections
        )
        if not 1 < max(run_counts) <= limits.MAX_MODELS or (has_matched_runs and not has_shared_items):
            return None
        runs_by_model: dict[str, dict[str, str]] = {}
        for output in outputs:
            names = runs_by_model.setdefault(output.model, {})
            for label in runs[output.selection]:
                names[label] = f"{output.model} ({run_key.title} {label})" if label else output.model

        def split_binding(binding: MetricBinding) -> MetricBinding:
            by_run = {
                name: [
                    replace(o, model=name, selection=_get_run(runs[o.selection], label, o.selection))
                    for o in outputs
                ]
                for model, outputs in binding.outputs_by_model.items()
                for label, name in runs_by_model[model].items()
            }
            return replace(binding, outputs_by_model=by_run)

        return cls(
            replace(partition, keys=keys), [*map(split_binding, bindings)], runs_by_model, has_matched_runs
        )


def _get_run(runs: Mapping[str, RowSelection], label: str, selection: RowSelection) -> RowSelection:
    """A run that lacks one of several metrics has no rows for it, which the join reports."""
    return runs.get(label) or replace(selection, rows=selection.rows[:0])


def _split_selection(selection: RowSelection, key: JoinKey) -> dict[str, RowSelection]:
    """By label, in sorted order. A table without the key holds one run, with the label ""."""
    if selection.table not in key.codes:
        return {"": selection}
    runs = factorize_values(key.get_codes(selection))
    labels = key.get_text(selection.table, selection.rows[runs.first_rows]).fill_null("").to_list()
    groups = group_rows_by_code(runs.codes, runs.distinct_count)
    return {
        labels[index]: RowSelection(
            selection.table, selection.rows[groups[index]], f"{selection.title} ({key.title} {labels[index]})"
        )
        for index in np.argsort(labels)
    }
