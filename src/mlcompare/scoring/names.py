"""Metric aliases, and the inference of a metric's direction and range from its name."""

import re
from functools import lru_cache
from math import inf
from unicodedata import normalize

from mlcompare.patterns import define_pattern
from mlcompare.records import define_record

_ALIASES = frozendict(
    accuracy="""acc top1 top1_acc top1_accuracy correct is_correct correctness 准确率 正确率 精度 准确度
        acurácia acuracia exactitud exactitude genauigkeit accuratezza akurasi точность 正解率 정확도""",
    error_rate="""err error zero_one_loss misclassification misclassification_rate 错误率 误差率 fehlerrate
        fehlerquote taux_d'erreur tasa_de_error taxa_de_erro""",
    balanced_accuracy="bal_accuracy bal_acc balanced_acc bacc 平衡准确率",
    precision="prec ppv 精确率 查准率",
    recall="sensitivity sens tpr 召回率 查全率",
    specificity="spec tnr 特异度",
    f1="f_meas f_measure fscore f_score f1score f1值 f1分数",
    mcc="matthews matthews_corrcoef",
    kappa="kap cohen_kappa cohens_kappa",
    roc_auc="auc auroc roc auc_roc rocauc roc_auc_ovr roc_auc_macro auc值",
    roc_auc_weighted="roc_auc_ovr_weighted",
    average_precision="ap pr_auc auprc aucpr auc_pr average_precision_macro",
    bep="break_even break_even_point r_precision 平衡点",
    log_loss="logloss mlogloss mn_log_loss cross_entropy 对数损失 交叉熵",
    brier="brier_score_loss brier_class",
    cost="代价",
    mae="mean_absolute_error 平均绝对误差",
    mse="mean_squared_error 均方误差",
    rmse="root_mean_squared_error 均方根误差",
    r2="rsq rsquared r_squared r^2 决定系数",
    mape="mean_absolute_percentage_error",
    msle="mean_squared_log_error",
    rmsle="root_mean_squared_log_error",
    median_absolute_error="medae",
    explained_variance="",
    jaccard="jaccard_index",
    npv="negative_predictive_value",
    ece="expected_calibration_error",
)
_CANONICAL = frozendict({alias: name for name, text in _ALIASES.items() for alias in [name, *text.split()]})
_PREFIX_PATTERN = define_pattern(r"^(?:(?:metrics?|test|val|valid|validation|eval|dev|cv)_)+(?=.)")


@define_record
class ScoreScale:
    """The direction and the range that the name of a metric implies."""

    higher_is_better: bool
    bounds: tuple[float, float] = (-inf, inf)  # a finite upper bound of 1 is 100 for percentages
    is_rate: bool = False  # a fraction or a percentage, for which a value near 1% is ordinary
    is_resource: bool = False  # time or memory


_LOSS, _MAGNITUDE = ScoreScale(False), ScoreScale(False, (0, inf))
_FRACTION, _ERROR_RATE = ScoreScale(True, (0, 1)), ScoreScale(False, (0, inf), is_rate=True)
_WORDS_BY_SCALE = frozendict({
    _FRACTION: """accuracy acc precision recall specificity sensitivity auc auroc auprc bep meteor rouge
        rouge1 rouge2 rougel rougelsum ndcg mrr map map50 iou miou dice jaccard em fmeasure exact_match
        pass_rate pass_at success_rate win_rate hit_rate dsc c_index""",
    ScoreScale(True, (0, 1), is_rate=True): "bleu bleu1 bleu2 bleu3 bleu4 sacrebleu chrf",
    ScoreScale(True, (-1, 1)): "mcc kappa qwk ssim ms_ssim pearson spearman silhouette",
    ScoreScale(True, (-inf, 1)): "r2 explained_variance nse kge",
    ScoreScale(True): "match pass passed correct success reward return psnr pesq sharpe",
    _LOSS: "loss cost nll regret aic qlike perte pérdida perda verlust",
    _MAGNITUDE: """error errors err mae mse rmse nrmse rmsle msle mase rmsse medae brier logloss mlogloss
        log_loss perplexity ppl bpb bits_per_byte fid crps wql deviance hd95 hausdorff assd lpips nmae
        nmse rmsd mpjpe epe pinball makespan erro erreur errore fehler ошибка 损失 误差 誤差 오차""",
    _ERROR_RATE: """false_positive_rate false_negative_rate false_alarm_rate
        error_rate mape smape wape wmape rmspe wer cer ter eer ece fpr fnr""",
    ScoreScale(False, (0, inf), is_resource=True):
        "latency time duration runtime ms seconds memory 耗时 延迟",
})  # fmt: skip
_SCALES = frozendict({word: scale for scale, text in _WORDS_BY_SCALE.items() for word in text.split()})
# Words that select a variant, a summary, a data subset or a unit, and cannot change the direction.
_QUALIFIER_PATTERN = define_pattern(
    r"mean|avg|average|median|macro|micro|weighted|balanced|binary|multiclass|samples|ovr|ovo|overall|total"
    r"|best|final|last|peak|max|min|top\d*|at|k|l|b|p?[\d.]+|norm|exact|strict|loose|none|rate|score|pct|percent"
    r"|test|val|valid|validation|eval|dev|cv|oof|holdout|train|training|metrics?|classif|regr|classification"
    r"|epoch|step|episode|word|byte|char|token|pixel|prompt|inst|level|roc|pr|poisson|gamma|log"
    r"|inference|infer|fit|predict|prediction|response|request|execution|run|wall|elapsed|cpu|gpu"
    r"|abs|absolute|cumulative|planning|solve|solving|computation|processing|episodic|[sm]|[kmg]i?b"
)
_UNITS = (
    r"[kcmµμn]m|[kmµμ]g|ml|[kmg]wh?|[hkm]pa|k?hz|k?cal|m?ev|db|px|usd|eur|gbp|deg|[un]s|secs?"
    r"|minutes|hours|days"
)
# A single letter can name a model, as in `rmse_a`, so it is a unit only in parentheses.
_UNIT_PATTERN = define_pattern(
    rf"[\s_]+({_UNITS})$|\s*[(\[]({_UNITS}|min|[mgshkw$€£]|°.?|\S{{1,4}}/\S{{1,4}})[)\]]$", re.IGNORECASE
)
_COMPOUND_WORDS = "|".join(word for word in (*_SCALES, "return_rate") if "_" in word)
_WORD_PATTERN = define_pattern(rf"(?:{_COMPOUND_WORDS})(?![^\W_])|(?:[^\W_]|(?<=\d)\.(?=\d))+")
_NEGATIONS = frozenset({"no", "not", "non", "without", "free"})
# A difference or a dispersion does not have the direction of its metric.
_DERIVED_WORDS = frozenset({"drop", "gap", "decrease", "reduction", "diff", "delta", "std", "sd", "stderr"})
_POSITION_WORDS = frozenset({"rank", "position"})  # 1 is the best
# These are aliases of rates, but also name counts, ratings and residuals.
_UNSCALED_PATTERN = define_pattern(r"(.*[\W_])?(correct|correctness|err|error)", re.IGNORECASE)
_AGGREGATE_PATTERN = define_pattern(
    r"(iqm|iqr|interquartile|trim(med)?_mean|geo(metric)?_?mean|harmonic_mean|cvar|optimality_gap)(?![a-z]).*"
    r"|(std|sd|var|variance|min|max|sum|mode|range|quantile|percentile)(_score|[:(].*)?|ratio:.*"
    r"|(pass|maj|best|cons)(@|\^|_at_)(?!1$)\w+"
)
_TOPIC_PATTERN = define_pattern(
    r"loss|err(ors?)?|cost|time|ms|memory|match|pass(ed)?|correct|success|return|map|em|ap|spec"
)
_TEXT_METRIC_PATTERN = define_pattern(r"[wct]er|(sacre)?bleu\d?|chrf|meteor|rouge.*|perplexity|ppl|bpb")
_FAILURE_PATTERN = define_pattern(
    r"err(ors?|ored)?|wrong|bad|miss(es|ed)?|false|fp|fn|asr|bugs?|buggy|flagged|lost|broken?|timed"
    r"|(fail|incorrect|invalid|mistake|misclass|mismatch|halluc|toxic|unsafe|harm(?!onic|less)|attack|jailbr"
    r"|crash|timeout|exception|violat|refus|reject|defect|fault|leak|regressed|unsolved|unresolved|abort"
    r"|collision|fehler|falsch|erreur|erro|fall[oa]|[eé]chec|ошиб).*|.*(错误|失败|幻觉|失敗).*"
)


def canonicalize_name(name: str) -> str:
    """Maps `Test AUC`, `val_roc_auc` and `roc_auc_score` to `roc_auc`. Unknown names are only normalized."""
    name = re.sub(r"[(\[]\s*%\s*[)\]]|%$", "", normalize("NFKC", name).casefold())
    name = _PREFIX_PATTERN.sub("", re.sub(r"(?:[\s/_-]|\.(?!\d))+", "_", name).strip("_"))
    if name.startswith("neg_"):
        return "neg_" + canonicalize_name(name[4:])
    name = re.sub(r"^(macro|micro|weighted)_(.+)", r"\2_\1", name)
    if name in _CANONICAL:
        return _CANONICAL[name]
    match = re.fullmatch(r"(.*?)(?:_score)?(_macro|_micro|_weighted|@\d+)?", name)
    assert match  # only a line break could prevent a match, and whitespace was replaced
    stem, suffix = match.groups("")
    if stem in _CANONICAL or re.fullmatch(r"f\d+(\.\d+)?", stem):
        name = _CANONICAL.get(stem, stem) + suffix
    return _CANONICAL.get(name, name)


def strip_unit(name: str) -> str:
    """Maps `RMSE (kWh)` to `RMSE`, and `mae_minutes` to `mae`."""
    return _UNIT_PATTERN.sub("", name)


@lru_cache(maxsize=4096)
def infer_scale(name: str) -> ScoreScale | None:
    """Returns the scale of a known metric with only known qualifiers, or of a final `loss` or `error`."""
    if (stem := strip_unit(name)) != name:
        return infer_scale(stem)
    canonical = canonicalize_name(name)
    if re.match(r"neg_(?!log_likelihood)", canonical):
        loss = infer_scale(canonical.removeprefix("neg_"))
        return ScoreScale(True, (-inf, -loss.bounds[0])) if loss and not loss.higher_is_better else None
    if canonical in ("accuracy", "error_rate") and _UNSCALED_PATTERN.fullmatch(name.strip()):
        return ScoreScale(True) if canonical == "accuracy" else _MAGNITUDE
    words = _WORD_PATTERN.findall(re.sub(r"\[.*?\]", "", canonical).replace("@", "_at_"))
    terms = [word for word in words if not _QUALIFIER_PATTERN.fullmatch(word)]
    if not terms or (_DERIVED_WORDS | _NEGATIONS).intersection(words):
        return None
    scales = [_find_word_scale(term) for term in terms]
    if words[0] == "log":
        scales = [scale and ScoreScale(scale.higher_is_better) for scale in scales]
    known = [*filter(None, scales)]
    if len(known) == len(terms) and len({scale.higher_is_better for scale in known}) == 1:
        # A score that is derived from a time, a cost or an error is often reversed.
        is_derived = words[-1] == "score" and (known[-1].is_resource or known[-1] == _LOSS)
        return (
            None
            if is_derived
            else known[0]
            if len(set(known)) == 1
            else ScoreScale(known[0].higher_is_better)
        )
    if words[-1] == "score" or not terms[-1].endswith(("loss", "error", "error_rate")):
        return None
    return scales[-1] or _LOSS


def infer_direction(name: str) -> bool | None:
    """Returns True if higher is better, False if lower is better, and None if `name` is not known."""
    return scale.higher_is_better if (scale := infer_scale(name)) else None


def guess_direction(name: str) -> bool | None:
    """Returns the direction that fragments of `name` suggest. It can order remedies, but decides nothing."""
    if (direction := infer_direction(name)) is not None:
        return direction
    words = _split_words(name)
    scales = [*filter(None, map(_find_word_scale, words))]
    if find_failure_word(name) or _DERIVED_WORDS.intersection(words):
        return words[-1] == "reduction" or (words[0] == "d2" and words[-1] == "score")
    if not scales and _POSITION_WORDS.intersection(words[-1:]):
        return False
    return scales[-1].higher_is_better != bool(_NEGATIONS.intersection(words)) if scales else None


def find_named_metric(title: str) -> str | None:
    """Returns the only metric in a title or a file's stem. A word such as `loss` counts only as its head."""
    words = _WORD_PATTERN.findall(title.casefold())
    if (_DERIVED_WORDS | {"neg", "rank", "ranks", "gain", "improvement", "skill"}).intersection(words):
        return None
    metrics = {word for word in words if infer_scale(word) and not _TOPIC_PATTERN.fullmatch(word)}
    head = re.split(r"_(?:by|per)_", "_".join(words))[0]
    if match := re.fullmatch(r"(?:.*_)?(error(?:_rate)?)s?|(?:(?:test|val|cv)_)?(loss)", head):
        metrics = metrics or {match[1] or match[2]}
    return metrics.pop() if len(metrics) == 1 else None


def find_failure_word(name: str) -> str | None:
    """Returns the words of `name` which suggest that it counts failures, such as `failed` or `not_solved`."""
    words = _split_words(name)
    failure = next(filter(_FAILURE_PATTERN.fullmatch, words), None)
    if _NEGATIONS.isdisjoint(words):
        return failure
    return "_".join(words[words.index("not") :]) if not failure and "not" in words[:-1] else None


def strip_parameters(name: str) -> str:
    """Maps `eval_metrics/MASE[0.5]` to `mase`, `classif.acc` to `accuracy`, and `ndcg@10` to `ndcg`."""
    stem = re.sub(r"\[.*?\]|\(.*?\)|@\w+|,.*", "", name)
    return canonicalize_name(re.split(r"/|\.(?!\d)", stem)[-1])


def is_aggregate_name(name: str) -> bool:
    """Returns whether `name` is a statistic of several rows other than their mean, such as `iqm`."""
    return _AGGREGATE_PATTERN.fullmatch(canonicalize_name(name)) is not None


def is_text_metric(name: str) -> bool:
    """Returns whether `name` needs the text or its likelihood, so that 0/1 outcomes do not determine it."""
    return any(map(_TEXT_METRIC_PATTERN.fullmatch, _split_words(name)))


def _find_word_scale(word: str) -> ScoreScale | None:
    return _FRACTION if re.fullmatch(r"f\d+(\.\d+)?", word) else _SCALES.get(word)


def _split_words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).casefold())
