"""The properties of the joined rows from which their design is inferred."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.intermediates import (
    JoinKeys,
    JoinPlan,
    JoinResult,
    MetricBinding,
)
from mlcompare.options import Options
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, Quantile
from mlcompare.tables.factorization import count_distinct


class SampleReason(Enum):
    """Evidence that each row is one sample. The value is its description in the report."""

    PREDICTIONS = "each row holds one prediction per model"
    BINARY_SCORES = "the scores are all 0 or 1"
    QUANTILE = "a quantile is computed over samples"
    AGGREGATED_ROWS = "there are too many rows for folds or runs"
    COUNT_OPTION = "--count gives the sample count of each row"
    CLUSTER_TOTALS = "each row holds the totals of a cluster"
    CLUSTERS = "the rows are clustered"


@define_record
class DesignFeatures:
    """The properties of the joined rows that determine their design."""

    joined: JoinResult
    weights: FloatArray
    sample_reason: SampleReason | None
    keys: JoinKeys
    codes: Mapping[KeyRole, IntArray]  # of the keys that vary among the joined rows
    fold_names: Sequence[str]  # per row; empty without a fold key
    input_fold_count: int  # before any row was dropped
    has_named_sample_key: bool

    @classmethod
    def from_join(
        cls,
        joined: JoinResult,
        plan: JoinPlan,
        keys: JoinKeys,
        weights: FloatArray,
        sample_reason: SampleReason | None,
        options: Options,
    ) -> Self:
        codes: dict[KeyRole, IntArray] = {}
        fold_names, fold_count, has_named_sample_key = [], 0, False
        for role, key in keys.items():
            selection = next((selection for selection in joined.rows if selection.table in key.codes), None)
            if selection is None or role in plan.averaged:
                continue
            table, rows = selection.table, joined.rows[selection]
            is_cluster = options.cluster and table.roles.cluster in table.roles.keys[role]
            if (is_cluster and role != "sample") or ((values := key.codes[table][rows]) == values[0]).all():
                continue
            codes[role] = values
            match role:
                case "fold":
                    fold_names = key.get_text(table, rows).to_list()
                    fold_count = count_distinct(key.get_codes(selection))
                case "run":
                    codes[role] = key.get_text(table, rows).rank("dense").to_numpy().astype(np.int64)
                case "sample":
                    has_named_sample_key = table.roles.has_named_sample_key
        return cls(joined, weights, sample_reason, keys, codes, fold_names, fold_count, has_named_sample_key)


def find_sample_reason(
    bindings: Sequence[MetricBinding], keys: JoinKeys, options: Options
) -> SampleReason | None:
    table, outer_keys = bindings[0].outputs[0].selection.table, keys.keys() - {"sample"}
    # The operands of a ratio can be the totals of a fold, run or data set, as scores can.
    score_types = {InputType.PRECOMPUTED, InputType.RATIO} if outer_keys else {InputType.PRECOMPUTED}
    if any(binding.metric.input_type not in score_types for binding in bindings):
        return SampleReason.PREDICTIONS
    if any(all(output.column.is_binary for output in binding.outputs) for binding in bindings):
        return SampleReason.BINARY_SCORES
    if not outer_keys and any(isinstance(binding.metric.estimator, Quantile) for binding in bindings):
        return SampleReason.QUANTILE
    if table.batch.frequency_weights is not None:
        return SampleReason.AGGREGATED_ROWS
    if table.roles.has_cluster_totals:
        return SampleReason.CLUSTER_TOTALS
    if options.count:
        return SampleReason.COUNT_OPTION
    cluster, key_indices = table.roles.cluster, table.roles.keys
    if options.no_cluster or cluster is None or key_indices.get("sample") == (cluster,):
        return None
    # The scores have no outer key, or --cluster names the only one.
    return SampleReason.CLUSTERS if all(cluster in key_indices.get(role, ()) for role in outer_keys) else None
