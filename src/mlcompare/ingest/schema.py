"""The roles of a table's columns, inferred from its preview before any other row is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from enum import Enum, auto
from typing import Any, Self

from mlcompare.diagnostics import Diagnostic
from mlcompare.ingest.column_names import KeyRole
from mlcompare.ingest.sources import OpenedSource
from mlcompare.options import Options
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.tables.column import Column, create_columns
from mlcompare.tables.table import PREVIEW_ROW_COUNT


@define_record
class TimeRoles:
    """The indices of the columns of time series. Where they identify the rows, they are the sample key."""

    time: tuple[int, ...] = ()  # several are parts, such as a year and a month
    origin: int | None = None  # the last time that a forecast has seen
    series: tuple[int, ...] = ()
    bounds: tuple[int, ...] = ()  # of prediction intervals

    @property
    def clock_indices(self) -> tuple[int, ...]:
        return self.time if self.origin is None else (self.origin, *self.time)

    @property
    def indices(self) -> tuple[int, ...]:
        return (*self.clock_indices, *self.series, *self.bounds)


@define_record
class ColumnAssignment:
    """The indices of the columns that are not model outputs, by role."""

    keys: dict[KeyRole, tuple[int, ...]] = field(default_factory=dict)
    has_named_sample_key: bool = True  # an index or a key with an unknown name implies no design
    model: tuple[int, ...] = ()
    metric: int | None = None  # names the metric of each row
    truth: int | None = None
    cluster: int | None = None
    count: int | None = None
    total: int | None = None  # the number of samples of which the outputs count the correct ones
    fingerprint: int | None = None
    human_scores: tuple[int, ...] = ()  # one per model of a wide table
    grouping: dict[str, int] = field(default_factory=dict)  # of --by, --where and partitions, by given name
    temporal: TimeRoles = field(default_factory=TimeRoles)
    # Columns without a role, which are loaded because the rows may depend on each other through them.
    possible_clusters: tuple[int, ...] = ()
    possible_time: tuple[int, ...] = ()

    @property
    def has_cluster_totals(self) -> bool:
        return self.total is not None and self.count is not None

    @property
    def key_indices(self) -> list[int]:
        return [index for indices in self.keys.values() for index in indices]

    @property
    def assigned_indices(self) -> set[int]:
        optional = (self.metric, self.truth, self.cluster, self.count, self.total, self.fingerprint)
        present = (index for index in optional if index is not None)
        return {
            *self.key_indices,
            *self.model,
            *self.human_scores,
            *self.grouping.values(),
            *self.temporal.indices,
            *present,
        }

    @property
    def series_indices(self) -> tuple[int, ...]:
        """The columns that name the model and the metric of each row of a long table."""
        return self.model if self.metric is None else (*self.model, self.metric)


class OutputKind(Enum):
    PRECOMPUTED = auto()  # a metric value
    LABEL = auto()  # a predicted class or number, according to its header
    CLASS_SCORE = auto()  # a score for a class, according to its header
    PREDICTION = auto()  # a label or a class score, depending on its values


@define_record
class OutputColumn:
    index: int
    model: str | None  # None if the file or the model column names the model
    kind: OutputKind = OutputKind.PRECOMPUTED
    metric: str = ""  # of a precomputed value, as spelled in the input; "" if unnamed
    label: str | None = None  # the class of a class score, if the header names it


@define_record
class Classification:
    """Whether a column holds the output of a model."""

    is_output: bool
    evidence: str = ""  # empty if there is nothing to report
    is_assumed: bool = False


type Classifications = dict[Column, Classification]

OUTPUT, METADATA = Classification(is_output=True), Classification(is_output=False)


@define_record
class OutputContext:
    """The inputs of output inference that the columns of a single table do not determine."""

    truth: Column | None  # its preview
    is_single_model: bool  # the table, or each of its rows, belongs to one model
    options: Options
    preset: Preset


@define_record(eq=False)
class TableSchema:
    source: OpenedSource
    preview: Mapping[int, Column]  # every column, without summary rows
    roles: ColumnAssignment = field(default_factory=ColumnAssignment)
    outputs: tuple[OutputColumn, ...] = ()  # empty for the table of --truth
    diagnostics: tuple[Diagnostic, ...] = ()  # with the assumed facts of this schema

    @property
    def name(self) -> str:
        return self.source.table.name

    @property
    def unassigned_columns(self) -> list[Column]:
        assigned = self.roles.assigned_indices
        return [column for index, column in self.preview.items() if index not in assigned]

    @property
    def candidate_columns(self) -> list[Column]:
        """The unassigned columns other than a row index."""
        return [column for column in self.unassigned_columns if not column.is_index]

    def load_columns(self, indices: Sequence[int]) -> list[Column]:
        """Return all rows of these columns."""
        table = self.source.table
        if not indices or (len(table.preview) < PREVIEW_ROW_COUNT and not table.is_large):
            return [self.preview[index] for index in indices]
        return [*create_columns(table.load_columns(indices), table.headers).values()]

    def add_diagnostics(self, *diagnostics: Diagnostic) -> Self:
        return replace(self, diagnostics=(*self.diagnostics, *diagnostics))

    def replace_roles(self, **changes: Any) -> Self:
        return replace(self, roles=replace(self.roles, **changes))
