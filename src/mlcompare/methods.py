"""What reports know about each test and correction, by its key in the JSON report. Imports no NumPy."""

from dataclasses import KW_ONLY
from typing import Literal

from mlcompare.records import define_record

type Citation = tuple[str, str]  # the in-text form and the bibliography entry


@define_record
class MethodInfo:
    label: str  # in tables
    symbol: str = ""  # of the test statistic
    description: str = ""  # in the methods paragraph; may refer to {ci} and {resamples}
    citation: Citation | None = None
    _: KW_ONLY
    estimand: str = ""  # empty if it is the difference between the models' values
    contrast: Literal["paired", "two_sample", "one_sample"] = "paired"
    is_selectable: bool = True  # by --test
    is_simultaneous: bool = False  # tests all pairs with one critical difference, and needs no correction
    is_cluster_robust: bool = False
    # A default test and the published test that it replaces name each other. Reports always show both,
    # and where they disagree, a note quotes the `limitation` of the published one.
    companion_test: str = ""
    limitation: str = ""  # completes "the test, which ..."


_ALPAYDIN = (
    "Alpaydin, 1999",
    "Alpaydin, E. (1999). Combined 5x2 cv F test for comparing supervised classification learning "
    "algorithms. Neural Computation, 11(8), 1885-1892.",
)
_ANGELOPOULOS = (
    "Angelopoulos et al., 2023",
    "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. (2023). PPI++: Efficient prediction-powered inference. "
    "arXiv:2311.01453.",
)
_BENJAMINI = (
    "Benjamini and Hochberg, 1995",
    "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate. "
    "Journal of the Royal Statistical Society B, 57(1), 289-300.",
)
_BRADLEY = (
    "Bradley and Terry, 1952",
    "Bradley, R. A. and Terry, M. E. (1952). Rank analysis of incomplete block designs: I. The method of "
    "paired comparisons. Biometrika, 39(3/4), 324-345.",
)
_DELONG = (
    "DeLong et al., 1988",
    "DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or more "
    "correlated receiver operating characteristic curves. Biometrics, 44(3), 837-845.",
)
_DEMSAR = (
    "Demšar, 2006",
    "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. "
    "Journal of Machine Learning Research, 7, 1-30.",
)
_DIETTERICH = (
    "Dietterich, 1998",
    "Dietterich, T. G. (1998). Approximate statistical tests for comparing supervised classification "
    "learning algorithms. Neural Computation, 10(7), 1895-1923.",
)
_EFRON = (
    "Efron and Tibshirani, 1993",
    "Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall.",
)
_FAY = (
    "Fay and Lumbard, 2021",
    "Fay, M. P. and Lumbard, K. (2021). Confidence intervals for difference in proportions for matched "
    "pairs compatible with exact McNemar's or sign tests. Statistics in Medicine, 40(5), 1147-1159.",
)
_HARVEY = (
    "Harvey et al., 1997",
    "Harvey, D., Leybourne, S. and Newbold, P. (1997). Testing the equality of prediction mean squared "
    "errors. International Journal of Forecasting, 13(2), 281-291.",
)
_LAZARUS = (
    "Lazarus et al., 2018",
    "Lazarus, E., Lewis, D. J., Stock, J. H. and Watson, M. W. (2018). HAR inference: recommendations for "
    "practice. Journal of Business & Economic Statistics, 36(4), 541-559.",
)
_HOLM = (
    "Holm, 1979",
    "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6(2), 65-70.",
)
_NADEAU = (
    "Nadeau and Bengio, 2003",
    "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning, 52, 239-281.",
)
_SATTERTHWAITE = (
    "Satterthwaite, 1946",
    "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance components. "
    "Biometrics Bulletin, 2(6), 110-114.",
)
_YUEN = (
    "Yuen, 1974",
    "Yuen, K. K. (1974). The two-sample trimmed t for unequal population variances. "
    "Biometrika, 61(1), 165-170.",
)
_ZOU = (
    "Zou and Donner, 2008",
    "Zou, G. Y. and Donner, A. (2008). Construction of confidence limits about effect measures: a general "
    "approach. Statistics in Medicine, 27(10), 1693-1702.",
)
_TANGO = (
    "Tango, 1998",
    "Tango, T. (1998). Equivalence test and confidence interval for the difference in proportions for the "
    "paired-sample design. Statistics in Medicine, 17(8), 891-908.",
)
_WAUDBY_SMITH = (
    "Waudby-Smith and Ramdas, 2024",
    "Waudby-Smith, I. and Ramdas, A. (2024). Estimating means of bounded random variables by betting. "
    "Journal of the Royal Statistical Society B, 86(1), 1-27.",
)
_SMALL_CLASS = "underestimates the uncertainty when one class has few rows"
_HODGES_LEHMANN = "the Hodges-Lehmann estimate, not the difference of means"
_MEDIAN = "the median difference, not the difference of means"

METHODS = frozendict(
    t=MethodInfo("paired t", "t", "the paired t test"),
    corrected_t=MethodInfo(
        "corrected paired t", "t", "the corrected resampled t test", _NADEAU, companion_test="repeated_cv_t",
        limitation="lets repeats shrink the variance although they add no new samples",
    ),
    repeated_cv_t=MethodInfo(
        "repeated-CV t", "t", "a modified corrected resampled t test whose variance factor is 1/k + 1/(k-1) "
        "for k folds and any number of repeats", companion_test="corrected_t",
    ),
    cv5x2_t=MethodInfo("5x2cv t", "t", "the 5x2cv t test", _DIETTERICH),
    cv5x2_f=MethodInfo("5x2cv F", "F", "the combined 5x2cv F test", _ALPAYDIN),
    wilcoxon=MethodInfo(
        "Wilcoxon signed-rank", "W", "the Wilcoxon signed-rank test with Hodges-Lehmann estimates", _DEMSAR,
        estimand=_HODGES_LEHMANN, companion_test="nemenyi",
    ),
    sign=MethodInfo("sign test", "above", "the exact sign test", estimand=_MEDIAN),
    permutation=MethodInfo("paired permutation", "", "a paired permutation test"),
    bootstrap=MethodInfo("paired bootstrap", "", "a paired {ci} bootstrap of {resamples} resamples", _EFRON),
    mcnemar_exact=MethodInfo("exact McNemar", "", "the exact McNemar test with its matching interval", _FAY),
    mcnemar_chi2=MethodInfo(
        "McNemar chi-square", "chi2", "McNemar's chi-square test with continuity correction", _DIETTERICH
    ),
    mcnemar_midp=MethodInfo("McNemar mid-p", "", "McNemar's mid-p test"),
    delong=MethodInfo(
        "DeLong", "z", "DeLong's test", _DELONG, companion_test="delong_mover", limitation=_SMALL_CLASS
    ),
    delong_t=MethodInfo(
        "DeLong with t", "t", "DeLong's variance with a t reference", _DELONG, companion_test="delong_mover",
        limitation=_SMALL_CLASS,
    ),
    delong_mover=MethodInfo(
        "DeLong-MOVER", "t", "DeLong's variance, modified for m rows of the rarer class: each confidence "
        "limit is the wider of a t limit on m - 1 degrees of freedom, with 0.02/(m squared) added to the "
        "variance, and the MOVER limit from the logit intervals of both models", _ZOU,
        companion_test="delong",
    ),
    cluster=MethodInfo(
        "cluster jackknife", "t", "a t test on the delete-one-cluster jackknife", _EFRON,
        is_cluster_robust=True,
    ),
    crossed_t=MethodInfo(
        "t on runs and samples", "t",
        "a t test whose variance has components for the samples and for each model's runs", _SATTERTHWAITE,
    ),
    yuen=MethodInfo("Yuen's t", "t", "the paired t test of 25% trimmed means", _YUEN),
    runs_t=MethodInfo("Welch's t across runs", "t", "Welch's t test on the value of each run"),
    stratified_t=MethodInfo(
        "stratified t", "t", "a t test stratified by task, which treats the tasks as fixed", _SATTERTHWAITE
    ),
    bradley_terry=MethodInfo(
        "Bradley-Terry", "t", "t tests on the larger of the model-based and the jackknife variance of a "
        "Bradley-Terry model with ties as half wins, one pseudo-tie per model and, where identifiable, a "
        "position effect", _BRADLEY,
    ),
    nemenyi=MethodInfo(
        "Nemenyi", "ranks", "the Friedman test followed by Nemenyi's test of all pairs", _DEMSAR,
        estimand=_HODGES_LEHMANN, is_simultaneous=True, companion_test="wilcoxon",
        limitation="depends on the other models in the table through their ranks",
    ),
    guarded_nemenyi=MethodInfo(
        "guarded Nemenyi", "ranks", "the Friedman and Nemenyi tests, modified so that a pair must also "
        "differ in the same direction by its unadjusted Wilcoxon test or, where that cannot reach alpha, on "
        "every data set", estimand=_HODGES_LEHMANN, is_simultaneous=True, companion_test="nemenyi",
    ),
    ppi=MethodInfo(
        "PPI++ with t", "t",
        "human scores of a random subset to correct the judge's scores, by a small-sample variant (a t "
        "reference, and one pseudo-observation for discrete scores) of PPI++", _ANGELOPOULOS,
        estimand="that of the mean human scores, with the judge weighted to suit the pair",
    ),
    ppi_z=MethodInfo(
        "PPI++ as published", "z", "human scores of a random subset to correct the judge's scores by PPI++",
        _ANGELOPOULOS, limitation="underestimates the uncertainty from few human scores",
    ),
    sequential_score=MethodInfo(
        "sequential score test", "z",
        "items in random order and a continuously monitored O'Brien-Fleming boundary on the score test for "
        "paired proportions", _TANGO,
    ),
    sequential_betting=MethodInfo(
        "sequential betting test", "",
        "items in random order and a confidence sequence by betting, tuned to the planned number of items",
        _WAUDBY_SMITH,
    ),
    hac_t=MethodInfo(
        "HAC t", "t", "a t test with a heteroskedasticity and autocorrelation consistent variance, which "
        "adds AR(1) prewhitening and a limit of 12 cosines to the equal-weighted cosine estimator", _LAZARUS,
        companion_test="diebold_mariano",
    ),
    diebold_mariano=MethodInfo(
        "Diebold-Mariano", "t", "the Diebold-Mariano test with a small-sample correction", _HARVEY,
        companion_test="hac_t", limitation="assumes no autocorrelation beyond the forecast horizon",
    ),
    welch=MethodInfo("Welch's t", "t", "Welch's t test", contrast="two_sample"),
    mann_whitney=MethodInfo("Mann-Whitney", "U", "the Mann-Whitney test", contrast="two_sample"),
    one_sample_t=MethodInfo(
        "one-sample t", "t", "one-sample t test", contrast="one_sample", is_selectable=False
    ),
    friedman=MethodInfo("Friedman, corrected for ties", "chi2", is_selectable=False),
    friedman_textbook=MethodInfo("Friedman, textbook form", "chi2", is_selectable=False),
    iman_davenport=MethodInfo("Iman-Davenport", "F", is_selectable=False),
    friedman_exact=MethodInfo("Friedman, exact", "chi2", is_selectable=False),
    cochran_q=MethodInfo("Cochran's Q", "Q", is_selectable=False),
    anova=MethodInfo("one-way ANOVA", "F", is_selectable=False),
    kruskal_wallis=MethodInfo("Kruskal-Wallis", "H", is_selectable=False),
    chi2=MethodInfo("chi-square, no continuity correction", "chi2", is_selectable=False),
    chi2_yates=MethodInfo("chi-square, Yates' correction", "chi2", is_selectable=False),
    binomial_exact=MethodInfo("exact binomial", is_selectable=False),
    fisher_exact=MethodInfo("Fisher's exact", is_selectable=False),
    monte_carlo=MethodInfo("Monte Carlo chi-square", "chi2", is_selectable=False),
)  # fmt: skip

CORRECTIONS = frozendict(
    holm=MethodInfo("Holm", "", "adjusted for the family-wise error rate by Holm's method", _HOLM),
    bonferroni=MethodInfo("Bonferroni", "", "Bonferroni-adjusted for the family-wise error rate"),
    bh=MethodInfo("Benjamini-Hochberg", "", "adjusted for the false discovery rate", _BENJAMINI),
    none=MethodInfo("no", "", "not adjusted"),
)
