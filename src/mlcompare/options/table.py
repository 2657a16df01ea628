"""The declaration of every option. The click options, docstrings and type checks are generated from it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import field, fields
from typing import Any, Literal, Self, get_args

from mlcompare.errors import InputError
from mlcompare.facts import Overrides, format_flag
from mlcompare.limits import MAX_RESAMPLES
from mlcompare.methods import METHODS
from mlcompare.options import value_types as types
from mlcompare.options.value_types import Margin, ValueType
from mlcompare.records import define_record

type SamplingUnit = Literal["folds", "runs", "datasets", "samples", "time_steps", "votes"]
type RowUnit = SamplingUnit | Literal["tasks"]  # `rows_are` in the JSON report
type Correction = Literal["holm", "bonferroni", "bh", "none"]
type MissingPolicy = Literal["error", "drop", "worst"]
type BinaryEncoding = Literal["labels", "correct"]
type IntervalMethod = Literal["percentile", "bca"]
type SplitScheme = Literal["kfold", "holdout", "5x2", "bootstrap", "sequential"]
type Aggregation = Literal["macro", "micro", "ranks"]
type MetricFunction = Callable[[Any, Any], float]  # (truth, predictions)
type ProgressCallback = Callable[[str, int, int], None]  # (task, completed steps, total steps)

# Defaults of fields that stay None when unset, because the analysis depends on whether they were set.
DEFAULT_FOLD_COUNT = 10
DEFAULT_TEST_FRACTION = 0.2
DEFAULT_THRESHOLD = 0.5


@define_record
class OptionSpec:
    value_type: ValueType
    metavar: str  # unused for a boolean or for two choices, which the help lists
    help: str
    help_by_command: Mapping[str, str] = frozendict()
    is_policy_key: bool = True  # may be set in a gate's policy file

    def get_help(self, command: str) -> str:
        return self.help_by_command.get(command, self.help)


def format_choices(choices: tuple[str, ...], default: object = None) -> str:
    *leading, last = (f"{choice} (default)" if choice == default else choice for choice in choices)
    return f"{', '.join(leading)} or {last}"


def _declare(
    value_type: ValueType,
    metavar: str,
    help: str,
    default: object = None,
    *,
    is_policy_key: bool = True,
    **help_by_command: str,
) -> Any:
    """Create a field of `Options`. Help texts may contain `{default}` and `{choices}`."""
    choices = format_choices(value_type.choices, default) if value_type.choices else ""
    help = help.format(default=default, choices=choices)
    help_by_command = {command: text.format(default=default) for command, text in help_by_command.items()}
    spec = OptionSpec(value_type, metavar, help, help_by_command, is_policy_key)
    default = () if value_type.is_repeatable else default
    return field(default=default, metadata={"spec": spec})


def _declare_non_policy(*arguments: Any, **help_by_command: Any) -> Any:
    return _declare(*arguments, is_policy_key=False, **help_by_command)


def _create_literal_type(alias: Any) -> ValueType:
    return types.create_choice_type(get_args(alias.__value__))


_ROWS, _CORRECTION = _create_literal_type(SamplingUnit), _create_literal_type(Correction)
_MISSING, _VALUES = _create_literal_type(MissingPolicy), _create_literal_type(BinaryEncoding)
_CI, _METHOD = _create_literal_type(IntervalMethod), _create_literal_type(SplitScheme)
_AGGREGATE = _create_literal_type(Aggregation)
_TEST = types.create_choice_type(
    tuple(key for key, info in METHODS.items() if info.is_selectable), unpaired=("welch", "mann_whitney")
)


@define_record(kw_only=True)
class Options:
    """The parsed options of one command."""

    sheet: str | None = _declare(types.NAME, "NAME", "The worksheet to read from a workbook.")
    transpose: bool = _declare(types.BOOLEAN, "", "The models are in rows, not columns.", False)
    encoding: str | None = _declare(types.TEXT, "NAME", "The text encoding, if it is not detected.")
    # (column, value) pairs; several values of one column are alternatives.
    where: tuple[tuple[str, str], ...] = _declare(
        types.CONDITIONS, "COL=VALUE", "Keep only the matching rows."
    )
    missing: MissingPolicy = _declare(
        _MISSING, "", "How to handle missing or unparsable values. Default: {default}.", "error"
    )
    input: tuple[str, ...] = _declare(
        types.NAMES, "NAME=GLOB", "All files that match GLOB hold the model NAME."
    )
    ignore: tuple[str, ...] = _declare(
        types.NAMES, "COL", "A column that has no role. Applied before --transpose."
    )
    model: tuple[str, ...] = _declare(types.LABELS, "NAME", "Use only these models, in this order.")
    baseline: str | None = _declare(types.LABEL, "NAME", "Compare every other model with this one.")
    model_column: tuple[str, ...] = _declare(types.NAMES, "COL", "The column of model names in a long table.")
    id: tuple[str, ...] = _declare(
        types.NAMES,
        "COL",
        "The key column that pairs the rows.",
        split="The column that identifies each row.",
    )
    count: str | None = _declare(
        types.NAME, "COL", "The column of frequency weights: how many rows each row represents."
    )

    metric: tuple[str | MetricFunction, ...] = _declare(
        types.METRICS, "NAME", "The metric to compute, or the column of scores to use."
    )
    higher_is_better: bool | None = _declare(types.BOOLEAN, "", "A higher score is better.")
    truth: Any = _declare(
        types.TABLE_SOURCE, "COL|FILE", "The true labels or values: a column, or a file joined by id."
    )
    values: BinaryEncoding | None = _declare(
        _VALUES, "", "Whether columns of 0 and 1 are predicted labels or correctness."
    )
    positive: str | None = _declare(types.LABEL, "LABEL", "The positive class. Default: 1, True or yes.")
    threshold: float | None = _declare(
        types.create_float_type(-math.inf, math.inf, "0.5"),
        "X",
        f"A score at or above this predicts the positive class. Default: {DEFAULT_THRESHOLD}.",
    )
    # (true label, predicted label, cost) triples.
    cost: tuple[tuple[str, str, float], ...] = _declare(
        types.COSTS, "TRUTH:PRED=X", "The cost of one misclassification; the others cost 1."
    )
    label_separator: str | None = _declare(
        types.TEXT, "CHAR", "Each cell holds a set of labels, separated by this character."
    )
    tokenize: str | None = _declare(
        types.TEXT, "NAME", "The tokenizer of text metrics, such as zh for Chinese or ja-mecab for Japanese."
    )
    train: Any = _declare(types.TABLE_SOURCE, "FILE", "The training series, which scale the errors of MASE.")
    season: int | None = _declare(
        types.create_integer_type(1), "M", "The seasonal period of MASE, in time steps. Default: 1."
    )

    rows: SamplingUnit | None = _declare(_ROWS, "KIND", "The sampling unit: {choices}.")
    folds: int | None = _declare(
        types.create_integer_type(2),
        "K",
        "The rows are folds of a K-fold cross-validation, repeated or not.",
        simulate=f"The rows are folds of a K-fold cross-validation. Default: {DEFAULT_FOLD_COUNT}.",
        split=f"The number of folds. Default: {DEFAULT_FOLD_COUNT}.",
    )
    test_fraction: float | None = _declare(
        types.create_float_type(0, 1, "0.2"),
        "F",
        "The rows are random splits with this test fraction.",
        split=f"The fraction of rows to hold out. Default: {DEFAULT_TEST_FRACTION}.",
    )
    cluster: str | None = _declare(
        types.NAME, "COL", "The cluster column: rows with equal values are dependent."
    )
    no_cluster: bool = _declare(types.BOOLEAN, "", "Ignore an inferred cluster column.", False)
    time: str | None = _declare(types.NAME, "COL", "The time column: the rows are serially dependent.")
    series: str | None = _declare(types.NAME, "COL", "The column that identifies each time series.")
    horizon: int | None = _declare(
        types.create_integer_type(1),
        "H",
        "The forecast horizon, in time steps. Default: from the input, or 1.",
    )
    run: str | None = _declare(types.NAME, "COL", "The column of training runs, such as seeds.")
    dataset: str | None = _declare(types.NAME, "COL", "The column of tasks or data sets.")
    aggregate: Aggregation | None = _declare(
        _AGGREGATE,
        "KIND",
        "How to combine tasks: {choices}. Default: macro for items, ranks for folds or runs.",
    )
    winner: str | None = _declare(types.NAME, "COL", "The rows are pairwise votes, with this outcome column.")
    human_score: str | None = _declare(
        types.NAME, "COL", "Human scores of a random subset, which correct the judge's scores."
    )
    by: tuple[str, ...] = _declare(
        types.NAMES,
        "COL",
        "Also compare within each value of this column.",
        describe="Summarise separately for each value of this column.",
    )

    alpha: float = _declare(
        types.ALPHA, "X", "The significance level (type I error rate). Default: {default}.", 0.05
    )
    test: str | None = _declare(
        _TEST,
        "KEY",
        "The primary test: any key of `tests` in the JSON.",
        unpaired="The primary test. Default: welch.",
    )
    correction: Correction = _declare(
        _CORRECTION, "NAME", "The multiple-testing correction: {choices}.", "holm"
    )
    resamples: int = _declare(
        types.create_integer_type(100, MAX_RESAMPLES, "More resamples would not change the result."),
        "N",
        "The number of bootstrap and permutation resamples. Default: {default}.",
        10_000,
        chi2="The number of Monte Carlo samples, if expected counts are small. Default: {default}.",
    )
    ci: IntervalMethod = _declare(_CI, "", "The bootstrap interval method. Default: {default}.", "percentile")
    seed: int = _declare(types.create_integer_type(0), "N", "The random seed. Default: {default}.", 0)
    min_gain: Margin | None = _declare(
        types.MARGIN,
        "X",
        "Superiority margin: the gain must exceed this. Default: 0.",
        power="Plan to show superiority by more than this margin.",
    )
    max_drop: Margin | None = _declare(
        types.MARGIN,
        "X",
        "Non-inferiority margin: any drop must be less than this, such as 0.005, 0.5pp or 2%.",
        power="Plan to show non-inferiority within this margin.",
    )
    sequential: bool = _declare(
        types.BOOLEAN, "", "The candidate's evaluation is still running. Exit 3 means continue.", False
    )

    margin: Margin | None = _declare_non_policy(
        types.POSITIVE_MARGIN,
        "X",
        "Equivalence margin (TOST), such as 0.005, 0.5pp or 2%.",
        power="Plan to show equivalence (TOST) within this margin.",
    )
    against: Margin | None = _declare_non_policy(
        types.SIGNED_MARGIN, "X", "Test each model's mean against this value."
    )
    column: tuple[str, ...] = _declare_non_policy(
        types.NAMES,
        "COL",
        "Describe only this column.",
        chi2="A categorical column of raw rows; two test independence.",
    )
    progress: ProgressCallback | None = _declare_non_policy(
        types.CALLBACK, "", "Called as `progress(task, completed, total)` during long computations."
    )

    effect: Margin | None = _declare_non_policy(
        types.SIGNED_MARGIN,
        "X",
        "The true gain: 0.01 or 1pp. Without --sd, --disagreement or data, a standardised d_z.",
    )
    sd: float | None = _declare_non_policy(
        types.STANDARD_DEVIATION, "X", "The standard deviation of the paired score differences."
    )
    disagreement: float | None = _declare_non_policy(
        types.create_float_type(0, 1, "0.1", includes_high=True),
        "X",
        "The fraction of samples on which exactly one model is correct.",
    )
    n: tuple[int, ...] = _declare_non_policy(
        types.SAMPLE_SIZES, "N", "A sample size in folds, runs, data sets, samples or clusters."
    )
    power: float = _declare_non_policy(
        types.create_float_type(0, 1, "0.8"), "X", "The target statistical power. Default: {default}.", 0.8
    )
    trials: int = _declare_non_policy(
        types.create_integer_type(100, 100_000, "At the limit, standard errors are below 0.2pp."),
        "N",
        "The number of simulated experiments. Default: {default}.",
        2000,
    )

    method: SplitScheme | None = _declare_non_policy(
        _METHOD, "NAME", f"The splitting method: {format_choices(_METHOD.choices, 'kfold')}."
    )
    repeats: int | None = _declare_non_policy(
        types.create_integer_type(1, 10_000, "Use fewer repeats."), "N", "The number of repeats. Default: 1."
    )
    stratify: str | None = _declare_non_policy(
        types.NAME, "COL", "Preserve this column's class proportions in every split."
    )
    long: bool = _declare_non_policy(
        types.BOOLEAN, "", "Write one line per row and repeat, with a `repeat` column.", False
    )

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(
            **{name: parse_option(name, value) for name, value in normalize_keywords(keywords).items()}
        )

    def add_ignored(self, *headers: str) -> Overrides:
        """Return the remedy or alternative that also ignores these columns."""
        return {"ignore": (*self.ignore, *headers)}

    def add_condition(self, header: str, *values: str) -> Overrides:
        """Return the remedy or alternative that keeps only the rows with one of `values` in a column."""
        conditions = [
            *(pair for pair in self.where if pair[0] != header),
            *((header, value) for value in values),
        ]
        return {"where": tuple(f"{column}={value}" for column, value in conditions)}

    def __post_init__(self) -> None:
        if self.folds and self.test_fraction:
            raise InputError("pass only one of --folds and --test-fraction: each sets the test set size.")
        if (self.folds or self.test_fraction) and self.rows not in (None, "folds"):
            raise InputError(
                f"--folds and --test-fraction describe folds, which contradicts --rows {self.rows}."
            )
        if self.cluster and self.no_cluster:
            raise InputError("pass one of --cluster and --no-cluster, not both.")


OPTION_SPECS: Mapping[str, OptionSpec] = frozendict(
    {option.name: option.metadata["spec"] for option in fields(Options)},
    # The rest are not fields: `normalize_keywords` consumes the first, and `Policy` the others.
    lower_is_better=OptionSpec(types.BOOLEAN, "", "A lower score is better."),
    floor=OptionSpec(types.SIGNED_MARGIN, "X", "The candidate's metric value must be above this."),
    ceiling=OptionSpec(types.SIGNED_MARGIN, "X", "The candidate's metric value must be below this."),
    reference=OptionSpec(
        types.TABLE_SOURCE, "FILE", "The results of a pinned release, for --max-total-drop."
    ),
    max_total_drop=OptionSpec(
        types.MARGIN, "X", "The candidate may be worse than --reference by less than this."
    ),
    allow_inconclusive=OptionSpec(types.BOOLEAN, "", "Exit 0 if the outcome is inconclusive."),
    # The API converts these two to sources.
    database=OptionSpec(
        types.TEXT,
        "URL",
        "Aggregate the rows in this database: postgresql://... or duckdb://FILE.",
        is_policy_key=False,
    ),
    table=OptionSpec(
        types.NAMES, "NAME", "A table or view of --database, in place of a file.", is_policy_key=False
    ),
    config=OptionSpec(types.PATH, "FILE", "The TOML policy file.", is_policy_key=False),
)


def normalize_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Drop unset (None) keywords, check types, and convert `lower_is_better` to `higher_is_better`."""
    normalized = {
        name: OPTION_SPECS[name].value_type.check_type(name, value)
        for name, value in keywords.items()
        if value is not None
    }
    if (is_lower_better := normalized.pop("lower_is_better", None)) is not None:
        if normalized.get("higher_is_better") == is_lower_better:
            raise InputError("pass one of --higher-is-better and --lower-is-better, not both.")
        normalized["higher_is_better"] = not is_lower_better
    return normalized


def parse_option(name: str, value: Any) -> Any:
    """Validate the range or syntax of a type-checked value, and convert it to the type of its field."""
    return OPTION_SPECS[name].value_type.parse(format_flag(name), value)
