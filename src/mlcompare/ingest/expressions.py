"""Runs a NumPy function on columns of a query, so that each row loss is defined once."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from mlcompare.arrays import Array
from mlcompare.records import define_record

# The functions that row losses use, by their names in NumPy and SciPy.
_FUNCTIONS: frozendict[str, Callable[..., nw.Expr]] = frozendict(
    add=operator.add,
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    equal=operator.eq,
    not_equal=operator.ne,
    less=operator.lt,
    greater=operator.gt,
    greater_equal=operator.ge,
    bitwise_and=operator.and_,
    bitwise_or=operator.or_,
    negative=lambda x: x * -1.0,
    absolute=lambda x: x.abs(),
    square=lambda x: x * x,
    log=lambda x: x.log(),
    log1p=lambda x: (x + 1.0).log(),
    maximum=lambda x, y: nw.when(x > y).then(x).otherwise(y),
    clip=lambda x, low, high: x.clip(low, high),
    where=lambda mask, x, y: nw.when(mask).then(x).otherwise(y),
    kl_div=lambda x, y: nw.when(x == 0).then(y).otherwise(x * (nw.when(x > 0).then(x) / y).log() - x + y),
    searchsorted=lambda edges, x: _add_balanced([(x > edge).cast(nw.Int32) for edge in edges]),
)
_COLUMN_NUMBERS = count()


@define_record(eq=False)
class ColumnExpression(NDArrayOperatorsMixin):
    """A vector with one value per row. NaN is null, since the engines disagree on arithmetic with NaN."""

    expression: nw.Expr
    approximation: Array  # the result for the row that represents each group
    # By name: the columns that it reads, each with its stage of the query. Those of the table have stage 0.
    inputs: Mapping[str, tuple[int, nw.Expr]] = frozendict()
    ndim = 1

    @classmethod
    def from_name(cls, name: str, approximation: Array) -> Self:
        return cls(nw.col(name), approximation, {name: (0, nw.col(name))})

    def store_column(self) -> Self:
        """Evaluate it once, in a stage of its own. Otherwise every reference repeats the expression."""
        name = f"term{next(_COLUMN_NUMBERS)}"
        stage = 1 + max((stage for stage, _ in self.inputs.values()), default=0)
        return replace(self, expression=nw.col(name), inputs={**self.inputs, name: (stage, self.expression)})

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any) -> Any:
        return self.__array_function__(function, (), arguments, {})

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        approximation = function(*(getattr(a, "approximation", a) for a in arguments), **keywords)
        if function is np.average:  # it only centers values, so it need not be exact
            return approximation
        if function in (np.log, np.clip):  # their SQL repeats the operand
            arguments = arguments[0].store_column(), *arguments[1:]
        expression = _FUNCTIONS[function.__name__](*map(_convert_argument, arguments))
        return ColumnExpression(expression, approximation, _merge_inputs(arguments))

    def astype(self, dtype: type[np.float64]) -> ColumnExpression:
        """Convert a mask. PostgreSQL casts a boolean only to an integer."""
        expression = self.expression.cast(nw.Int32).cast(nw.Float64)
        return ColumnExpression(expression, self.approximation.astype(dtype), self.inputs)

    def __getitem__(self, _: tuple[slice, None]) -> MatrixExpression:
        return MatrixExpression([self])


@define_record(eq=False)
class MatrixExpression(NDArrayOperatorsMixin):
    """A matrix with one column per class or operand. Its reductions are along the rows."""

    T: Sequence[ColumnExpression]  # the columns
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.T)

    def __len__(self) -> int:
        return len(self.T[0].approximation)

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any) -> Any:
        if function is np.vecdot:
            return np.multiply(*arguments).sum(axis=1)
        width = max(len(argument.T) for argument in arguments)
        operands = ([*argument.T] * (width // len(argument.T)) for argument in arguments)
        return MatrixExpression([*map(function, *operands, strict=True)])

    def __getitem__(self, key: tuple[object, ColumnExpression]) -> ColumnExpression:
        """Return the entry of each row in the column that the second index gives."""
        indices = key[1]
        entries = [nw.when(indices.expression == i).then(c.expression) for i, c in enumerate(self.T)]
        approximation = self._approximate()[np.arange(len(self)), indices.approximation]
        return self._reduce_columns(nw.coalesce(entries), approximation, indices)

    def sum(self, axis: int) -> ColumnExpression:
        terms = [(c.astype(np.float64) if c.approximation.dtype == bool else c).expression for c in self.T]
        return self._reduce_columns(_add_balanced(terms), self._approximate().sum(axis))

    def max(self, axis: int) -> ColumnExpression:
        highest = nw.max_horizontal(column.expression for column in self.T)
        return self._reduce_columns(highest, self._approximate().max(axis))

    def argmax(self, axis: int) -> ColumnExpression:
        highest = self.max(axis)
        indices = [nw.when(c.expression == highest.expression).then(i) for i, c in enumerate(self.T)]
        return self._reduce_columns(nw.coalesce(indices), self._approximate().argmax(axis), highest)

    def _approximate(self) -> Array:
        return np.column_stack([column.approximation for column in self.T])

    def _reduce_columns(self, result: nw.Expr, approximation: Array, *others: object) -> ColumnExpression:
        return ColumnExpression(result, approximation, _merge_inputs([*self.T, *others])).store_column()


def list_stages(columns: Iterable[ColumnExpression]) -> list[dict[str, nw.Expr]]:
    """Return the stored columns that `columns` read. Those of one stage read only earlier stages."""
    inputs = _merge_inputs(columns)
    numbers = sorted({stage for stage, _ in inputs.values()} - {0})
    return [{name: value for name, (stage, value) in inputs.items() if stage == n} for n in numbers]


def _merge_inputs(arguments: Iterable[object]) -> dict[str, tuple[int, nw.Expr]]:
    return {**argument.inputs for argument in arguments if isinstance(argument, ColumnExpression)}


def _add_balanced(terms: Sequence[nw.Expr]) -> nw.Expr:
    """A chain of a thousand additions would exceed the recursion limit of a query compiler."""
    middle = len(terms) // 2
    return reduce(operator.add, map(_add_balanced, (terms[:middle], terms[middle:]))) if middle else terms[0]


def _convert_argument(value: Any) -> Any:
    if isinstance(value, ColumnExpression):
        return value.expression
    if np.ndim(value):
        return [*map(_convert_argument, value)]
    return nw.lit(None if np.isnan(value) else float(value), nw.Float64)
