"""Bootstrap and jackknife replicates, at a cost per replicate that is independent of the row count.

Rows are first aggregated into resampling units. A few distinct rows are drawn from a multinomial, and up to
`BUCKET_COUNT` rows are drawn individually: both are the exact bootstrap. More rows are assigned at random
to `BUCKET_COUNT` buckets, which are independent and identically distributed, and the buckets are drawn.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import accumulate, batched, pairwise
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array, vstack

from mlcompare.arrays import Array, FloatArray, IntArray
from mlcompare.parallel import map_in_threads
from mlcompare.records import define_record
from mlcompare.sufficient_statistics import SufficientStatistics

BUCKET_COUNT = 2000
MAX_SEPARATE_SAMPLES = 100  # more samples, such as slices, share their draws: see `is_poisson`
_MAX_MULTINOMIAL_ROWS = 200  # distinct rows
_CHUNK_ELEMENTS = 500_000
_MAX_CHUNKS = 400
_MAX_CACHED_RESAMPLES = 100_000
_MIN_POISSON_ROWS = 100
_MAX_POISSON_UNITS = BUCKET_COUNT - 1  # samples of `BUCKET_COUNT` buckets already share their draws
_POISSON_CHUNK_UNITS = 50  # fixes the chunk size, so that samples of any size share the draws
_INDEX_BATCH_SIZE = 30_000  # the drawn indices and their counts fit in the CPU cache
_MAX_NARROW_WIDTH = 16  # sums per unit
_MAX_DENSE_WIDTH = 64  # a sparse product of fewer sums does not repay importing scipy.sparse
_MAX_STACKED_WIDTH = 1024
_ASSIGNMENT_BATCH_SIZE = 4_000_000
_PSEUDO_OBSERVATION_RATE = 0.25  # expected count of each type of pseudo-observation per resample


@define_record
class ResamplingConfig:
    resamples: int
    seed: int
    progress: Callable[[str, int, int], None] | None = None
    # Draws the frequency of each unit independently, so that hundreds of samples can share the draws. That
    # adds a fraction of 1/rows to the variance, so a sample of fewer than `_MIN_POISSON_ROWS` ignores it.
    is_poisson: bool = False

    def map_chunks(
        self, function: Callable[[int, int], Array], unit_count: int, *, is_thread_safe: bool = True
    ) -> Array:
        """Concatenate `function(index, size)` over chunks of resamples. The index keys a random stream."""
        chunk_size = max(_CHUNK_ELEMENTS // unit_count, self.resamples // _MAX_CHUNKS, 1)
        starts, chunks = range(0, self.resamples, chunk_size), []

        def run_chunk(start: int) -> Array:
            return function(start // chunk_size, min(chunk_size, self.resamples - start))

        for chunk in map_in_threads(run_chunk, starts, chunk_size * unit_count * is_thread_safe):
            chunks.append(chunk)
            if self.progress:
                self.progress("Resampling", min(len(chunks) * chunk_size, self.resamples), self.resamples)
        return np.concatenate(chunks)


@define_record
class ResamplingUnits:
    sums: tuple[Any, ...]  # per model, a dense or sparse matrix with one row of sums per unit
    multiplicities: FloatArray  # the number of rows or buckets that each unit represents

    @classmethod
    def from_statistics(cls, models: Sequence[SufficientStatistics], weights: FloatArray, seed: int) -> Self:
        if len(weights) <= _MAX_MULTINOMIAL_ROWS and weights.sum() > 4 * len(weights):
            rows, ones = np.arange(len(weights)), np.ones(len(weights))
            return cls(tuple(model.sum_by_group(rows, len(rows), ones) for model in models), weights)
        sums = aggregate_buckets([(model, 0) for model in models], weights, seed)
        return cls(sums, np.ones(sums[0].shape[0]))


def aggregate_buckets(
    sources: Sequence[tuple[SufficientStatistics, int]], weights: FloatArray, seed: int
) -> tuple[Any, ...]:
    """Return a matrix of sums per bucket for each (statistics, row offset) pair in `sources`."""
    bucket_count = int(min(weights.sum(), BUCKET_COUNT))
    sums: list[Any] = [0] * len(sources)
    for rows, buckets, counts in _assign_buckets(weights.astype(np.int64), seed):
        parts = map_in_threads(partial(_sum_buckets, rows, buckets, counts, bucket_count), sources, len(rows))
        sums = [part + total for part, total in zip(parts, sums, strict=True)]
    return tuple(sums)


def compute_bootstrap_replicates(
    models: Sequence[SufficientStatistics], units: ResamplingUnits, config: ResamplingConfig
) -> FloatArray:
    """Return one row of replicates per model. All models use the same resamples."""
    multiply = create_multiplier(units.sums, units.multiplicities.sum())
    max_width = max(_MAX_NARROW_WIDTH * len(models), *(model.width for model in models))
    step = max(4 * _CHUNK_ELEMENTS // max_width, 1)
    unit_count, row_count = len(units.multiplicities), units.multiplicities.sum()
    if config.is_poisson and (row_count < _MIN_POISSON_ROWS or unit_count > _MAX_POISSON_UNITS):
        config = replace(config, is_poisson=False)
    if config.is_poisson:  # its chunks are large, and a product is faster within the CPU cache
        step = min(step, _CHUNK_ELEMENTS // (4 * models[0].width + unit_count) + 1)

    def run_chunk(chunk_index: int, size: int) -> FloatArray:
        counts, blocks = _draw_counts(units.multiplicities, size, chunk_index, config), []
        draw_size = 1 << size.bit_length()  # a longer draw extends a shorter one, so similar sizes share it
        for start in range(0, size, step):
            values = []
            for index, sums in enumerate(multiply(counts[start : start + step])):
                if (pseudocounts := models[index].pseudocounts) is not None:
                    # Drawn independently per model, so that even identical models differ slightly.
                    seed = config.seed, 2, chunk_index, index, 0
                    drawn = _draw_pseudo_observations(draw_size, seed)
                    frequencies = drawn[:, start : start + len(sums)].astype(np.float64)
                    for kind, column in zip(*np.nonzero(pseudocounts), strict=True):  # each entry is 0 or 1
                        sums[:, column] += frequencies[kind]
                values.append(models[index].evaluate_sums(sums))
            blocks.append(np.array(values).swapaxes(0, 1))
        return np.concatenate(blocks)

    chunk_units = _POISSON_CHUNK_UNITS if config.is_poisson else unit_count
    replicates = config.map_chunks(run_chunk, chunk_units, is_thread_safe=models[0].is_thread_safe)
    return np.ascontiguousarray(replicates.swapaxes(0, 1))


def compute_jackknife(
    statistics: SufficientStatistics, sums: Any, multiplicities: FloatArray | None = None
) -> FloatArray:
    """Return the delete-one replicate for each row of `sums`, which is a unit or a cluster."""
    total = np.asarray(sums.sum(axis=0) if multiplicities is None else sums.T @ multiplicities)
    step = max(_CHUNK_ELEMENTS // statistics.width, 1)
    chunks = (sums[start : start + step] for start in range(0, sums.shape[0], step))
    return np.concatenate([statistics.evaluate_sums(np.asarray(total - chunk)) for chunk in chunks])


def create_multiplier(matrices: Sequence[Any], total_count: float) -> Callable[[Array], Iterator[FloatArray]]:
    """Return a function that yields `counts @ matrix` for each matrix, in column-major order.

    `total_count` is the expected sum of a row of `counts`.
    """
    # Narrow matrices share one product, because reading the counts dominates its cost.
    batches = batched(matrices, max(_MAX_STACKED_WIDTH // max(m.shape[1] for m in matrices), 1), strict=False)
    stacks = [(_stack_transposed(batch), [matrix.shape[1] for matrix in batch]) for batch in batches]
    # A product in float32 is twice as fast, and exact for integers below 2**24.
    is_exact = all(
        (2 * total_count + 100) * np.abs(values).max(initial=0) < 2**24 and (values == np.rint(values)).all()
        for values in (stack if isinstance(stack, np.ndarray) else stack.data for stack, _ in stacks)
    )
    dtype = np.float32 if is_exact else np.float64
    stacks = [(stack.astype(dtype, copy=False), widths) for stack, widths in stacks]

    def multiply_counts(counts: Array) -> Iterator[FloatArray]:
        transposed = counts.T.astype(dtype, "K" if isinstance(stacks[0][0], np.ndarray) else "C", copy=False)
        for stack, widths in stacks:
            product = stack @ transposed
            for start, stop in pairwise([0, *accumulate(widths)]):
                yield product[start:stop].astype(np.float64, copy=False).T

    return multiply_counts


def _stack_transposed(matrices: Sequence[Any]) -> Any:
    """The result is a sparse matrix if that makes a product faster."""
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        dense = np.hstack(matrices).T
        is_narrow = matrices[0].shape[1] <= _MAX_DENSE_WIDTH
        return dense if is_narrow or 20 * np.count_nonzero(dense) > dense.size else csr_array(dense)
    return vstack([csr_array(matrix.T) for matrix in matrices], "csr")


def _sum_buckets(
    rows: IntArray,
    buckets: IntArray,
    counts: FloatArray,
    bucket_count: int,
    source: tuple[SufficientStatistics, int],
) -> Any:
    return source[0].sum_by_group(buckets, bucket_count, counts, rows + source[1])


def _assign_buckets(counts: IntArray, seed: int) -> Iterator[tuple[IntArray, IntArray, FloatArray]]:
    """Yield (row indices, bucket indices, frequencies) in batches of bounded size."""
    if counts.sum() <= BUCKET_COUNT:
        rows = np.repeat(np.arange(len(counts)), counts)
        yield rows, np.arange(len(rows)), np.ones(len(rows))
        return
    rng, offsets = np.random.default_rng([seed, 0]), np.cumsum(np.minimum(counts, BUCKET_COUNT))
    splits = np.searchsorted(offsets, np.arange(_ASSIGNMENT_BATCH_SIZE, offsets[-1], _ASSIGNMENT_BATCH_SIZE))
    for batch in np.split(np.arange(len(counts)), splits):
        is_frequent = counts[batch] > BUCKET_COUNT
        if len(rare_rows := batch[~is_frequent]):
            rows = np.repeat(rare_rows, counts[rare_rows])
            yield rows, rng.integers(BUCKET_COUNT, size=len(rows)), np.ones(len(rows))
        if len(frequent_rows := batch[is_frequent]):
            frequencies = rng.multinomial(counts[frequent_rows], np.full(BUCKET_COUNT, 1 / BUCKET_COUNT))
            buckets = np.tile(np.arange(BUCKET_COUNT), len(frequent_rows))
            yield np.repeat(frequent_rows, BUCKET_COUNT), buckets, frequencies.astype(np.float64).ravel()


def _draw_counts(multiplicities: FloatArray, size: int, chunk_index: int, config: ResamplingConfig) -> Array:
    """Return the frequency of each unit (column) in each of `size` resamples (row)."""
    seed = config.seed, 1, chunk_index
    if config.is_poisson:
        return _draw_poisson_counts(multiplicities, size, seed)
    if int(multiplicities.sum()) != len(multiplicities):
        return _draw_weighted_counts(tuple(multiplicities.tolist()), size, seed)
    is_cached = config.resamples <= _MAX_CACHED_RESAMPLES
    draw_counts = _draw_uniform_counts if is_cached else _draw_uniform_counts.__wrapped__
    return draw_counts(len(multiplicities), size, seed)


def _draw_poisson_counts(multiplicities: FloatArray, resample_count: int, seed: tuple[int, ...]) -> Array:
    means = enumerate(multiplicities.astype(np.int64).tolist())
    return np.array([_draw_poisson_vector(mean, resample_count, (*seed, unit)) for unit, mean in means]).T


@lru_cache(maxsize=10_000)
def _draw_poisson_vector(mean: int, resample_count: int, seed: tuple[int, ...]) -> Array:
    """A sum of Poisson variables is one too, so only powers of two are drawn."""
    dtype = np.min_scalar_type(2 * mean + 100)
    if mean.bit_count() < 2:
        rng = np.random.default_rng((*seed, max(mean.bit_length() - 1, 0)))
        return rng.poisson(mean, resample_count).astype(dtype)
    lowest_bit = mean & -mean
    parts = (_draw_poisson_vector(part, resample_count, seed) for part in (lowest_bit, mean - lowest_bit))
    return np.asarray(np.add(*parts, dtype=dtype))


@lru_cache(maxsize=1024)  # metrics and slices reuse the frequencies
def _draw_pseudo_observations(resample_count: int, seed: tuple[int, ...]) -> Array:
    """Return one row of frequencies per type of pseudo-observation."""
    frequencies = np.random.default_rng(seed).poisson(_PSEUDO_OBSERVATION_RATE, (resample_count, 4))
    return np.ascontiguousarray(frequencies.T, np.uint8)


@lru_cache(maxsize=4)  # metrics of the same labels reuse the counts
def _draw_weighted_counts(weights: tuple[float, ...], resample_count: int, seed: tuple[int, ...]) -> Array:
    total = sum(weights)
    return np.random.default_rng(seed).multinomial(int(total), np.divide(weights, total), resample_count)


@lru_cache(maxsize=96)  # metrics and slices reuse the counts
def _draw_uniform_counts(unit_count: int, resample_count: int, seed: tuple[int, ...]) -> Array:
    rng, counts = np.random.default_rng(seed), np.empty((resample_count, unit_count), np.uint8)
    step = max(_INDEX_BATCH_SIZE // unit_count, 1)
    for batch in np.split(counts, range(step, resample_count, step)):
        indices = rng.integers(unit_count, size=batch.shape)
        indices += np.arange(0, batch.size, unit_count)[:, None]
        batch[:] = np.bincount(indices.ravel(), minlength=batch.size).reshape(batch.shape)
    return counts
