"""What distinguishes the commands that share the ingestion and comparison pipeline."""

from collections.abc import Mapping

from mlcompare.records import define_record


@define_record(kw_only=True)
class Preset:
    command: str  # copied to the result; no code below the API branches on it
    is_paired: bool = True  # otherwise the rows of each model are an independent sample
    allows_single_model: bool = False
    infers_model_column: bool = True  # an ambiguous column such as `variant` may name the models
    prefers_datasets: bool = False  # rows without a key are data sets
    requires_binary_outcomes: bool = False
    evaluates_all_metrics: bool = False
    retains_row_ids: bool = False  # disables the aggregation of rows
    row_reason: str = ""  # why, if aggregation was attempted
    prefers_rows: bool = False  # local rows are aggregated only if they are too many to load
    accepts_moments: bool = False  # the moments of continuous row losses suffice for the default tests
    adds_bootstrap_test: bool = False
    adds_permutation_test: bool = False
    compares_to_baseline_only: bool = False  # the models are not ranked
    is_brief: bool = False  # run only the tests that a decision needs
    refuses_assumptions: bool = False  # not even a conservative assumption may decide the outcome
    judges_every_model: bool = False  # an empty or failed model is an error, and every task is a slice
    imputes_baseline: bool = True  # otherwise --missing worst drops the rows that the first model lacks
    baseline_run_count: int = 1  # while runs are joined as if they were models
    directions: Mapping[str, bool] = frozendict()  # that a policy declares, by metric; for --missing worst
    reports_method: bool = False
