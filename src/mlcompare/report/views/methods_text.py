"""A methods paragraph for a paper, and the works that it cites."""

from collections.abc import Iterator, Sequence

from mlcompare.limits import compute_required_resamples
from mlcompare.methods import CORRECTIONS, METHODS, MethodInfo
from mlcompare.report.views.common import format_software
from mlcompare.report.views.labels import (
    format_run_counts,
    format_size,
    join_items,
    list_unique,
    select_family,
)
from mlcompare.report.views.number_format import format_number, format_percent
from mlcompare.results.comparison import Comparison, ComparisonResult, DataSummary, Settings


def build_methods_text(result: ComparisonResult) -> tuple[str, tuple[str, ...]]:
    """The paragraph and its bibliography."""
    if not (pairs := select_family(result, "overall")):
        return "", ()
    data, settings = result.data, result.settings
    methods = [METHODS[key] for key in list_unique(pair.test for pair in pairs)]
    tests = join_items((_describe_method(method, settings) for method in methods), 8)
    metrics = join_items(list_unique(pair.metric for pair in pairs), 12)
    model_count, confidence = len({model.name for model in result.models}), format_percent(1 - settings.alpha)
    sentences = [
        f"We compared {model_count} models on {metrics} over {describe_rows(data)}, using {tests}.",
        f"Tests are two-sided at alpha = {format_number(settings.alpha)}, with {confidence} "
        "confidence intervals.",
    ]
    sentences += [f"The signature of {name} is {value}." for name, value in (data.signatures or {}).items()]
    if len(pairs) > 1 and not all(method.is_simultaneous for method in methods):
        methods.append(correction := CORRECTIONS[settings.correction])
        adjustment = _describe_method(correction, settings)
        sentences.append(f"The p values of the {len(pairs):,} comparisons were {adjustment}.")
        is_limited = compute_required_resamples(len(pairs), settings.alpha) > settings.resamples
        if is_limited and settings.correction != "none" and METHODS["bootstrap"] in methods:
            sentences.append("Tail probabilities beyond the most extreme replicate were extrapolated.")
    companions = list_unique(
        key for pair in pairs if (key := METHODS[pair.test].companion_test) in pair.tests
    )
    for method in filter(lambda method: method.limitation, (METHODS[key] for key in companions)):
        methods.append(method)
        sentences.append(f"We also report {_describe_method(method, settings)}, which {method.limitation}.")
    if result.critical_difference and any(method.is_simultaneous for method in methods):
        critical_difference = format_number(result.critical_difference)
        sentences.append(f"The critical difference in mean rank is {critical_difference}.")
    if pairs[0].test != "nemenyi" and any(model.rank_interval for model in result.models):
        test = "Wilcoxon test" if methods[0].is_simultaneous else "test"
        sentences.append(
            f"A model is excluded from the best set if another outperforms it in a one-sided {test} at alpha "
            "divided by the number of other models, or after a family-wise correction."
        )
    paragraph = " ".join([*sentences, *_describe_design(result, pairs), format_software(result)])
    return paragraph, tuple(sorted({method.citation[1] for method in methods if method.citation}))


def describe_rows(data: DataSummary) -> str:
    rows = format_size(data.n, data.rows_are) + f" of {data.folds}-fold cross-validation" * bool(data.folds)
    rows += f" in {format_size(data.clusters, 'clusters')}" if data.clusters else ""
    rows += f" in {format_size(data.tasks, 'tasks')}" if data.tasks and data.rows_are != "tasks" else ""
    return rows + (f", with {format_run_counts(data.runs)} per model" if data.runs else "")


def _describe_method(method: MethodInfo, settings: Settings) -> str:
    interval_name = "BCa" if settings.ci == "bca" else settings.ci
    text = method.description.format(ci=interval_name, resamples=f"{settings.resamples:,}")
    return f"{text} ({method.citation[0]})" if method.citation else text


def _describe_design(result: ComparisonResult, pairs: Sequence[Comparison]) -> Iterator[str]:
    if slice_count := len(result.comparisons) - len(pairs):
        yield f"The {slice_count:,} comparisons within slices form a separate family."
    if result.data.tasks:
        weights = "equally" if result.data.aggregate == "macro" else "by their size"
        yield f"The tasks are weighted {weights}, and the conclusion is limited to them."
    if pairs[0].margin and len({pair.margin for pair in pairs}) == 1:
        margin = format_number(pairs[0].margin)
        yield f"Equivalence (TOST) requires the whole confidence interval to lie within {margin} of zero."
    is_unpaired = METHODS[pairs[0].test].contrast != "paired"
    if is_unpaired and result.data.rows_are == "folds":
        yield "The variance of each mean was inflated for the overlap of the folds' training sets."
    elif is_unpaired and result.data.clusters:
        yield "Standard errors were estimated by the delete-one-cluster jackknife."
