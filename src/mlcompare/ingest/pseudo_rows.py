"""Plans the pseudo-rows of a function of sums, and requires the rows where their skewness matters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from mlcompare.arrays import Array
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import Observations
from mlcompare.errors import format_value
from mlcompare.ingest.expressions import ColumnExpression
from mlcompare.ingest.group_scatter import GroupParts, TotalsQuery
from mlcompare.ingest.intermediates import JoinResult
from mlcompare.ingest.partitions import create_slices
from mlcompare.ingest.task_combination import list_task_rows
from mlcompare.limits import RowsRequiredError
from mlcompare.options import Options
from mlcompare.tables.aggregation import COUNT, Aggregate

_MIN_ROWS = 100  # the skewness of fewer pseudo-rows, which is arbitrary, is not negligible
_MAX_SKEWNESS = 0.2  # of a sum. It moves a 95% bound by 0.1 standard errors
_ROUNDING_TOLERANCE = 1e-9

type OutputReader = Callable[[Observations, GroupParts, JoinResult], Observations]


def plan_pseudo_rows(
    query: TotalsQuery,
    terms: Mapping[str, Sequence[ColumnExpression]],
    observations: Observations,
    options: Options,
    has_tasks: bool,
) -> OutputReader:
    design, read_terms = observations.design, plan_terms(query, terms)
    # Clusters, folds and runs are compared by their sums, which are exact.
    is_resampled = isinstance(
        design.inner if has_tasks and isinstance(design, NestedDesign) else design, IndependentDesign
    )
    read_cubes = _plan_cubes(query, terms) if is_resampled or options.test == "bootstrap" else None

    def read_outputs(rows: Observations, parts: GroupParts, joined: JoinResult) -> Observations:
        outputs = read_terms(parts)
        if read_cubes:
            cubes = replace(rows, outputs={"": read_cubes(parts, outputs)})
            samples = [
                cubes,
                *(s for name in options.by for s in create_slices([cubes], joined, name, options)),
            ]
            if has_tasks and isinstance(rows.design, NestedDesign):
                tasks = list_task_rows(joined, rows.design.group_codes)
                samples += [replace(cubes.select_rows(indices), partition=key) for key, indices in tasks]
            for sample in samples:
                _validate_skewness(sample)
        return replace(rows, target=replace(rows.target, has_row_terms=True), outputs=outputs)

    return read_outputs


def plan_terms(
    query: TotalsQuery, terms: Mapping[str, Sequence[ColumnExpression]]
) -> Callable[[GroupParts], dict[str, Array]]:
    """Integer terms divide the groups. Of the others, the query sums the differences from the first model.

    So the variance of a small difference is not lost to rounding, and a shared term is summed once.
    """
    first = next(iter(terms.values()))
    keys, variables = {}, {}
    for number, model_terms in enumerate(terms.values()):
        for index, (term, base) in enumerate(zip(model_terms, first, strict=True)):
            if term.approximation.dtype.kind != "f":
                keys[number, index] = query.add_key(term)
            elif not number or term.inputs.keys() != base.inputs.keys():
                variables[number, index] = (term - base if number else term).store_column()
    read_rows = query.add_scatter([*variables.values()])

    def read_terms(parts: GroupParts) -> dict[str, Array]:
        values = dict(zip(variables, read_rows(parts).T, strict=True))

        def read_term(number: int, index: int) -> Any:
            if read_key := keys.get((number, index)):
                return read_key(parts)
            return values[0, index] + (values.get((number, index), 0) if number else 0)

        return {m: np.column_stack([read_term(n, i) for i in range(len(first))]) for n, m in enumerate(terms)}

    return read_terms


def _plan_cubes(
    query: TotalsQuery, terms: Mapping[str, Sequence[ColumnExpression]]
) -> Callable[[GroupParts, Mapping[str, Array]], Array]:
    """Sum the cubes of each float term, and of its difference between each two models.

    The result maps the pseudo-rows to an array of (part, series, 2): the centered value, and the mean cube.
    """
    series: list[tuple[int, tuple[str, ...]]] = []
    for index, term in enumerate(next(iter(terms.values()))):
        if term.approximation.dtype.kind == "f":
            models = {frozenset(terms[model][index].inputs): model for model in terms}.values()
            series += [(index, key) for size in (1, 2) for key in combinations(models, size)]
    centers, names = [], []
    for index, (model, *others) in series:
        values = terms[model][index] - sum(terms[other][index] for other in others)
        centers.append(np.average(values, weights=query.weights))
        query.columns.append(offsets := (values - centers[-1]).store_column())
        names.append(query.add_aggregate(Aggregate((offsets * offsets * offsets).expression, "sum")))

    def read_cubes(parts: GroupParts, outputs: Mapping[str, Array]) -> Array:
        cubes = np.empty((len(parts.groups), len(series), 2))
        for number, (index, (model, *others)) in enumerate(series):
            values = outputs[model][:, index] - sum(outputs[other][:, index] for other in others)
            cubes[:, number, 0] = values - centers[number]
            cubes[:, number, 1] = (parts.get_total(names[number]) / parts.get_total(COUNT))[parts.groups]
        return cubes

    return read_cubes


@np.errstate(over="ignore", invalid="ignore")  # cubes that overflow give NaN, which fails the check
def _validate_skewness(sample: Observations) -> None:
    """The only output of `sample` is the array of `_plan_cubes`."""
    [cubes], weights = sample.outputs.values(), sample.weights
    scope = " and ".join(f"{title} {format_value(value)}" for title, value in sample.partition)
    subject = f"the bootstrap of {sample.metric.name}{f' for {scope}' if scope else ''}"
    if (count := weights.sum()) < _MIN_ROWS:
        raise RowsRequiredError(f"{subject} has fewer than {_MIN_ROWS} rows")
    offsets, mean_cubes = cubes.T
    means = offsets @ weights / count
    squares, shift_cubes = np.square(offsets - means[:, None]) @ weights, count * means**3
    central_cubes = mean_cubes @ weights - 3 * means * squares - shift_cubes
    max_cubes = _MAX_SKEWNESS * squares**1.5 + _ROUNDING_TOLERANCE * np.abs(shift_cubes)
    if not (np.abs(central_cubes) <= max_cubes).all():
        raise RowsRequiredError(f"{subject} depends on a few extreme values")
