"""Known names of columns, rows and labels, in the form that `normalize_name` returns."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from mlcompare.patterns import define_pattern
from mlcompare.scoring.metric import InputType
from mlcompare.scoring.names import canonicalize_name, infer_direction, strip_unit
from mlcompare.scoring.registry import find_metric
from mlcompare.tables.column import normalize_name

type KeyRole = Literal["dataset", "run", "fold", "sample", "epoch"]

WORD_SEPARATOR = r"[\s_.:~/-]+"


def _expand_names(names: str, *suffixes: str) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in ("", *suffixes) for name in names.split())


EXPLICIT_TRUTH_NAMES = _expand_names("""
    y_true ytrue truth ground_truth groundtruth true_label true_class true_value
    true_y actual actual_label actual_class gold gold_label y_test
    正确答案 标准答案 真实标签 真实值 真值
    实际值 真实类别 实际标签 实际类别
""")
LIKELY_TRUTH_NAMES = _expand_names("y label labels target 标签")
POSSIBLE_TRUTH_NAMES = _expand_names("true gt obs observed class reference 类别")
# Words in the header of a truth, which its values must corroborate. The weak ones also name models.
TRUTH_WORD_PATTERN = define_pattern(
    r"(^|_)(true|truth|gt|actuals?|gold|observ(ed|ado|ada|é|ée)|obs|measured|experiment(al)?|reference_standard"
    r"|wahre?|gemessen|réel(le)?|verdade(i?r[oa])?|факт)(_|$)|真实|实测|实际|観測|実測|正解|정답"
)
WEAK_TRUTH_WORD_PATTERN = define_pattern(
    r"(^|_)(ref|reference|exp|expected|real|label|target|outcome|class)(_|$)"
)
CLASS_TRUTH_PATTERN = define_pattern(r"label|class|标签|类别")
MODEL_NAMES = _expand_names(
    "model method algorithm classifier learner algo estimator clf key_scheme 模型 算法 方法 分类器 学习器",
    "_name",
    "_id",
    "名称",
)
# These also name slices and hyperparameters, so they apply only to scores with no other model names.
POSSIBLE_MODEL_NAMES = _expand_names(
    "variant arm pipeline config configuration treatment condition variable group name 方案 组别 组 分组",
    "_name",
)
MODEL_KIND_PATTERN = define_pattern(
    r"(.*_)?(mod[eè]l(e|l|l?o)?|llm|lm|vlm|m[eé]th?od[aeo]?|algo|algorith?m[aeo]?|algorithmus|classifier"
    r"|regressor|learner|estimator|system|architecture|arch|backbone|encoder|approach|agent|detector|network"
    r"|checkpoint|solver|optimizer|framework|engine|ranker|retriever|verfahren|модель|метод|алгоритм|모델)s?"
    r"(_(name|type|version|variant|family|or|path))*|(模型|算法|方法|分类器|モデル|手法)(名称?)?"
)
KNOWN_MODEL_PATTERN = define_pattern(
    r"(.*_)?(ours|proposed|baseline|sv[mcr]|k_?nn|mlp|cnn|lstm|lda|gbm|gbdt|xgb|lgbm?|lightgbm|rf|nb|logreg"
    r"|.*boost(ing)?|tree|.*forest|.*bayes|.*regression|logistic|linear|ridge|lasso|glm|s?arima|prophet|ensemble"
    r"|(res|dense|efficient|mobile|elastic|u)_?net\d*|.*berta?|transformer|(gpt|llama|claude|gemini|qwen).*"
    r"|决策树|随机森林|支持向量机|神经网络|.*回归)"
)
# The words that give a model its role in a gate. A possible one, such as `current`, can have either role.
BASELINE_WORDS = _expand_names("""baseline production prod main master old previous champion incumbent
    existing legacy deployed before 旧模型""")
CANDIDATE_WORDS = _expand_names("""candidate cand new pr challenger proposed retrained updated after neu
    nouveau nuevo novo 新模型""")
POSSIBLE_BASELINE_WORDS = _expand_names("current base reference control original stable live default")
TRIVIAL_MODEL_PATTERN = define_pattern(
    r"base|dummy|chance|major|random|const|zero_?r|prior|human|target|基线|随机"
)
KEY_NAMES: frozendict[KeyRole, tuple[str, ...]] = frozendict({
    "dataset": _expand_names(
        "dataset data_set datasets task benchmark key_dataset 数据集 任务", "_name", "_id", "名称"
    ),
    "fold": _expand_names(
        "fold folds split resample cv_fold kfold k_fold cv_split key_fold 折 折次 折数 折号",
        *("_id", "_idx", "_index", "_no", "_num", "_number"),
    ),
    "run": _expand_names(
        """seed run repeat rep iteration trial repetition replicate random_seed random_state key_run
        种子 随机种子 重复 轮次 实验次数""",
        *("_idx", "_index", "_no", "_num", "_number"),
    ),
    "sample": _expand_names("""id item sample sample_id doc_id item_id example_id example question_id
        instance_id problem_id query_id qid row_id rowindex image_id uid uuid
        样本 样本编号 样本id 编号 题号"""),
    "epoch": ("epoch",),
})  # fmt: skip
ALL_KEY_NAMES = frozenset(name for names in KEY_NAMES.values() for name in names)
RUN_ID_NAMES = _expand_names("run_id trial_id repeat_id")  # often unique per row, so only a fallback key
CLUSTER_NAMES = (
    *_expand_names("cluster user patient subject 用户 患者 病人 受试者", "_id", "id", "编号"),
    # Without the suffix, these name slices as often as clusters.
    *_expand_names(
        "customer_id customerid client_id account_id member_id participant_id speaker_id session_id"
    ),
)
COUNT_NAMES = _expand_names("n count counts cnt freq frequency num n_rows rows 频数 数量 计数 个数")
METRIC_COLUMN_NAMES = _expand_names("metric metric_name measure 指标")
GENERIC_SCORE_NAMES = _expand_names("score value result estimate metric_value 得分 分数 值 结果")
ID_PATTERN = define_pattern(r"(.*_)?(id|key|name|file|filename|path|image|question|prompt)")
DATA_SUBSET_PATTERN = define_pattern(
    r"(cv_)?(train(ing)?|test(ing)?|val|valid|validation|dev|holdout)|(训练|测试|验证)集?"
)

LABEL_AFFIXES = _expand_names("""
    prediction_label predicted_label predicted_class pred_label pred_class
    y_pred ypred y_hat yhat predictions prediction predicted predict preds pred
    output 预测标签 预测类别 预测值 预测结果 预测
""")
PROBABILITY_AFFIXES = _expand_names("""
    prediction_score predicted_probability predict_proba pred_proba pred_prob pred_score y_proba y_prob
    y_score probabilities probability proba probs prob 预测概率 概率
""")
SCORE_AFFIXES = (*PROBABILITY_AFFIXES, *_expand_names("scores score logit p 得分"))
PREDICTION_PATTERN = define_pattern(
    r"(^|_)y?(pred(s|ict|icted|ictions?|icción|icho)?|prob(a|s|ability)?|forecast|fcst|previs(ão|to)|prédiction"
    r"|vorhersage|prognose|прогноз)(\d|_|$)|预测|予測"
)
CORRECTNESS_AFFIXES = _expand_names("""is_correct correctness correct accuracy acc passed pass success
    solved resolved exact_match em 是否正确 正确""")

POSITIVE_LABELS = frozenset(_expand_names("1 yes y t positive pos 是 正 正例 阳性"))
NEGATIVE_LABELS = frozenset(_expand_names("0 -1 no n f negative neg 否 负 反例 负例 阴性"))

SUMMARY_PATTERN = define_pattern(
    r"((overall|grand|macro)_)?(mean|average|avg|ave|median)(_(ranks?|ranking|score|value|acc|accuracy|std|sd))?"
    r"|std|sd|stdev|stddev|std_dev|standard_deviation|variance|total|overall|ranks?"
    r"|平均.{0,3}|均值|标准差|方差|中位数|合计|总计"
)
HYPERPARAMETER_LETTERS = ("c", "d", "k")  # cost, dimension, neighbour count; or the model after B
FINISHED_STATES = frozenset(_expand_names("finished complete completed succeeded"))
UNFINISHED_STATES = frozenset(_expand_names("failed fail crashed killed running scheduled waiting pruned"))

FOLD_VALUE_PATTERN = define_pattern(
    r"(rep(eat)?_?\d+_?)?(fold|split|cv|折)_?\d+(_?rep(eat)?_?\d+)?|第?[\d一二三四五六七八九十]+折"
)
RUN_VALUE_PATTERN = define_pattern(
    r"(run|seed|rep|repeat|trial|iteration)_?\d+|第[\d一二三四五六七八九十]+[次轮]"
)
REPEAT_NUMBER_PATTERN = define_pattern(r"rep(?:eat)?_?(\d+)")
RESAMPLE_VALUE_PATTERN = define_pattern(r"(resample|bootstrap)_?\d+")
_METRIC_MODIFIERS = frozenset(
    _expand_names("exact norm rate score at top l mean macro micro weighted balanced word byte s k")
    + _expand_names("avg average abs absolute episode episodic")
)


@lru_cache(maxsize=4096)
def is_metric_name(header: str) -> bool:
    """Return whether the whole header names a metric, as opposed to a model name that contains one."""
    name = canonicalize_name(strip_unit(header)).removeprefix("neg_")
    if name == "cost":  # with a unit, it is an expense
        return strip_unit(header) == header
    if metric := find_metric(name):
        return metric.input_type is not InputType.PRECOMPUTED
    return infer_direction(name) is not None and all(
        infer_direction(word) is not None or word in _METRIC_MODIFIERS or word.isdigit()
        for word in re.split(r"[\W_]+", name)
    )


def is_score_name(header: str) -> bool:
    return is_metric_name(header) or canonicalize_name(header) in GENERIC_SCORE_NAMES


def strip_affix(header: str, affixes: Sequence[str]) -> str | None:
    """Remove a prefix or suffix. Return "" if the header is the affix itself, and None if it has none."""
    name = normalize_name(header)
    if name in affixes:
        return ""
    if len(stem := name.rstrip("0123456789")) > 1 and stem in affixes:
        return header  # `pred1` and `pred2` have no other names
    for affix in affixes:
        if len(affix) == 1 or affix not in name:
            continue
        word = affix.replace("_", WORD_SEPARATOR)
        separator = WORD_SEPARATOR if affix.isascii() else f"(?:{WORD_SEPARATOR})?"
        pattern = f"(.+?){separator}{word}|{word}{separator}(.+)"
        if match := re.fullmatch(pattern, header.strip(" ."), re.IGNORECASE):
            remainder = match[1] or match[2]
            return header if remainder.isdigit() else remainder
    return None


def has_affix(header: str, affixes: Sequence[str]) -> bool:
    return strip_affix(header, affixes) is not None


def parse_summary_metric(name: str) -> tuple[str, str]:
    """Split `p95:latency` or `p95(latency)` into summary and column. Other names have the summary ""."""
    match = re.fullmatch(r"(mean|median|iqm|p[\d.]+)\s*(?::(.+)|\((.+)\))", name.strip(), re.IGNORECASE)
    return (match[1].lower(), (match[2] or match[3]).strip()) if match else ("", name)
