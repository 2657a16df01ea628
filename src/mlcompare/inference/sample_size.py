"""Projections of what more data would show, from the variance of the observed data."""

import math
from dataclasses import astuple
from typing import Self

from mlcompare.designs.design import Growth
from mlcompare.inference.estimates import ModelEstimates
from mlcompare.records import define_record
from mlcompare.results.comparison import RequiredSampleSize, SampleSizeUnit
from mlcompare.stats.power import MeanPowerModel, PowerModel, ProjectedPowerModel, solve_sample_size
from mlcompare.stats.t_tests import compute_critical_t


@define_record
class SampleSizeProjection:
    power_model: PowerModel
    unit: SampleSizeUnit
    current_size: int

    @classmethod
    def from_power_model(cls, power_model: PowerModel, estimates: ModelEstimates) -> Self:
        """For a power model whose sample size counts the independent units of the design."""
        unit: SampleSizeUnit = "clusters" if estimates.design.cluster_count else estimates.design.unit
        unit = "human_scores" if estimates.observations.human_scores else unit
        return cls(power_model, unit, estimates.unit_count)

    @classmethod
    def from_standard_error(cls, standard_error: float, estimates: ModelEstimates) -> Self:
        """For a standard error that accounts for the design."""
        design = estimates.design
        sd = standard_error / math.sqrt(design.compute_variance_factor(estimates.unit_count))
        power_model = MeanPowerModel(sd, design.variance_floor, design.max_effective_size)
        return cls.from_power_model(power_model, estimates)

    @classmethod
    def from_growth(cls, growth: Growth) -> Self:
        def project_error(size: int) -> tuple[float, float]:
            return astuple(growth.project_error(size / growth.size))

        return cls(ProjectedPowerModel(project_error), growth.unit, growth.size)

    @classmethod
    def from_half_width(cls, half_width: float, estimates: ModelEstimates, alpha: float) -> Self:
        critical_value = compute_critical_t(alpha, max(estimates.unit_count - 1, 1))
        return cls.from_standard_error(max(half_width, 1e-300) / critical_value, estimates)

    def compute_power(self, gain: float, alpha: float, threshold: float) -> float:
        return self.power_model.compute_power(self.current_size, gain, alpha, threshold)

    def solve_size(self, gain: float, alpha: float, threshold: float = 0.0) -> RequiredSampleSize:
        """The size at which the interval lies above `threshold` with 80% power, for a true `gain`."""
        total = solve_sample_size(
            self.power_model, gain, alpha, threshold, min_size=self.current_size + 1, precision=0.01
        )
        return RequiredSampleSize(self.unit, self.current_size, total)

    def solve_conclusive_size(
        self, difference: float, margin: float | None, alpha: float, adjusted_alpha: float
    ) -> RequiredSampleSize | None:
        """The smaller of the sizes that show `difference` and that show equivalence within `margin`."""
        magnitude = abs(difference)
        sizes = [self.solve_size(magnitude, adjusted_alpha)] if magnitude else []
        if margin and magnitude < margin:
            sizes.append(self.solve_size(-magnitude, alpha, -margin))
        return min(sizes, key=lambda size: size.total or math.inf, default=None)
