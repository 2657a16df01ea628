"""The caption of a paper table: what it shows, its marks, its test and what was excluded."""

from collections.abc import Iterator, Sequence

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.methods import CORRECTIONS, METHODS
from mlcompare.patterns import define_pattern
from mlcompare.report.views import labels
from mlcompare.report.views.labels import join_items, list_unique
from mlcompare.report.views.methods_text import describe_rows
from mlcompare.report.views.number_format import format_number, format_p_value
from mlcompare.report.views.ranking import is_ranking
from mlcompare.report.views.tables import describe_omnibus_test, select_omnibus_tests
from mlcompare.results.comparison import Comparison, ComparisonResult
from mlcompare.results.evaluation import QualityResult

MARKS = frozendict(better="*", worse="†", equivalent="≈")
_MIN_P_VALUE = 0.001
# The notes that say which results a table lacks, or which of its values are not those of the input.
_EXCLUSION_CODES = frozenset({
    DiagnosticCode.ROWS_DROPPED, DiagnosticCode.GROUPS_DROPPED, DiagnosticCode.SCOPES_DROPPED,
    DiagnosticCode.MISSING_WORST, DiagnosticCode.FAILED_CANDIDATES, DiagnosticCode.RUNS_LEFT_OUT,
    DiagnosticCode.QUERIES_UNJUDGED, DiagnosticCode.RUN_INCOMPLETE, DiagnosticCode.JUDGE_CORRECTED,
})  # fmt: skip
_OPTION_SENTENCE = define_pattern(
    r"(?<=\. )[^.]* --[a-z].*"
)  # advice for the command line, after the finding


def build_caption(
    result: ComparisonResult | QualityResult,
    metrics: Sequence[str],
    pairs: Sequence[Comparison],
    shown_count: int,
    spread: str,
    series_noun: str,
    *,
    has_differences: bool,
) -> str:
    """`pairs` are those of the table, `spread` explains ±, and `series_noun` is "row" or "column"."""
    directions = {model.metric: model.higher_is_better for model in result.models if model.metric in metrics}
    model_count = len({model.name for model in result.models})
    models = f"the {shown_count} leading of " * (shown_count < model_count) + f"{model_count:,} models"
    subject = f"Comparison of {models}" if model_count > 1 else f"Evaluation of {result.models[0].name}"
    subject += f" by {join_items(metrics, 13)}" * (list(metrics) != ["score"])
    scope = ", in total over the data sets or tasks" * all(model.slice for model in result.models)
    sentences = [f"{subject} on {describe_rows(result.data)}{scope}."]
    if losses := [metric for metric, direction in directions.items() if direction is False]:
        sentences.append("Lower is better" + f" for {join_items(losses, 13)}" * (len(metrics) > 1) + ".")
    sentences += [f"Values are {spread}."] * bool(spread)
    if model_count > 1:
        top = "highest" if None in directions.values() else "best"
        sentences.append(f"Bold: the {top} value in each {series_noun}.")
    if isinstance(result, ComparisonResult):
        sentences += _describe_tests(result, pairs, has_differences) if pairs else ()
        if result.conditions:
            conditions = join_items((f"{column}={value}" for column, value in result.conditions), 12)
            sentences.append(f"Only the rows with {conditions} are included.")
    sentences += [f"Signature of {name}: {text}." for name, text in (result.data.signatures or {}).items()]
    notes = (note.message for note in result.notes if note.code in _EXCLUSION_CODES)
    return " ".join([*sentences, *(_OPTION_SENTENCE.sub("", note).strip() for note in notes)])


def format_paper_p_value(p_value: float | None, alpha: float) -> str:
    is_small = p_value is not None and p_value < _MIN_P_VALUE <= alpha
    return f"<{_MIN_P_VALUE}" if is_small else format_p_value(p_value, alpha)


def _describe_tests(
    result: ComparisonResult, pairs: Sequence[Comparison], has_differences: bool
) -> Iterator[str]:
    settings, reference = result.settings, pairs[0].baseline
    for family in list_unique(pair.family for pair in pairs):
        methods = list_unique(METHODS[pair.test] for pair in pairs if pair.family == family)
        parts = [join_items(method.label for method in methods)]
        count = len(labels.select_family(result, family))
        if count > 1 and not all(method.is_simultaneous for method in methods):
            parts.append(f"{CORRECTIONS[settings.correction].label} correction for {count:,} comparisons")
        parts.append(f"α = {format_number(settings.alpha)}")
        scope = "Test" if family == "overall" else f"Test within {'tasks' if result.data.tasks else 'slices'}"
        yield f"{scope}: {', '.join(parts)}."
    legends = set[str]()
    for pair in pairs:
        if mark := MARKS.get(pair.verdict):
            label = labels.get_verdict_label(result, pair)
            margin = f"equivalent within {format_number(pair.margin)} (TOST)"
            legends.add(f"{mark}\xa0{margin if label == 'equivalent' else f'significantly {label}'}")
    yield f"Against {reference}: {'; '.join(sorted(legends)) or 'no difference is significant'}."
    if has_differences and len(labels.select_family(result, "overall")) > 1:
        yield "Intervals are not adjusted."
    if (estimand := METHODS[pairs[0].test].estimand) and has_differences:
        yield f"The difference is {estimand}."
    if is_ranking(result) and pairs[0].metric == result.models[0].metric:
        for key, test in list(select_omnibus_tests(result, is_full=False).items())[:1]:
            p_value = format_paper_p_value(test.p_value, settings.alpha)
            yield describe_omnibus_test(key, test, p_value).replace("chi2", "χ²") + "."
