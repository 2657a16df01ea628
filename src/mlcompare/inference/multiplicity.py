"""Family-wise adjustment of p values, and the set of models that may be best."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from mlcompare.diagnostics import DiagnosticCode
from mlcompare.inference.contrast_result import ContrastResult
from mlcompare.inference.hypothesis_tests import GUARDED_NEMENYI, NEMENYI, WILCOXON, AnyTest
from mlcompare.records import define_record
from mlcompare.stats.friedman import get_friedman_p_value
from mlcompare.stats.multiplicity import adjust_p_values

_FAMILY_WISE_CORRECTIONS = ("holm", "bonferroni")

type Member = tuple[ContrastResult, AnyTest]


def adjust_family(results: Sequence[ContrastResult], correction: str) -> None:
    """Set `p_adjusted` in place. The primary tests are one family, and each secondary test is another."""
    defined = [result for result in results if result.degeneracy is not DiagnosticCode.UNDEFINED]
    families: dict[AnyTest, list[Member]] = defaultdict(list)
    for result in defined:
        for test in result.method_results:
            families[test].append((result, test))
    post_hoc = [member for test in (NEMENYI, GUARDED_NEMENYI) for member in families.pop(test, [])]
    for members in [*families.values(), [(result, result.test) for result in defined]]:  # the last prevails
        p_values = [result.method_results[test].p_value for result, test in members]
        for member, p_adjusted in zip(members, adjust_p_values(p_values, correction), strict=True):
            _set_adjusted_p_value(*member, p_adjusted)
    # Nemenyi's test is simultaneous within one table, and applies only after Friedman's test rejects.
    table_count = 1 if correction == "none" else len({result.contrast.estimates for result in defined})
    for result, test in post_hoc:
        friedman = get_friedman_p_value(result.contrast.estimates.ranks.friedman_tests)
        p_value = max(result.method_results[test].p_value, friedman)
        _set_adjusted_p_value(result, test, min(p_value * table_count, 1.0))


def _set_adjusted_p_value(result: ContrastResult, test: AnyTest, p_adjusted: float) -> None:
    if p_adjusted != result.method_results[test].p_adjusted:
        result.method_results[test] = replace(result.method_results[test], p_adjusted=p_adjusted)


@define_record
class BestSet:
    models: tuple[str, ...]
    rank_intervals: dict[str, tuple[int, int]]
    separated_pairs: frozenset[tuple[str, str]]  # winner and loser of each significant comparison


def compute_best_set(models: Sequence[str], results: Sequence[ContrastResult], alpha: float) -> BestSet:
    """`models` is ordered best first, and `results` holds every pair on one metric.

    A model is excluded if another beats it, one-sided at alpha/(k-1). Only its k - 1 rivals can exclude the
    true best, so the set has the nominal coverage although the leader was selected on the same data. So is a
    model that loses a comparison under a family-wise correction.
    """
    # With two models, and for the published Nemenyi test, the set follows the verdicts.
    follows_verdicts = len(models) == 2 or results[0].selected.primary is NEMENYI
    is_family_wise = results[0].contrast.estimates.options.correction in _FAMILY_WISE_CORRECTIONS
    loss_counts, win_counts, separated = dict.fromkeys(models, 0), dict.fromkeys(models, 0), set()
    for result in results:
        contrast, primary = result.contrast, result.primary
        if not (sign := result.direction * contrast.estimates.gain_sign):
            continue
        winner, loser = (contrast.candidate, contrast.baseline)[::sign]
        if is_significant := primary.p_adjusted < alpha:
            separated.add((winner, loser))
        p_value = result.method_results[WILCOXON if result.test is GUARDED_NEMENYI else result.test].p_value
        is_beaten = p_value < 2 * alpha / (len(models) - 1) or (is_significant and is_family_wise)
        if is_significant if follows_verdicts else is_beaten:
            win_counts[winner] += 1
            loss_counts[loser] += 1
    min_losses = min(loss_counts.values())  # above zero only if rank tests form a cycle
    return BestSet(
        tuple(model for model in models if loss_counts[model] == min_losses),
        {model: (1 + loss_counts[model] - min_losses, len(models) - win_counts[model]) for model in models},
        frozenset(separated),
    )
