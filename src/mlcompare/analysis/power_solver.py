"""Required sample size, power and minimum detectable effect under one power model."""

import math

from mlcompare.analysis.power_assumptions import PowerAssumptions, compute_max_gain
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError
from mlcompare.options import Margin
from mlcompare.records import define_record
from mlcompare.results.power import Assumptions, PowerGoal, PowerPlan, PowerPoint
from mlcompare.stats import power
from mlcompare.stats.root_finding import find_root


@define_record
class PowerRequest:
    """The hypothesis that the experiment must establish, and the target power."""

    goal: PowerGoal
    bound: Margin | None  # the value of --min-gain, --max-drop or --margin
    effect: Margin | None
    sizes: tuple[int, ...]
    alpha: float
    power: float

    def __post_init__(self) -> None:
        if self.power <= self.alpha:
            cause = f"is not above --alpha {self.alpha:g}, the rejection rate under the null hypothesis"
            raise InputError(f"--power {self.power:g} {cause}. Use a higher value, such as 0.8.")
        if self.goal == "max_drop" and self.bound and not self.bound.amount:
            raise InputError("--max-drop 0 requires a gain. Omit it, and give the gain with --effect.")

    @property
    def allows_no_gain(self) -> bool:
        return self.goal in ("max_drop", "equivalence")

    def compute_threshold(self, bound: float) -> float:
        return -bound if self.allows_no_gain else bound

    def validate_effect(self, gain: float, threshold: float) -> None:
        if self.goal == "difference" and gain <= 0:
            raise InputError(
                f"--effect {self.effect} must be above zero, even if lower is better. "
                "Use --margin to plan for equivalence, or --max-drop for non-inferiority."
            )
        if self.bound and (-abs(gain) if self.goal == "equivalence" else gain) <= threshold:
            raise InputError(
                f"--effect {self.effect} does not satisfy {self.bound.option} {self.bound}, so no sample "
                "size reaches the target power. Change one of the two options."
            )


@define_record
class PowerSolver:
    request: PowerRequest
    assumptions: Assumptions
    power_model: power.PowerModel
    alpha: float
    threshold: float
    gain: float | None
    min_size: int = 2  # smaller samples are inconclusive regardless of the confidence interval

    def build_plan(self, pilot_size: int | None = None) -> PowerPlan:
        folds, required = self.assumptions.folds, None
        if self.gain is not None:
            min_size = max(self.min_size, folds or 2)
            required = power.solve_sample_size(
                self._goal_model, self.gain, self.alpha, self.threshold, self.request.power, min_size=min_size
            )
        sizes = sorted({*self.request.sizes, *filter(None, [pilot_size, required])})
        return PowerPlan(
            assumptions=self.assumptions,
            unit=self.assumptions.rows_are,
            alpha=self.alpha,
            threshold=self.threshold,
            effect=self.gain,
            have=pilot_size,
            needed=required,
            repeats=math.ceil(required / folds) if required and folds else None,
            limit=self._build_point(power.MAX_SAMPLE_SIZE) if self.assumptions.rows_are == "folds" else None,
            sizes=tuple(map(self._build_point, sizes)),
        )

    @property
    def _goal_model(self) -> power.PowerModel:
        is_equivalence = self.request.goal == "equivalence"
        return power.EquivalencePowerModel(self.power_model) if is_equivalence else self.power_model

    def _build_point(self, n: int) -> PowerPoint:
        if n < self.min_size:
            return PowerPoint(n=n, power=None if self.gain is None else 0.0, detectable=None)
        achieved = None if self.gain is None else self._compute_power(n, self.threshold)
        return PowerPoint(n=n, power=achieved, detectable=self._solve_detectable(n))

    def _compute_power(self, n: int, threshold: float) -> float:
        return self._goal_model.compute_power(n, self.gain or 0.0, self.alpha, threshold)

    def _solve_detectable(self, n: int) -> float | None:
        """Return the minimum detectable effect or, for equivalence, the minimum margin."""
        model, target, limit = self._goal_model, self.request.power, compute_max_gain(self.assumptions)
        if self.request.goal != "equivalence":
            return power.solve_detectable_effect(model, n, self.alpha, self.threshold, target, limit)

        def compute_excess(log_margin: float) -> float:
            return self._compute_power(n, -math.exp(log_margin)) - target

        upper = 0.0 if self.assumptions.disagreement else math.log(limit)
        return math.exp(find_root(compute_excess, upper - 35, upper)) if compute_excess(upper) > 0 else None


def plan_from_assumptions(request: PowerRequest, assumptions: PowerAssumptions) -> PowerPlan:
    threshold = request.compute_threshold(assumptions.resolve_margin(request.bound)) if request.bound else 0.0
    gain = 0.0 if request.allows_no_gain else None
    if request.effect:
        gain = assumptions.resolve_effect(request.effect)
        request.validate_effect(gain, threshold)
    if gain is None and not request.sizes:
        raise InputError(
            "give a pilot file, an effect to detect (--effect 0.01 --sd 0.02), a non-inferiority margin "
            "(--max-drop 0.5pp --disagreement 0.1) or a sample size (--n 1000)."
        )
    solver = PowerSolver(request, assumptions.values, assumptions.power_model, request.alpha, threshold, gain)
    return solver.build_plan()


def diagnose_power_model(plan: PowerPlan, goal: PowerGoal) -> list[Diagnostic]:
    if plan.assumptions.test != "wilcoxon":
        return []
    message = "The power of the Wilcoxon test assumes normally distributed differences without ties."
    if goal != "difference":
        message += (
            " A pass also requires the t interval of the mean to agree, which needs slightly more data."
        )
    return [Diagnostic(DiagnosticCode.NORMAL_ASSUMED, message)]
