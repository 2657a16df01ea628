"""Distinct rows in a canonical order, so that seeded resampling is independent of the input order."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mlcompare.arrays import Array, BoolArray, FloatArray, IntArray
from mlcompare.records import define_record
from mlcompare.sufficient_statistics import sum_by_code


@define_record
class DistinctRows:
    row_indices: IntArray  # one input row per distinct row
    weights: FloatArray  # the total weight of each distinct row
    inverse_indices: IntArray  # the distinct row of each input row, in the smallest type
    output_order: tuple[int, ...]  # model indices, sorted by their predictions and not by name or position

    @classmethod
    def from_columns(cls, truth: Array, outputs: Sequence[Array], weights: FloatArray) -> Self:
        hashes, output_order = _hash_rows(truth, outputs, weights)
        order = np.argsort(hashes)
        hashes = hashes[order]
        is_first = np.concatenate([[True], hashes[1:] != hashes[:-1]])
        repeats = np.flatnonzero(~is_first)
        columns = [truth] * bool(len(truth)) + [outputs[index] for index in output_order]
        if _compare_rows(columns, order[repeats], order[repeats - 1]).any():
            # Hash collision: rows differ by less than its precision, as probabilities near 0 or 1 can.
            keys = [key for column in columns for key in _factorize_text(column).reshape(len(order), -1).T]
            order = order[np.lexsort([*(key[order] for key in keys), hashes])]
            is_first[1:] = _compare_rows(columns, order[1:], order[:-1])
        inverse_indices = np.empty(len(order), np.min_scalar_type(np.count_nonzero(is_first)))
        inverse_indices[order] = np.cumsum(is_first) - 1
        return cls(order[is_first], sum_by_code(inverse_indices, weights), inverse_indices, output_order)


def _hash_rows(
    truth: Array, outputs: Sequence[Array], weights: FloatArray
) -> tuple[FloatArray, tuple[int, ...]]:
    """Return a number per row that is independent of the order of `outputs`, and their canonical order."""
    hashes = _encode_column(truth) if len(truth) else np.zeros(len(weights))
    encoded_outputs, shares = [_encode_column(output) for output in outputs], weights / weights.sum()
    fingerprints = [_compute_fingerprint(output, hashes, shares) for output in encoded_outputs]
    output_order = tuple(sorted(range(len(outputs)), key=fingerprints.__getitem__))
    for coefficient, index in zip(_generate_coefficients(len(outputs)), output_order, strict=True):
        hashes += np.multiply(encoded_outputs[index], coefficient, out=encoded_outputs[index])
    return hashes, output_order


def _compare_rows(columns: Sequence[Array], rows: IntArray, other_rows: IntArray) -> BoolArray:
    """Return a mask of the `rows` that differ from their counterpart in `other_rows`."""
    is_different = np.zeros(len(rows), bool)
    for column in columns:
        is_different |= np.any(column[rows] != column[other_rows], axis=tuple(range(1, column.ndim)))
    return is_different


def _factorize_text(column: Array) -> Array:
    return np.unique(column, return_inverse=True)[1] if column.dtype.kind in "OUST" else column


def _encode_column(column: Array) -> FloatArray:
    """Return one number in [-1, 1] per row, independent of the scale of `column`."""
    column = _factorize_text(column)
    if column.ndim == 2:
        column = np.einsum("ij,j->i", column, _generate_coefficients(column.shape[1]))
    return np.asarray(column / (max(float(column.max()), -float(column.min())) or 1.0))


def _compute_fingerprint(output: FloatArray, truth: FloatArray, shares: FloatArray) -> tuple[float, ...]:
    weighted = output * shares
    return tuple(round(float(np.sum(weighted * factor)), 11) for factor in (1, truth, output))


def _generate_coefficients(count: int) -> FloatArray:
    """Return irrational coefficients, so that no combination with small integer factors is zero."""
    return np.asarray(np.sin(np.arange(1.0, count + 1)) + 1.5)
