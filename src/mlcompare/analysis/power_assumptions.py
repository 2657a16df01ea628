"""Validated assumptions of `power` and `simulate` about an experiment that has no pilot data."""

import math
from dataclasses import replace
from typing import Self

from mlcompare.designs.design import Design
from mlcompare.designs.resampled import ResampledDesign
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError
from mlcompare.options import (
    DEFAULT_FOLD_COUNT,
    Margin,
    Options,
    SamplingUnit,
)
from mlcompare.records import define_record
from mlcompare.results.power import Assumptions
from mlcompare.stats import power


@define_record
class PowerAssumptions:
    values: Assumptions
    diagnostics: tuple[Diagnostic, ...] = ()

    @classmethod
    def from_options(
        cls, options: Options, sd: float | None, disagreement: float | None, default_unit: SamplingUnit
    ) -> Self:
        folds, test_fraction = options.folds, options.test_fraction
        unit = options.rows or ("folds" if folds or test_fraction else None)
        if unit in ("time_steps", "votes"):
            raise InputError(
                f"--rows {unit}: the dependence between such rows cannot be assumed. Give a pilot file to "
                "the power command."
            )
        if disagreement and sd:
            raise InputError("give either --sd (scores) or --disagreement (binary outcomes), not both.")
        if disagreement and unit not in (None, "samples"):
            raise InputError(f"--disagreement applies to samples, not {unit}. Use --sd instead.")
        if disagreement:
            return cls(Assumptions(rows_are="samples", test="mcnemar_exact", disagreement=disagreement))
        message = None
        if (unit or default_unit) == "folds" and not (folds or test_fraction):
            folds = DEFAULT_FOLD_COUNT
            remedy = "Override this with --folds, --test-fraction or --rows"
            message = f"Assumed {folds}-fold cross-validation. {remedy}."
        elif not unit:
            message = "Assumed independent samples. Folds require far more rows: set the unit with --rows."
        values = Assumptions(
            rows_are=unit or default_unit,
            test={"folds": "corrected_t", "datasets": "wilcoxon"}.get(unit or default_unit, "t"),
            standardised=sd is None,
            sd=float(sd or 1),
            folds=folds,
            test_fraction=test_fraction,
        )
        if math.isfinite(cls(values).design.max_effective_size):
            values = replace(values, test="repeated_cv_t")
        return cls(values, (Diagnostic(DiagnosticCode.DESIGN_ASSUMED, message),) if message else ())

    @property
    def design(self) -> Design:
        if not (fraction := 1 / self.values.folds if self.values.folds else self.values.test_fraction):
            return Design(unit=self.values.rows_are)
        return ResampledDesign(test_to_train_ratio=fraction / (1 - fraction), fold_count=self.values.folds)

    @property
    def power_model(self) -> power.PowerModel:
        if self.values.disagreement:
            return power.McNemarPowerModel(self.values.disagreement)
        if self.values.rows_are == "datasets":
            return power.RankPowerModel(self.values.sd or 1.0)
        return power.MeanPowerModel(
            self.values.sd or 1.0, self.design.variance_floor, self.design.max_effective_size
        )

    def resolve_margin(self, margin: Margin) -> float:
        """Convert `margin` to the units of the metric."""
        argument, hint = f"{margin.option} {margin}", f"Use {margin.amount:g}pp for percentage points"
        if margin.unit == "%":
            cause = "is relative to the baseline's score, but there is no baseline"
            raise InputError(f"{argument} {cause}. {hint}, or give it in the metric's units.")
        if margin.unit and self.values.standardised:
            remedy = "--sd for scores, or --disagreement for binary outcomes"
            raise InputError(f"{argument} requires a measure of variability. Give {remedy}.")
        amount = margin.amount * (0.01 if margin.unit else 1)
        if self.values.disagreement and abs(amount) > 1:
            raise InputError(f"{argument} exceeds the range of accuracy, 0 to 1. {hint}.")
        return amount

    def resolve_effect(self, effect: Margin) -> float:
        gain, limit = self.resolve_margin(effect), compute_max_gain(self.values)
        if self.values.sd and abs(gain) > limit:
            raise InputError(f"--effect {effect} exceeds a million standard deviations. Check its units.")
        if abs(gain) > limit * (1 + 1e-12):
            raise InputError(
                f"--effect {effect} exceeds --disagreement {limit:g}: models cannot differ in accuracy "
                "by more than the proportion of samples on which they disagree."
            )
        return min(max(gain, -limit), limit)


def compute_max_gain(assumptions: Assumptions) -> float:
    """Return the upper bound of the search for a detectable effect."""
    return assumptions.disagreement or 1e6 * (assumptions.sd or 1.0)
