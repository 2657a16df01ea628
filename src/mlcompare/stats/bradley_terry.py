"""The Bradley-Terry model with a position effect: logit E[outcome] = β[first] - β[second] + γ."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special
lazy from scipy.sparse import csr_array

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.records import define_record

_MAX_ITERATIONS = 200
_STEP_TOLERANCE = 1e-11
_CHUNK_ELEMENTS = 2**19


class Votes(NamedTuple):
    first: IntArray  # the index of the model that was shown first
    second: IntArray
    outcomes: FloatArray  # 1 if the first model wins, 0.5 for a tie, 0 if the second wins
    weights: FloatArray  # frequency weights

    def select_rows(self, indices: IntArray) -> Votes:
        return Votes(self.first[indices], self.second[indices], self.outcomes[indices], self.weights[indices])

    def sum_by_pair(self, values: FloatArray, model_count: int) -> FloatArray:
        """Return the weighted sums, by first and second model."""
        sums = np.bincount(self.first * model_count + self.second, self.weights * values, model_count**2)
        return sums.reshape(model_count, model_count).astype(np.float64)

    def count_by_pair(self, model_count: int) -> FloatArray:
        return self.sum_by_pair(np.ones(len(self.weights)), model_count)


@define_record
class BradleyTerryFit:
    parameters: FloatArray  # the strengths, which sum to 0, and then the position effect
    has_position_effect: bool  # otherwise that parameter is fixed at 0
    covariances: tuple[FloatArray, FloatArray]  # the inverse Hessian, and the cluster jackknife
    df: float

    @classmethod
    def from_votes(
        cls, votes: Votes, model_count: int, cluster_codes: IntArray | None, *, is_ordered: bool = True
    ) -> Self:
        """The votes must connect all models. `is_ordered` is false if `first` is not a position."""
        counts = votes.count_by_pair(model_count)
        has_position_effect = is_ordered and _can_identify_position(counts)
        # One tie per model, spread over its opponents, keeps the estimates finite under separation.
        ties = (1 - np.eye(model_count)) / (2 * (model_count - 1))
        wins = votes.sum_by_pair(votes.outcomes, model_count)
        parameters, hessian = _maximize_likelihood(counts + ties, wins + ties / 2, has_position_effect)
        inverse = np.linalg.inv(hessian)
        cells = _Cells.from_votes(votes, cluster_codes, parameters, has_position_effect)
        cluster_count = float(cells.multiplicities.sum())
        jackknife = inverse @ cells.sum_score_products(hessian, inverse) @ inverse
        covariances = inverse, jackknife * (cluster_count - 1) / cluster_count
        return cls(parameters, has_position_effect, covariances, cluster_count - 1)

    @cached_property
    def pair_standard_errors(self) -> FloatArray:
        """Of the difference of each two strengths, as `compute_standard_error` gives it."""
        covariances = np.array(self.covariances)
        variances = covariances.diagonal(axis1=1, axis2=2)
        squares = variances[:, :, None] + variances[:, None, :] - covariances - covariances.mT
        return np.asarray(np.sqrt(squares.max(axis=0).clip(min=0)))

    def compute_standard_error(self, coefficients: FloatArray) -> float:
        """The larger of both estimates. The coefficients of the strengths must sum to 0."""
        indices = np.flatnonzero(coefficients)
        block, nonzero = np.ix_(indices, indices), coefficients[indices]
        return math.sqrt(max(nonzero @ covariance[block] @ nonzero for covariance in self.covariances))


def label_components(counts: FloatArray) -> IntArray:
    """Return, for each model, the smallest index in its connected component."""
    labels, is_adjacent = np.arange(len(counts)), (counts + counts.T + np.eye(len(counts))) > 0
    while ((updated := np.where(is_adjacent, labels, len(counts)).min(axis=1)) != labels).any():
        labels = updated[updated]
    return labels


def _can_identify_position(counts: FloatArray) -> bool:
    """False if some strengths put the first model of every observed pair ahead by the same amount."""
    return bool(np.linalg.eigvalsh(_build_hessian(np.sign(counts), has_position_effect=True))[0] > 1e-8)


def _compute_logits(parameters: FloatArray) -> FloatArray:
    return np.asarray(np.subtract.outer(parameters[:-1], parameters[:-1]) + parameters[-1])


def _sum_regressors(values: FloatArray, has_position_effect: bool) -> FloatArray:
    return np.append(values.sum(axis=1) - values.sum(axis=0), values.sum() * has_position_effect)


def _build_hessian(variances: FloatArray, has_position_effect: bool) -> FloatArray:
    """A penalty on the sum of the strengths makes it invertible, and affects no contrast."""
    hessian, symmetric = np.empty((len(variances) + 1,) * 2), variances + variances.T
    hessian[:-1, :-1] = np.diag(symmetric.sum(axis=1)) - symmetric + symmetric.mean()
    hessian[-1] = hessian[:, -1] = _sum_regressors(variances, has_position_effect) * has_position_effect
    hessian[-1, -1] += not has_position_effect
    return hessian


def _maximize_likelihood(
    counts: FloatArray, wins: FloatArray, has_position_effect: bool
) -> tuple[FloatArray, FloatArray]:
    """Return the parameters and the Hessian, by Newton's method."""
    parameters = np.zeros(len(counts) + 1)
    for _ in range(_MAX_ITERATIONS):
        logits = _compute_logits(parameters)
        probabilities = special.expit(logits)
        hessian = _build_hessian(counts * probabilities * special.expit(-logits), has_position_effect)
        step = np.linalg.solve(hessian, _sum_regressors(wins - counts * probabilities, has_position_effect))
        if (change := np.abs(_compute_logits(step)).max()) < _STEP_TOLERANCE:
            break
        parameters += step * math.log1p(change) / change  # this damping cannot decrease the likelihood
    return parameters.round(12) + 0.0, hessian  # equal strengths must not differ by rounding error


@define_record
class _Cells:
    """The votes of each cluster on each ordered pair, sorted by cluster."""

    columns: IntArray  # the three parameters that each cell depends on
    signs: FloatArray  # of those parameters
    variances: FloatArray
    residuals: FloatArray
    sizes: IntArray  # the number of cells of each cluster
    multiplicities: FloatArray  # the number of identical clusters

    @classmethod
    def from_votes(
        cls, votes: Votes, cluster_codes: IntArray | None, parameters: FloatArray, has_position_effect: bool
    ) -> Self:
        """Without `cluster_codes`, each vote is a cluster, and identical votes are computed once."""
        model_count = len(parameters) - 1
        groups = np.unique(votes.outcomes, return_inverse=True)[1] if cluster_codes is None else cluster_codes
        keys, inverse = np.unique(
            (groups.astype(np.int64) * model_count + votes.first) * model_count + votes.second,
            return_inverse=True,
        )
        counts = np.bincount(inverse, votes.weights).astype(np.float64)
        means = np.bincount(inverse, votes.weights * votes.outcomes) / counts
        if cluster_codes is None:
            sizes, multiplicities, counts = np.ones(len(keys), np.int64), counts, np.ones(len(keys))
        else:
            sizes = np.bincount(keys // model_count**2)
            multiplicities = np.ones(len(sizes))
        first, second = np.divmod(keys % model_count**2, model_count)
        probabilities = special.expit(_compute_logits(parameters))[first, second]
        return cls(
            np.column_stack([first, second, np.full(len(keys), model_count)]),
            np.array([1.0, -1.0, has_position_effect]),
            counts * probabilities * (1 - probabilities),
            counts * (means - probabilities),
            sizes,
            multiplicities,
        )

    def sum_score_products(self, hessian: FloatArray, inverse: FloatArray) -> FloatArray:
        """Return Σ uu', where H⁻¹u = (H - H[g])⁻¹s[g] is the Newton step that deletes the cluster g."""
        adjusted = np.empty(len(self.residuals))
        for cells in self._iterate_batches(len(hessian)):
            is_small = 2 * cells.shape[1] < len(hessian)
            adjusted[cells] = (
                self._adjust_by_cells(cells, inverse)
                if is_small
                else self._adjust_by_parameters(cells, hessian)
            )
        adjusted *= np.repeat(np.sqrt(self.multiplicities), self.sizes)
        scores = csr_array(
            (np.outer(adjusted, self.signs).ravel(), self.columns.ravel(), 3 * np.r_[0, self.sizes.cumsum()]),
            (len(self.sizes), len(hessian)),
            copy=True,
        )
        scores.sum_duplicates()
        return np.asarray((scores.T @ scores).toarray())

    def _iterate_batches(self, parameter_count: int) -> Iterator[IntArray]:
        """Yield the cells of equally large clusters, with a row per cluster."""
        starts = self.sizes.cumsum() - self.sizes
        for size in np.unique(self.sizes):
            selected = starts[self.sizes == size]
            batch_size = _CHUNK_ELEMENTS // min(3 * size, parameter_count + size) ** 2 + 1
            for offset in range(0, len(selected), batch_size):
                yield selected[offset : offset + batch_size, None] + np.arange(size)

    def _adjust_by_cells(self, cells: IntArray, inverse: FloatArray) -> FloatArray:
        """The Woodbury identity gives one equation per cell: (I - W X H⁻¹ X') adjusted = residuals."""
        first, second = self.columns[cells, 0], self.columns[cells, 1]
        first_offsets, second_offsets = first[..., None] * len(inverse), second[..., None] * len(inverse)
        products = inverse.take(first_offsets + first[:, None]) + inverse.take(
            second_offsets + second[:, None]
        )
        crossed = inverse.take(first_offsets + second[:, None])
        position = (inverse[-1, first] - inverse[-1, second] + inverse[-1, -1] / 2) * self.signs[2]
        crossed -= position[..., None]
        products -= crossed + crossed.mT
        systems = np.eye(cells.shape[1]) - self.variances[cells, None] * products
        return np.linalg.solve(systems, self.residuals[cells, None])[..., 0]

    def _adjust_by_parameters(self, cells: IntArray, hessian: FloatArray) -> FloatArray:
        """The same result from one equation per parameter."""
        count, width, columns = len(cells), len(hessian), self.columns[cells]
        rows = np.arange(count)[:, None, None] * width + columns
        scores = np.bincount(rows.ravel(), (self.residuals[cells, None] * self.signs).ravel(), count * width)
        parts = np.bincount(
            (rows[..., None] * width + columns[..., None, :]).ravel(),
            (self.variances[cells, None, None] * np.outer(self.signs, self.signs)).ravel(),
            count * width**2,
        )
        steps = np.linalg.solve(hessian - parts.reshape(count, width, width), scores.reshape(count, width, 1))
        return np.asarray(self.residuals[cells] + self.variances[cells] * (steps.take(rows) @ self.signs))
