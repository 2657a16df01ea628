"""What a header suggests about its column. Only a whole known name is evidence without the values."""

import re
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from mlcompare.ingest import column_names as names
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.scoring.names import find_named_metric, strip_unit
from mlcompare.tables.column import normalize_name


class MetadataKind(StrEnum):
    TIME = "a time or a speed"
    SIZE = "a size or a count"
    TRAINING = "a training score"
    DISPERSION = "a dispersion"
    DIFFERENCE = "a difference"
    RANK = "a rank"
    AVERAGE = "a summary of other columns"
    PROPORTION = "a proportion"
    SETTING = "a hyperparameter"
    ATTRIBUTE = "an attribute of the row"


@define_record
class HeaderHint:
    kind: MetadataKind
    is_whole: bool  # every word is known, and no model has this name
    stem: str = ""  # the unknown words, such as `svm` in `svm_fit_time`


def _index_words(**words_by_kind: str) -> frozendict[str, MetadataKind]:
    return frozendict({
        word: MetadataKind[kind] for kind, words in words_by_kind.items() for word in words.split()
    })  # fmt: skip


# The noun that determines what a column holds. It is the last word, apart from a unit.
_HEAD_WORDS = _index_words(
    TIME="""time times seconds sec secs duration elapsed runtime walltime latency ms minutes hours memory
        speed throughput fps qps rtf rtfx""",
    SIZE="""n size count counts tokens length len params parameters flops gflops macs samples instances
        examples features attributes classes rows support""",
    TRAINING="train training",
    DISPERSION="std sd stdev stddev stderr deviation sem se var variance ci",
    DIFFERENCE="diff difference delta gain gap improvement pvalue pval",
    RANK="rank ranks ranking",
    AVERAGE="mean average avg ave median total overall min max sum",
    PROPORTION="ratio rate frac fraction proportion prevalence imbalance",
    SETTING="""seed alpha gamma lambda depth epoch epochs step steps dropout decay momentum temperature
        threshold weight subsample mtry degree penalty tol patience layers units dim neighbors neighbours
        iter iteration lr eta wd l1 l2""",
    ATTRIBUTE="""id age year date timestamp version fallbacks retries segment slice group region cohort
        category bucket stratum batch day week month note notes comment comments license""",
)
# The first word can determine it too, as in `n_trees` and `std_svm`.
_PREFIX_WORDS = _index_words(
    TIME="time latency runtime",
    SIZE="n num number",
    TRAINING="train training",
    DISPERSION="std sd ci",
    DIFFERENCE="diff delta",
    RANK="rank",
    AVERAGE="mean average avg overall",
    PROPORTION="imbalance",
    SETTING="param params colsample",
    ATTRIBUTE="is has",
)
_UNIT_PATTERN = define_pattern(r"[mu]?s|secs?|seconds|min|minutes|h|hours|[kmb]|[kmg]b|taken")
_QUALIFIER_PATTERN = define_pattern(
    r"fit|scores?|value|test|val|eval|predict(ion)?|infer(ence)?|wall|[cg]pu|run|model|data(set)?|sample|input"
    r"|output|tt|of|per|no|num(ber)?|learning|drop|hidden|best|reg|standard|grand|macro|metrics|param|dev"
    r"|child|leaf|leaves|split|class"
)
# Also the names of models: vector autoregression, logistic regression, an ablation, a mean forecast.
_MODEL_WORD_PATTERN = define_pattern(
    r"var|se|sem|sd|gain|gap|delta|alpha|gamma|lambda|dropout|momentum|temperature|subsample|penalty|depth|lr"
    r"|eta|wd|l1|l2|memory"
)
_AMBIGUOUS_PATTERN = define_pattern(
    _MODEL_WORD_PATTERN.pattern + r"|mean|average|median|min|max|sum|weight_decay|batch|group"
)
_WHOLE_NAME_PATTERNS = frozendict({
    MetadataKind.TIME: re.compile(r".*(时间|耗时|用时).*"),
    MetadataKind.SIZE: re.compile("|".join([*names.COUNT_NAMES, "样本数|样本量|特征数|类别数|参数量"])),
    MetadataKind.TRAINING: re.compile(r"(.*[^预])?训练集?(错误率|准确率|正确率|精度|误差|损失)"),
    MetadataKind.DISPERSION: re.compile(r"std_(err|dev)|标准差|方差"),
    MetadataKind.DIFFERENCE: re.compile(r"p_value|差值?|差异|提升"),
    MetadataKind.RANK: re.compile(r"排名|序值"),
    MetadataKind.AVERAGE: re.compile(r"平均.{0,3}|均值|中位数|合计|总计|最[大小]值"),
    MetadataKind.SETTING: re.compile(
        r"(learning|drop(out)?)_rate|l1_ratio|(svm|svc|best)_(c|k|gamma)|学习率"
    ),
    MetadataKind.ATTRIBUTE: re.compile(r"分组|地区|备注"),
})  # fmt: skip
_ROLE_PATTERN = define_pattern(
    rf"(model_)?({'|'.join((*names.BASELINE_WORDS, *names.CANDIDATE_WORDS))}|current)(_model|_[a-z]|_?v?\d+)?"
)


def split_words(header: str) -> list[str]:
    """Split at punctuation and at camel case: `fitTime (s)` has the words fit, time and s."""
    return normalize_name(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", header)).split("_")


@lru_cache(maxsize=4096)
def find_header_hint(header: str) -> HeaderHint | None:
    words = split_words(header)
    for known_kind, pattern in _WHOLE_NAME_PATTERNS.items():
        if pattern.fullmatch("_".join(words)):
            return HeaderHint(known_kind, is_whole=True)
    has_unit = len(words) > 1 and _UNIT_PATTERN.fullmatch(words[-1])
    if has_unit and (words[-2] in _HEAD_WORDS or names.is_metric_name(words[-2])):  # as `mae_minutes` has
        words = words[:-1]
    kind = _HEAD_WORDS.get(words[-1])
    if len(words) > 1 and kind in (None, MetadataKind.AVERAGE, MetadataKind.PROPORTION):
        # `svm_mean` holds the scores of a model, whereas `time_mean` holds times.
        inner_kind = _HEAD_WORDS.get(words[-2]) if kind is MetadataKind.AVERAGE else kind
        kind = _PREFIX_WORDS.get(words[0], inner_kind)
        if kind is None and words[-2] in ("train", "training") and names.is_score_name(words[-1]):
            kind = MetadataKind.TRAINING
    if kind is None or "correct" in words or (kind is MetadataKind.PROPORTION and split_header(header)[1]):
        return None
    # Before the last word, `lr` and `lambda` name a model, as in `lr_std` and `lambda_rank`.
    stem = "_".join(
        word
        for index, word in enumerate(words, 1)
        if not _is_known_word(word) or (index < len(words) and _MODEL_WORD_PATTERN.fullmatch(word))
    )
    return HeaderHint(kind, not stem and not _AMBIGUOUS_PATTERN.fullmatch("_".join(words)), stem)


def is_metadata_name(header: str) -> bool:
    return (hint := find_header_hint(header)) is not None and hint.is_whole


def _is_known_word(word: str) -> bool:
    return bool(word in _HEAD_WORDS or _QUALIFIER_PATTERN.fullmatch(word) or names.is_metric_name(word))


def get_stem(header: str) -> str:
    """Return the words that can name a model: `svm` for `svm_test_acc`."""
    words = split_words(header)
    return "_".join(word for word in words if not _is_known_word(word) or _MODEL_WORD_PATTERN.fullmatch(word))


def is_flag_name(header: str) -> bool:
    return split_words(header)[0] in ("is", "has")


def is_role_name(header: str) -> bool:
    return _ROLE_PATTERN.fullmatch(normalize_name(header)) is not None


def is_model_name(header: str) -> bool:
    """Return whether the header names a role or a well-known model."""
    return is_role_name(header) or names.KNOWN_MODEL_PATTERN.fullmatch(normalize_name(header)) is not None


def is_model_kind(header: str) -> bool:
    """Return whether the header names a kind of model, as `LLM` and `model_type` do."""
    return names.MODEL_KIND_PATTERN.fullmatch("_".join(split_words(header))) is not None


def is_prediction_name(header: str) -> bool:
    return names.has_affix(header, (*names.LABEL_AFFIXES, *names.PROBABILITY_AFFIXES))


def split_header(header: str) -> tuple[str | None, str]:
    """Return the model and the metric. `svm~F1`, `svm_f1` and `f1_svm` name both; `f1` and `svm` name one."""
    if "~" in header:
        model, _, metric = header.rpartition("~")
        if names.is_metric_name(model) and not names.is_metric_name(metric):
            model, metric = metric, model
        return model.strip(), metric.strip()
    if names.is_score_name(header):
        return None, header
    if match := re.fullmatch(r"(.+?)\s*\((.+)\)", header):
        for model, metric in (match.groups(), match.groups()[::-1]) if strip_unit(header) == header else ():
            if names.is_metric_name(metric):
                return model, metric
    separators = [match.span() for match in re.finditer(names.WORD_SEPARATOR, header)]
    if (last_word := re.split(r"(?<=[a-z])(?=[A-Z])", header)[-1]).isalpha() and find_named_metric(
        last_word
    ):  # `xgbRMSE`
        separators.append((start := len(header) - len(last_word), start))
    for start, end in separators:
        if start and names.is_metric_name(header[end:]):
            return header[:start], header[end:]
    for start, end in reversed(separators):
        if header[end:] and names.is_metric_name(header[:start]):
            return header[end:], header[:start]
    # Chinese has no word separators, as in 算法A的错误率.
    for offset in range(1, len(header)) if not header.isascii() else ():
        if not header[offset - 1 : offset + 1].isascii() and names.is_metric_name(header[offset:]):
            return re.sub(r"\s*的?((测试|验证)集?)?的?$", "", header[:offset]) or None, header[offset:]
    return header, ""


def find_shared_metric(headers: Sequence[str]) -> str | None:
    """Return the metric that every header names beside something else, as `AMI WER` and `TED WER` do."""
    parsed = [*map(split_header, headers)]
    metrics = {metric if name else "" for name, metric in parsed}
    return (metrics.pop() or None) if len(metrics) == 1 else None
