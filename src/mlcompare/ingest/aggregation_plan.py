"""Decides whether the rows are aggregated, and which columns define their groups."""

from collections.abc import Sequence

from mlcompare.errors import format_value
from mlcompare.ingest.column_names import parse_summary_metric
from mlcompare.ingest.schema import OutputKind, TableSchema
from mlcompare.ingest.time_roles import is_time_declared
from mlcompare.limits import RowsRequiredError
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.scoring.metric import InputType, Metric, RowMean
from mlcompare.scoring.ratio import parse_ratio_name
from mlcompare.scoring.registry import find_metric
from mlcompare.tables.column import normalize_name
from mlcompare.tables.factorization import factorize_columns

# Local rows below this count are loaded, unless they are labels in one table, whose counts lose nothing.
MIN_STREAMED_ROWS = 2_000_000
_MAX_DISCRETE_LEVELS = 100  # in the preview
_MAX_DISTINCT_FRACTION = 0.9  # of the rows of the preview


def is_aggregated(schemas: Sequence[TableSchema], options: Options, preset: Preset) -> bool:
    tables = [schema.source.table for schema in schemas]
    if preset.retains_row_ids or any(
        s.source.adapted.is_evaluation_log or s.roles.total is not None for s in schemas
    ):
        return False
    if any(table.engine or table.estimate_row_count() >= MIN_STREAMED_ROWS for table in tables):
        return True
    is_one_table = len(tables) == 1 and tables[0].is_large and not schemas[0].roles.series_indices
    if not is_one_table or preset.prefers_rows or any(find_continuous_columns(schemas, options)):
        return False
    # The labels of many models rarely repeat in full, so grouping them would only cost time.
    codes = [schemas[0].preview[index].factorization.codes for index in list_value_columns(schemas[0])]
    return not codes or factorize_columns(codes).distinct_count < _MAX_DISTINCT_FRACTION * len(codes[0])


def find_continuous_columns(schemas: Sequence[TableSchema], options: Options) -> list[list[int]]:
    """Return, for each table, the columns with too many values to group by."""
    truths = [schema.preview[schema.roles.truth] for schema in schemas if schema.roles.truth is not None]
    metrics = [find_metric(name) if isinstance(name, str) else None for name in options.metric]
    is_regression = bool(metrics) and all(m and m.input_type is InputType.REGRESSION for m in metrics)
    has_counts = is_regression or not truths  # integers are amounts, not classes

    def is_continuous(index: int, schema: TableSchema) -> bool:
        if not (column := schema.preview[index]).is_numeric or options.values == "labels":
            return False
        is_operand = index in list_ratio_operands(schema, options)
        is_amount = (has_counts or is_operand) and index not in schema.roles.grouping.values()
        has_many_levels = column.factorization.distinct_count > _MAX_DISCRETE_LEVELS
        return has_many_levels and is_amount if column.is_integer else True

    return [[index for index in list_read_columns(s, options) if is_continuous(index, s)] for s in schemas]


def list_value_columns(schema: TableSchema) -> list[int]:
    truth = [] if schema.roles.truth is None else [schema.roles.truth]
    return [*dict.fromkeys([*truth, *(output.index for output in schema.outputs)])]


def list_read_columns(schema: TableSchema, options: Options) -> list[int]:
    return [*dict.fromkeys([*list_value_columns(schema), *list_ratio_operands(schema, options)])]


def list_ratio_operands(schema: TableSchema, options: Options) -> list[int]:
    """The columns that a `ratio:` metric may read."""
    names = [normalize_name(operand) for name in options.metric for operand in parse_ratio_name(str(name))]
    columns = (c for c in schema.preview.values() if c.is_numeric and c.index not in schema.roles.key_indices)
    return [column.index for column in columns if any(name in column.normalized_name for name in names)]


def list_join_columns(schema: TableSchema) -> tuple[int, ...]:
    """Ids can restart in each task. Within one, they must be unique across its folds and runs."""
    keys = schema.roles.keys
    return (*keys.get("dataset", ()), *keys["sample"]) if "sample" in keys else ()


def validate_design(schemas: Sequence[TableSchema], options: Options, preset: Preset) -> None:
    """Groups have no order and no identity, which some designs and joins need."""
    is_joined = len(schemas) > 1 or bool(schemas[0].roles.series_indices)
    for schema in schemas:
        roles = schema.roles
        if roles.temporal.indices or is_time_declared(options):
            raise RowsRequiredError("they are time steps")
        for title in (format_value(schema.preview[index].title) for index in roles.possible_time):
            raise RowsRequiredError(
                f"{title} may order them in time (--rows samples declares that it does not)"
            )
        if options.sequential or options.human_score or schema.source.adapted.output_columns:
            raise RowsRequiredError("this design reads each item")
        has_outer_key = bool(roles.keys.keys() - {"sample"}) or options.rows not in (None, "samples")
        has_scores = any(
            output.kind is OutputKind.PRECOMPUTED and not schema.preview[output.index].is_binary
            for output in schema.outputs
        )
        are_items = "sample" in roles.keys and "epoch" not in roles.keys and options.rows in (None, "samples")
        if has_outer_key and not are_items and (is_joined or has_scores or "sample" in roles.keys):
            raise RowsRequiredError("they are folds, runs, tasks or epochs")
        if is_joined and not (preset.is_paired and "sample" in roles.keys):
            raise RowsRequiredError("no key pairs them")
    if len({len(list_join_columns(schema)) for schema in schemas}) > 1:
        raise RowsRequiredError("the keys of the tables have different columns")


def validate_metrics(schemas: Sequence[TableSchema], options: Options, preset: Preset) -> None:
    """For continuous columns. It only saves a scan: the bound metrics are validated again."""
    if not preset.accepts_moments:
        raise RowsRequiredError(f"the {preset.command} command reads each value")
    truths = [schema.preview[schema.roles.truth] for schema in schemas if schema.roles.truth is not None]
    outputs = [schema.preview[output.index] for schema in schemas for output in schema.outputs]
    is_default = (
        not (options.metric or options.cost or preset.requires_binary_outcomes) and options.threshold is None
    )
    has_only_scores = all(column.is_fraction and not column.is_integer for column in outputs)
    if is_default and truths and has_only_scores and (truths[0].is_integer or not truths[0].is_numeric):
        raise RowsRequiredError("the default metric of scores, roc_auc, is not a function of sums over rows")
    for name in options.metric:
        metric = find_metric(parse_summary_metric(name)[0] or name) if isinstance(name, str) else None
        is_computed = truths or (metric and metric.input_type is InputType.PRECOMPUTED)
        if metric and is_computed and metric.input_type is not InputType.LABELS:
            validate_additive_metric(metric, options)


def validate_additive_metric(metric: Metric, options: Options) -> None:
    if not (metric.row_terms or isinstance(metric.estimator, RowMean)) or metric.name == "mase":
        raise RowsRequiredError(f"{metric.name} is not a function of sums over rows")
    if metric.row_terms and options.ci == "bca":
        raise RowsRequiredError("--ci bca reads each value")
    is_binary = metric.input_type is InputType.RANKING_SCORES  # its counts lose nothing
    tests = (None, "cluster", "bootstrap" if metric.row_terms else "t")
    if not (is_binary or options.test in tests) or options.count:
        raise RowsRequiredError(
            f"{'--count' if options.count else f'--test {options.test}'} reads each value"
        )
