"""Stratified random splits that never divide a group of rows."""

import heapq
from functools import cached_property

import numpy as np

from mlcompare.arrays import BoolArray, IntArray
from mlcompare.records import define_record


@define_record
class GroupSplitter:
    groups: IntArray  # per row, consecutive codes from 0; an ungrouped row is a singleton group
    classes: IntArray  # per row, consecutive codes from 0; all 0 without stratification

    @cached_property
    def group_sizes(self) -> IntArray:
        return np.bincount(self.groups)

    @cached_property
    def _class_ranks(self) -> IntArray:
        """The class of each row, recoded by ascending frequency."""
        return np.argsort(np.argsort(np.bincount(self.classes), kind="stable"))[self.classes]

    @cached_property
    def _strata(self) -> IntArray:
        """The rank of the rarest class in each group, because that class is the hardest to balance."""
        strata = np.full(len(self.group_sizes), self._class_ranks.max())
        np.minimum.at(strata, self.groups, self._class_ranks)
        return strata

    def assign_folds(self, fold_count: int, rng: np.random.Generator) -> IntArray:
        """Return the zero-based fold index of each row."""
        if len(self.group_sizes) < len(self.groups):
            return self._pack_groups(fold_count, rng)[self.groups]
        folds = np.empty(len(self.group_sizes), np.int64)
        folds[self._shuffle_groups(rng)] = np.arange(len(folds)) % fold_count
        return folds[self.groups]

    def draw_holdout(self, fraction: float, rng: np.random.Generator) -> BoolArray:
        """Return a row mask as close to `fraction` as the groups allow. It is never empty or full."""
        order = self._shuffle_groups(rng)
        sizes, strata = self.group_sizes[order], self._strata[order]
        totals = np.bincount(strata, sizes)
        offsets = np.cumsum(sizes) - (np.cumsum(totals) - totals)[strata]
        # Sort by relative position within the stratum, so that every prefix is proportionally stratified.
        order = order[np.argsort((offsets - sizes * rng.random(len(totals))[strata]) / totals[strata])]
        size_errors = np.abs(np.cumsum(self.group_sizes[order])[:-1] - fraction * len(self.groups))
        is_selected = np.zeros(len(order), bool)
        is_selected[order[: size_errors.argmin() + 1]] = True
        return is_selected[self.groups]

    def draw_bootstrap_counts(self, rng: np.random.Generator) -> IntArray:
        """Return the frequency of each row in a resample that preserves the group count of each stratum."""
        order, counts = self._shuffle_groups(rng), np.bincount(self._strata)
        strata = self._strata[order]
        sampled_groups = order[(np.cumsum(counts) - counts)[strata] + rng.integers(counts[strata])]
        return np.bincount(sampled_groups, minlength=len(order))[self.groups]

    def _shuffle_groups(self, rng: np.random.Generator) -> IntArray:
        """Return the group codes sorted by stratum, in random order within each stratum."""
        order = rng.permutation(len(self.group_sizes))
        strata = self._strata[order].astype(np.min_scalar_type(self._strata.max()))  # small types sort faster
        return order[np.argsort(strata, kind="stable")]

    def _pack_groups(self, fold_count: int, rng: np.random.Generator) -> IntArray:
        """Per class, assign groups by descending size, each to the fold with the fewest rows of the class."""
        strata, sizes, class_sizes = self._strata, self.group_sizes, np.bincount(self._class_ranks)
        rare_counts = np.bincount(self.groups[self._class_ranks == strata[self.groups]])
        # The weight of a mixed group also depends on its total size; otherwise fold sizes would be unequal.
        purity = np.bincount(strata, rare_counts) / np.maximum(np.bincount(strata, sizes), 1)
        weights = (rare_counts + sizes * purity[strata]) / 2
        # The random factor makes repetitions differ.
        order = np.lexsort((-weights * rng.uniform(1, 4, len(sizes)), strata))
        codes_by_class = np.split(self.groups[np.argsort(self._class_ranks)], np.cumsum(class_sizes)[:-1])
        groups_by_stratum = np.split(order, np.cumsum(np.bincount(strata, minlength=len(class_sizes)))[:-1])
        folds, fold_sizes = np.full(len(sizes), fold_count), [0] * fold_count  # `fold_count` means unassigned
        for group_codes, groups in zip(codes_by_class, groups_by_stratum, strict=True):
            loads = np.bincount(folds[group_codes], minlength=fold_count)[:fold_count].tolist()
            heap, assignments = sorted(zip(loads, fold_sizes, range(fold_count), strict=True)), []
            for weight, size in zip(weights[groups].tolist(), sizes[groups].tolist(), strict=True):
                load, _, fold = heap[0]
                fold_sizes[fold] += size
                heapq.heapreplace(heap, (load + weight, fold_sizes[fold], fold))
                assignments.append(fold)
            folds[groups] = assignments
        return np.asarray(rng.permutation(fold_count)[folds])
