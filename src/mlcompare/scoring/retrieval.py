"""Ranking metrics, as trec_eval defines them. Each has a value per query, which is then a score."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.scoring.names import canonicalize_name
from mlcompare.sufficient_statistics import sum_by_code

_ALIASES = frozendict(ndcg_cut="ndcg", map_cut="map", recip_rank="mrr", rr="mrr", p="precision", r="recall")
_NAME_PATTERN = define_pattern(
    r"(ndcg|map|mrr|recip_rank|rr)|(ndcg|map|mrr|rr|precision|recall|p|r|(?:ndcg|map)_cut)(?:@|_at_|[_.])([1-9]\d*)"
)


class RelevantDocuments(NamedTuple):
    """The relevant documents of a ranking, sorted by query and then by rank."""

    queries: IntArray  # codes
    ranks: IntArray  # from 1
    gains: FloatArray


@define_record
class RankingMetric:
    family: str
    cutoff: int | None

    @classmethod
    def from_name(cls, name: str) -> Self | None:
        """Accepts trec_eval's names too, such as `ndcg_cut_10` and `P.5`."""
        if not (match := _NAME_PATTERN.fullmatch(canonicalize_name(name))):
            return None
        family = match[1] or match[2]
        return cls(_ALIASES.get(family, family), int(match[3]) if match[3] else None)

    @property
    def name(self) -> str:
        return f"{self.family}@{self.cutoff}" if self.cutoff else self.family

    def score_queries(
        self, found: RelevantDocuments, ideal: RelevantDocuments, query_count: int
    ) -> FloatArray:
        """A query without a relevant document scores 0."""

        def sum_within_cutoff(documents: RelevantDocuments, values: FloatArray | float) -> FloatArray:
            is_counted = documents.ranks <= (self.cutoff or np.inf)
            return sum_by_code(documents.queries, is_counted * values, query_count)

        if self.family == "ndcg":
            sums, totals = (sum_within_cutoff(d, d.gains / np.log2(d.ranks + 1)) for d in (found, ideal))
            return sums / np.where(totals > 0, totals, 1)
        relevant_counts = np.bincount(ideal.queries, minlength=query_count).clip(min=1)
        hit_counts = number_within_groups(found.queries)
        match self.family:
            case "map":
                return sum_within_cutoff(found, hit_counts / found.ranks) / relevant_counts
            case "mrr":
                return sum_within_cutoff(found, (hit_counts == 1) / found.ranks)
            case "recall":
                return sum_within_cutoff(found, 1.0) / relevant_counts
        return sum_within_cutoff(found, 1.0) / (self.cutoff or 1)


def rank_relevant_documents(
    queries: IntArray,
    scores: FloatArray,
    gains: FloatArray,
    depth: float,
    order_ties: Callable[[IntArray], IntArray],
) -> RelevantDocuments:
    """Rank by descending score, in single precision as trec_eval does. Ranks after `depth` may be omitted.

    `order_ties` maps row indices to their priority among equal scores, lowest first. It is called only for
    the rows that tie with a relevant document, since comparing ids costs more than all other steps.
    """
    with np.errstate(over="ignore"):
        bits = (scores.astype(np.float32) + 0).view(np.uint32)  # adding 0 turns -0 into 0
    # The bits of a float increase with its magnitude, so one integer sorts by query and then by score.
    keys = queries.astype(np.int64) << 32
    keys |= np.where(bits >> 31, bits, bits ^ 0x7FFFFFFF)
    order = np.argsort(keys, kind="stable")  # linear on a run that is already sorted
    sorted_keys, relevant_keys = keys[order], np.unique(keys[gains > 0])

    def find_query_starts(query_keys: IntArray) -> IntArray:
        return np.searchsorted(sorted_keys, query_keys >> 32 << 32)

    starts = np.searchsorted(sorted_keys, relevant_keys)
    is_within_depth = starts - find_query_starts(relevant_keys) < depth
    starts, ends = (
        starts[is_within_depth],
        np.searchsorted(sorted_keys, relevant_keys[is_within_depth], "right"),
    )
    groups = np.repeat(np.arange(len(starts)), ends - starts)
    positions = starts[groups] + number_within_groups(groups) - 1
    rows = order[positions][np.lexsort((order_ties(order[positions]), groups))]
    ranks, is_relevant = positions - find_query_starts(keys[rows]) + 1, gains[rows] > 0
    return RelevantDocuments(queries[rows][is_relevant], ranks[is_relevant], gains[rows][is_relevant])


def number_within_groups(groups: IntArray) -> IntArray:
    """Count from 1 within each run of equal codes. `groups` is sorted."""
    return np.asarray(np.arange(len(groups)) - np.searchsorted(groups, groups) + 1)
