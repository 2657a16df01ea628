"""Selects the decoder for the input type of a metric."""

from collections.abc import Callable, Sequence

import numpy as np

from mlcompare.designs.observations import Observations, PartitionKey
from mlcompare.diagnostics import Diagnostic
from mlcompare.errors import InputError, format_list, format_option
from mlcompare.ingest.dataset_labels import label_datasets
from mlcompare.ingest.decoders import classification, forecasts, passthrough, precomputed, text
from mlcompare.ingest.decoders.context import DecodedOutputs, DecodingContext
from mlcompare.ingest.imputation import impute_worst_results
from mlcompare.ingest.intermediates import MetricBinding
from mlcompare.ingest.pass_metrics import reduce_samples
from mlcompare.scoring.metric import InputType

_DECODERS: frozendict[InputType, Callable[[MetricBinding, DecodingContext], DecodedOutputs]] = frozendict(
    {
        InputType.PRECOMPUTED: precomputed.decode_precomputed,
        InputType.LABELS: classification.decode_labels,
        InputType.RANKING_SCORES: classification.decode_class_scores,
        InputType.PROBABILITIES: classification.decode_class_scores,
        InputType.RATIO: passthrough.decode_ratio,
        InputType.REGRESSION: forecasts.decode_forecasts,
        InputType.TEXT: text.decode_text,
        InputType.RAW: passthrough.decode_raw,
    }
)


def decode_observations(
    binding: MetricBinding, context: DecodingContext, partition: PartitionKey = ()
) -> tuple[Observations, Sequence[Diagnostic]]:
    decoded = _DECODERS[binding.metric.input_type](binding, context)
    observations = Observations(
        metric=decoded.metric,
        target=decoded.target,
        outputs=decoded.outputs,
        weights=context.matched.weights,
        design=context.matched.inferred.design,
        load_row_ids=context.matched.load_row_ids,
        load_row_details=context.matched.load_row_details,
        partition=partition,
        is_percent=decoded.is_percent,
        datasets=label_datasets(binding, context.matched),
    )
    observations = impute_worst_results(observations, binding, context.matched)
    return reduce_samples(observations, binding, context.matched.joined), decoded.diagnostics


def validate_binary_outcomes(observations: Observations) -> None:
    metric, outputs = observations.metric, observations.outputs
    if metric.input_type is InputType.PRECOMPUTED:
        if models := [model for model, values in outputs.items() if not np.isin(values, (0, 1)).all()]:
            raise InputError(
                "McNemar's test needs a binary outcome for each row, but the scores of "
                f"{format_list(models, 3)} include values other than 0 and 1. Use the paired command for "
                "scores, or pass --truth if these are predictions.",
                {"command": "paired"},
            )
    elif metric.name not in ("accuracy", "error_rate"):
        raise InputError(
            f"McNemar's test compares correct and incorrect predictions, not {metric.name}. Use the "
            f"bootstrap command with {format_option('--metric', metric.name)}.",
            {"command": "bootstrap"},
        )
