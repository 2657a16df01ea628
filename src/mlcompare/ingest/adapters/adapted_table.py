"""A table in the common layout, with what its adapter knows about the producer."""

from collections.abc import Mapping

from mlcompare.diagnostics import Diagnostic
from mlcompare.records import define_record
from mlcompare.tables.table import Table


@define_record
class AdaptedTable:
    table: Table
    layout: str = ""  # the name of the export; empty if no adapter matched
    ignored_columns: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    partition_columns: tuple[str, ...] = ()  # each combination is compared separately, on all its metrics
    omits_constant_partitions: bool = False  # a partition column with one value does not label the results
    has_sklearn_scorers: bool = False  # for scikit-learn scorers, higher is always better
    # Whether higher is better, as the producer documents it, by metric name as spelled in `table`.
    metric_directions: Mapping[str, bool] = frozendict()
    is_evaluation_log: bool = False  # without --metric, every score is compared
    # The model and the metric of each output by header, if they are known. A prediction has the metric "".
    output_columns: Mapping[str, tuple[str | None, str]] = frozendict()
    truth_column: str | None = None  # read only together with `output_columns`, as is `sample_column`
    sample_column: str | None = None
    corpus_metrics: frozenset[str] = frozenset()  # their rows may have an `aggregation` and its `components`
    unreproduced_metrics: tuple[str, ...] = ()  # the producer reports a value that is not compared
    model_name: str | None = None  # as the log records it
    count_column: str | None = None  # frequency weights
    fingerprint_column: str | None = None  # must be equal between files, row by row
    failed_models: tuple[str, ...] = ()  # excluded in whole or in part because their runs or fits failed
    start_times: Mapping[str, str] = frozendict()  # of the first run of each model; sorts chronologically
