"""Corpus metrics of text. A model's output is a row of counts per segment, and a metric a formula of sums.

The first count is 1 if the hypothesis equals the reference.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
lazy import sacrebleu
lazy from rapidfuzz.distance import Levenshtein

from mlcompare.arrays import Array, FloatArray
from mlcompare.errors import InputError, create_lookup_error
from mlcompare.patterns import define_pattern
from mlcompare.scoring.metric import InputType, Metric, Target
from mlcompare.scoring.names import canonicalize_name, infer_scale
from mlcompare.scoring.ratio import compute_effective_size
from mlcompare.sufficient_statistics import SufficientStatistics, Term

WORD_METRICS = ("wer", "bleu")  # those that --tokenize affects
# sacrebleu's other tokenizers download a model.
TOKENIZERS = ("13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none")
_ALIASES = frozendict(word_error_rate="wer", character_error_rate="cer", sacrebleu="bleu", chrf2="chrf")
_BLEU_ORDER, _CHRF_BETA = 4, 2
_WHITESPACE_RUN = define_pattern(r"\s\s+")


class SegmentCounter(NamedTuple):
    count_segments: Callable[[Sequence[str]], list[list[int]]]  # of one hypothesis per reference
    signature: str | None = None


def find_metric(name: object) -> Metric | None:
    """The registry omits these metrics: without a reference text, their names are those of stored scores."""
    name = canonicalize_name(name) if isinstance(name, str) else ""
    if (formula := _FORMULAS.get(name := _ALIASES.get(name, name))) is None:
        return None
    is_error_rate = formula is _compute_error_rate
    return Metric(
        name,
        not is_error_rate,
        InputType.TEXT,
        partial(_build_statistics, formula),
        bounds=(0, np.inf if is_error_rate else 100),
        undefined_when="every reference is empty",
        scale=infer_scale(name) if is_error_rate else None,
    )


def create_counter(name: str, references: Sequence[str], tokenizer: str | None) -> SegmentCounter:
    """The references are processed once for all models."""
    if not (find_spec("sacrebleu") and find_spec("rapidfuzz")):
        raise InputError(
            f"--metric {name} needs sacrebleu and rapidfuzz. Install the text extra: in a clone of "
            'mlcompare, run pip install ".[text]".'
        )
    if name == "cer":
        return SegmentCounter(partial(_count_edits, str, references))
    if name == "wer":
        split_words: Callable[[str], list[str]] = _split_words
        signature = None
        if tokenizer:
            tokenize = _create_bleu(tokenizer).tokenizer
            split_words, signature = lambda text: tokenize(text).split(), f"tok:{tokenize.signature()}"
        return SegmentCounter(partial(_count_edits, split_words, [*map(split_words, references)]), signature)
    scorer: Any = (
        _create_bleu(tokenizer, [references]) if name == "bleu" else sacrebleu.CHRF(references=[references])
    )
    # sacrebleu has no public method that returns the counts of each segment.
    count_segments = partial(scorer._extract_corpus_statistics, references=None)
    return SegmentCounter(count_segments, str(scorer.get_signature()))


def _create_bleu(tokenizer: str | None, references: Sequence[Sequence[str]] | None = None) -> Any:
    if tokenizer and tokenizer not in TOKENIZERS:
        raise create_lookup_error("tokenizer", tokenizer, TOKENIZERS)
    try:
        # Without `force`, sacrebleu logs advice on options that only its own command has.
        return sacrebleu.BLEU(tokenize=tokenizer, references=references, force=True)
    except RuntimeError:
        raise InputError(
            f'--tokenize {tokenizer} needs MeCab. Run pip install "sacrebleu[{str(tokenizer)[:2]}]", or '
            "count characters with --tokenize char.",
            {"tokenize": "char"},
        ) from None


def _split_words(text: str) -> list[str]:
    """As in jiwer, a single tab or no-break space does not separate words."""
    if text.isprintable():  # then the only whitespace is the space
        return text.split()
    return [word for word in _WHITESPACE_RUN.sub(" ", text).split(" ") if word]


def _count_edits(
    split_text: Callable[[str], Sequence[str]], references: Sequence[Sequence[str]], hypotheses: Sequence[str]
) -> list[list[int]]:
    pairs = zip(references, map(split_text, hypotheses), strict=True)
    return [[Levenshtein.distance(reference, hypothesis), len(reference)] for reference, hypothesis in pairs]


def _build_statistics(
    formula: Callable[[FloatArray], FloatArray], _: Target, output: Array, weights: FloatArray
) -> SufficientStatistics:
    terms = tuple(Term(index, counts) for index, counts in enumerate(output.T[1:]))
    size = compute_effective_size(
        output[:, 2], weights
    )  # every metric's second count is the reference's length
    return SufficientStatistics(terms, len(terms), formula, size)


def _compute_error_rate(sums: FloatArray) -> FloatArray:
    return np.asarray(sums[:, 0] / sums[:, 1])


def _compute_bleu(sums: FloatArray) -> FloatArray:
    """With sacrebleu's default smoothing: the k-th order without a match has 2**-k matches."""
    matches, totals = sums[:, 2 : 2 + _BLEU_ORDER], sums[:, 2 + _BLEU_ORDER :]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches <= 0, axis=1))
    log_score = np.log(smoothed / totals).mean(axis=1) + np.minimum(1 - sums[:, 1] / sums[:, 0], 0)
    return np.where((matches[:, 0] > 0) & (totals[:, -1] > 0), 100 * np.exp(log_score), 0)


def _compute_chrf(sums: FloatArray) -> FloatArray:
    """Precision and recall are means over the orders that both the hypotheses and the references have."""
    predicted, actual, matches = (sums[:, offset::3] for offset in range(3))
    is_present = (predicted > 0) & (actual > 0)
    precision, recall = (
        np.where(is_present, matches / totals, 0).sum(axis=1) / is_present.sum(axis=1)
        for totals in (predicted, actual)
    )
    score = (1 + _CHRF_BETA**2) * precision * recall / (_CHRF_BETA**2 * precision + recall)
    return np.where(recall > 0, 100 * score, 0)


_FORMULAS = frozendict(
    wer=_compute_error_rate, cer=_compute_error_rate, bleu=_compute_bleu, chrf=_compute_chrf
)
