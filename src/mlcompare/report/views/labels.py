"""The labels and phrases that all views share."""

import re
from collections.abc import Iterable, Mapping

from mlcompare.errors import format_count
from mlcompare.patterns import define_pattern
from mlcompare.report.document import Status
from mlcompare.report.views.number_format import format_approximate
from mlcompare.results.comparison import Comparison, ComparisonResult, RequiredSampleSize, Slice

UNITS = frozendict(
    folds="folds",
    runs="runs",
    datasets="data sets",
    samples="samples",
    clusters="clusters",
    human_scores="human scores",
    time_steps="time steps",
    votes="votes",
    tasks="tasks",
)
STATUSES: frozendict[str, Status] = frozendict(
    {"better": "positive", "worse": "negative", "pass": "positive", "fail": "negative",
     "inconclusive": "inconclusive", "equivalent": "neutral", "higher": "neutral", "lower": "neutral"}
)  # fmt: skip
VERBS = frozendict(
    better="beats", worse="is worse than", higher="scores higher than", lower="scores lower than"
)
_BARE_VALUE_PATTERN = define_pattern(r"[-\d.]+|true|false|yes|no", re.IGNORECASE)
CONSTANT_SCORES = "Neither score varies, so the rows repeat one measurement."
OVERLAPPING_FOLDS = "since the folds overlap. Collect more data."


def list_unique[T](items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def join_items(items: Iterable[str], limit: int = 5) -> str:
    """`a, b and c`; beyond `limit` items, `a, b and 7 more`."""
    shown = list(items)
    if len(shown) > limit:
        shown[limit - 1 :] = [f"{len(shown) - limit + 1:,} more"]
    separator, conjunction = ("; ", "; and ") if any(", " in item for item in shown) else (", ", " and ")
    return conjunction.join([separator.join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def format_slice(slice_key: Slice | None) -> str:
    return ", ".join(f"{column}={value}" for column, value in (slice_key or {}).items())


def append_slice(text: str, slice_key: Slice | None) -> str:
    return f"{text} in {format_slice(slice_key)}" if slice_key else text


def list_slice_values(slice_key: Slice | None, peers: Iterable[Slice | None] = ()) -> list[str]:
    """For a label. It names the columns if `peers` have others, or if a value means nothing alone."""
    # The filter "none" of an LLM evaluation would read as part of the sentence.
    items = [item for item in (slice_key or {}).items() if item != ("filter", "none")]
    has_other_columns = any(peer and list(peer)[-1] not in (slice_key or ()) for peer in peers)
    return [
        f"{column}={value}" if has_other_columns or _BARE_VALUE_PATTERN.fullmatch(value) else value
        for column, value in items or (slice_key or {}).items()
    ]


def format_size(count: int, unit: str) -> str:
    return format_count(count, UNITS[unit].removesuffix("s"))


def format_run_counts(counts: Mapping[str, int]) -> str:
    low, high = min(counts.values()), max(counts.values())
    return f"{low:,} to " * (low < high) + format_size(high, "runs")


def format_shortfall(required: RequiredSampleSize | None) -> str | None:
    """`about 40 more samples`; None if no sample size suffices."""
    if required is None or required.total is None:
        return None
    count, unit = required.total - required.have, UNITS[required.unit]
    return f"about {format_approximate(count)} more {unit.removesuffix('s') if count == 1 else unit}"


def classify_effect(size: float, thresholds: tuple[float, float, float]) -> str:
    """Cohen's conventional magnitudes, whose `thresholds` depend on the effect size measure."""
    index = sum(round(abs(size), 9) >= threshold for threshold in thresholds)
    return ("negligible", "small", "medium", "large")[index]


def get_verdict_label(result: ComparisonResult, pair: Comparison) -> str:
    """The verdict; if the metric's direction is assumed, a label that holds in either direction."""
    if is_direction_assumed(result, pair.metric):
        return {"better": "higher", "worse": "lower"}.get(pair.verdict, pair.verdict)
    return pair.verdict


def get_record_heading(result: ComparisonResult, pairs: Iterable[Comparison]) -> str:
    is_assumed = all(is_direction_assumed(result, pair.metric) for pair in pairs)
    return "higher/tied/lower" if is_assumed else "wins/ties/losses"


def is_direction_assumed(result: ComparisonResult, metric: str) -> bool:
    return next(model.higher_is_better for model in result.models if model.metric == metric) is None


def select_family(result: ComparisonResult, family: str) -> list[Comparison]:
    return [pair for pair in result.comparisons if pair.family == family]
