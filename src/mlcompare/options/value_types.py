"""The types of option values: which Python values each accepts, and how it parses them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Number, Real
from os import PathLike
from typing import Any, Literal, Self
lazy import datetime
lazy import reprlib

from mlcompare import limits
from mlcompare.errors import InputError, create_lookup_error, format_value
from mlcompare.records import define_record

_MAX_SAMPLE_SIZE = 10**10
_MAX_SAMPLE_SIZE_COUNT = 100


@define_record
class Margin:
    """An unresolved amount: in the metric's units, in percentage points, or relative to the baseline."""

    option: str
    amount: float
    unit: Literal["", "pp", "%"]

    @classmethod
    def parse(cls, option: str, value: object, *, is_signed: bool = False) -> Self:
        text = str(value).strip().lower()
        unit: Literal["", "pp", "%"] = "pp" if text.endswith("pp") else "%" if text.endswith("%") else ""
        try:
            amount = float(text.removesuffix(unit))
        except ValueError:
            amount = math.nan
        if not math.isfinite(amount) or (amount < 0 and not is_signed):
            expected = "a number" if is_signed else "a non-negative number"
            raise InputError(
                f"{option} takes {expected} such as 0.005, 0.5pp or 2%, not {format_value(value)}."
            )
        return cls(option, amount, unit)

    def __str__(self) -> str:
        return f"{self.amount:g}{self.unit}"


@define_record
class ValueType:
    name: str  # in docstrings and error messages
    is_instance: Callable[[Any], bool]  # applies to each element if `is_repeatable`
    parse: Callable[[str, Any], Any] = lambda _, value: value  # (flag, type-checked value) -> field value
    cli_type: type = str  # bool is a flag without an argument
    choices: tuple[str, ...] = ()
    choices_by_command: Mapping[str, tuple[str, ...]] = frozendict()  # subsets that the help offers
    is_repeatable: bool = False

    def __str__(self) -> str:
        return f"{self.name}, or an iterable of these" if self.is_repeatable else self.name

    def get_choices(self, command: str) -> tuple[str, ...]:
        return self.choices_by_command.get(command, self.choices)

    def check_type(self, label: str, value: Any) -> Any:
        """Return the value, as a tuple if repeatable. `label` names the keyword or key in the error."""
        elements = tuple(value) if self.is_repeatable and _is_collection(value) else (value,)
        for element in elements:
            is_numpy_scalar = getattr(element, "shape", None) == ()
            if not self.is_instance(element.item() if is_numpy_scalar else element):
                actual = f"{type(element).__name__}: {reprlib.repr(element)}"
                raise InputError(f"{label} must be of type {self}, not {actual}.")
        return elements if self.is_repeatable else value


def to_tuple(value: Any) -> tuple[Any, ...]:
    """Return the distinct elements of a collection in order, or a scalar as the only element."""
    return tuple(dict.fromkeys(value)) if _is_collection(value) else (value,)


def validate_range(
    option: str, value: float | None, low: float, high: float, example: str, *, includes_high: bool = False
) -> None:
    if value is not None and not (low < value < high or (includes_high and value == high)):
        bounds = f" between {low:g} and {high:g}" if math.isfinite(high) else ""
        bounds = bounds or (f" above {low:g}" if math.isfinite(low) else "")
        raise InputError(f"{option} takes a number{bounds}, such as {example}, not {value}.")


def validate_integer(option: str, value: int | None, minimum: int) -> None:
    if value is not None and value < minimum:
        raise InputError(f"{option} takes an integer of at least {minimum:,}, not {value}.")


def create_integer_type(minimum: int, maximum: int | None = None, remedy: str = "") -> ValueType:
    def parse_integer(flag: str, value: int) -> int:
        validate_integer(flag, value, minimum)
        if maximum is not None:
            limits.enforce_limit(flag, value, maximum, remedy)
        return int(value)

    return ValueType("int", _create_type_predicate(Integral), parse_integer, int)


def create_float_type(low: float, high: float, example: str, *, includes_high: bool = False) -> ValueType:
    def parse_float(flag: str, value: float) -> float:
        validate_range(flag, value, low, high, example, includes_high=includes_high)
        return float(value)

    return replace(_FLOAT, parse=parse_float)


def create_choice_type(choices: tuple[str, ...], **choices_by_command: tuple[str, ...]) -> ValueType:
    def parse_choice(flag: str, value: str) -> str:
        if value not in choices:
            raise create_lookup_error(f"{flag} called", value, choices)
        return value

    return replace(TEXT, parse=parse_choice, choices=choices, choices_by_command=choices_by_command)


def _create_type_predicate(*types: type) -> Callable[[Any], bool]:
    # bool is a subclass of int, but `folds=True` is a mistake.
    return lambda value: isinstance(value, types) and not isinstance(value, bool)


def _is_collection(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | Mapping) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_scalar


def _is_label(value: object) -> bool:
    return isinstance(value, str | Number | PathLike | datetime.date)


def _is_table_source(value: object) -> bool:
    # Data frames are duck-typed, because this module imports neither pandas nor polars.
    return isinstance(value, str | PathLike | Mapping) or hasattr(type(value), "columns")


def _is_cost(value: object) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(labels, tuple) and len(labels) == 2 for labels in value)
    return isinstance(value, str)


def _parse_alpha(flag: str, value: float) -> float:
    validate_range(flag, value, 0, 0.5, "0.05", includes_high=True)
    if value < limits.MIN_ALPHA:
        raise InputError(f"{flag} {value:g} is below the limit of {limits.MIN_ALPHA:g}.")
    return float(value)


def _parse_standard_deviation(flag: str, value: float) -> float:
    validate_range(flag, value, 0, math.inf, "0.02")
    validate_range(flag, value, 1e-100, 1e100, "0.02")
    return float(value)


def _parse_sample_sizes(flag: str, values: tuple[int, ...]) -> tuple[int, ...]:
    sizes = to_tuple(values)
    limits.enforce_limit(f"values of {flag}", len(sizes), _MAX_SAMPLE_SIZE_COUNT, "Pass fewer sample sizes.")
    return tuple(_SAMPLE_SIZE.parse(flag, size) for size in sizes)


def _parse_positive_margin(flag: str, value: object) -> Margin:
    margin = Margin.parse(flag, value)
    if margin.amount == 0:
        raise InputError(f"{flag} must be above zero: no test can show equivalence within a margin of zero.")
    return margin


def _parse_conditions(flag: str, values: tuple[Any, ...]) -> tuple[tuple[str, str], ...]:
    conditions = []
    for value in values:
        if isinstance(value, Mapping):
            conditions += [(str(column), str(cell)) for column in value for cell in to_tuple(value[column])]
        elif match := re.fullmatch(r"(.*?[^!<>=])==?(.*)", value, re.DOTALL):
            conditions.append((match[1].strip(), match[2].strip()))
        else:
            raise InputError(f"{flag} takes COLUMN=VALUE, such as split=test, not {format_value(value)}.")
    return to_tuple(conditions)


def _parse_costs(flag: str, values: tuple[Any, ...]) -> tuple[tuple[str, str, float], ...]:
    costs: list[tuple[str, str, float]] = []
    for value in values:
        if isinstance(value, Mapping):
            texts = tuple(f"{truth}:{predicted}={cost}" for (truth, predicted), cost in value.items())
            costs += _parse_costs(flag, texts)
        elif match := re.fullmatch(
            r"(.+?):(.+)=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*", value
        ):
            costs.append((match[1].strip(), match[2].strip(), float(match[3])))
        else:
            raise InputError(f"{flag} takes TRUTH:PREDICTED=COST, such as 1:0=5, not {format_value(value)}.")
    return to_tuple(costs)


BOOLEAN = ValueType("bool", lambda value: isinstance(value, bool), lambda _, value: bool(value), bool)
TEXT = ValueType("str", _create_type_predicate(str))
PATH = ValueType("str or path", _create_type_predicate(str, PathLike), cli_type=PathLike)
PATHS = replace(PATH, is_repeatable=True)
CALLBACK = ValueType("callable", callable)
TABLE_SOURCE = ValueType("str, path, DataFrame or dict", _is_table_source)

# A label is the value of a cell, such as a class or a model in a long table, so it can be a boolean.
LABEL = ValueType("str or int", _is_label, lambda _, value: str(value))
LABELS = replace(LABEL, parse=lambda _, values: to_tuple(map(str, values)), is_repeatable=True)
NAME = replace(LABEL, is_instance=lambda value: _is_label(value) and not isinstance(value, bool))
NAMES = replace(LABELS, is_instance=NAME.is_instance)
METRICS = ValueType(
    "str or callable",
    lambda value: isinstance(value, str) or callable(value),
    lambda _, values: to_tuple(values),
    is_repeatable=True,
)
CONDITIONS = ValueType(
    "str or dict", _create_type_predicate(str, Mapping), _parse_conditions, is_repeatable=True
)
COSTS = ValueType("str or dict of (truth, predicted) to cost", _is_cost, _parse_costs, is_repeatable=True)

_FLOAT = ValueType("float", _create_type_predicate(Real), cli_type=float)
ALPHA = replace(_FLOAT, parse=_parse_alpha)
STANDARD_DEVIATION = replace(_FLOAT, parse=_parse_standard_deviation)
_SAMPLE_SIZE = create_integer_type(2, _MAX_SAMPLE_SIZE, "Use a smaller sample size.")
SAMPLE_SIZES = replace(_SAMPLE_SIZE, parse=_parse_sample_sizes, is_repeatable=True)

MARGIN = ValueType("float or str", _create_type_predicate(Number, str), Margin.parse)
POSITIVE_MARGIN = replace(MARGIN, parse=_parse_positive_margin)
SIGNED_MARGIN = replace(MARGIN, parse=lambda flag, value: Margin.parse(flag, value, is_signed=True))
