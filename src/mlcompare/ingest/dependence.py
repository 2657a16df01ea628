"""Assumes a design with more dependence where a column without a role is a cluster key or a time."""

from collections.abc import Sequence
from dataclasses import replace

from mlcompare.designs.design import Design
from mlcompare.designs.nested import NestedDesign
from mlcompare.designs.observations import Dataset, Observations
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest import cluster_detection, time_detection
from mlcompare.ingest.intermediates import JoinResult, LoadedTable
from mlcompare.ingest.schema import TableSchema
from mlcompare.options import Options
from mlcompare.records import define_record


@define_record
class Dependence:
    header: str
    cluster_count: int | None = None  # None if the column is a time
    is_within_time_steps: bool = False  # the clusters add to a serial design

    def declare_options(self, options: Options) -> Options:
        if self.cluster_count is None:
            return replace(options, time=self.header)
        return replace(
            options, cluster=self.header, rows="time_steps" if self.is_within_time_steps else options.rows
        )

    def assign_role(self, tables: Sequence[LoadedTable]) -> list[LoadedTable]:
        assigned = []
        for table in tables:
            roles = replace(table.roles, possible_time=())
            index = next((i for i, column in table.columns.items() if column.header == self.header), None)
            if self.cluster_count:
                roles = replace(roles, cluster=index, possible_clusters=())
            elif index is not None and not roles.temporal.time:
                roles = replace(roles, temporal=replace(roles.temporal, time=(index,)))
            assigned.append(replace(table, roles=roles))
        return assigned

    def mark_assumed(self, dataset: Dataset) -> Dataset:
        """`dataset` was read with the options that declare this dependence."""
        note = self._create_diagnostic()
        assert note.fact is not None
        columns = tuple(
            replace(c, basis=Basis.ASSUMED, evidence=note.fact.evidence) if c.name == self.header else c
            for c in dataset.columns
        )
        overall = tuple(replace(o, design=_mark_design(o.design)) for o in dataset.overall)
        notes = (
            replace(n, fact=None) if n.code is DiagnosticCode.TIME_STEPS else n for n in dataset.diagnostics
        )
        return replace(dataset, overall=overall, columns=columns, diagnostics=(*notes, note))

    def _create_diagnostic(self) -> Diagnostic:
        title = format_value(self.header)
        if self.cluster_count:
            evidence = "the models' differences are correlated within its values"
            claim, flags = (
                f"groups the rows into {self.cluster_count:,} clusters",
                "--cluster or --no-cluster",
            )
        else:
            evidence = "the models' differences are correlated over time"
            claim, flags = "orders the rows into time steps", "--time or --rows samples"
        fact = Fact(
            subject="design",
            value="clustered samples" if self.cluster_count else "time_steps",
            basis=Basis.ASSUMED,
            evidence=evidence,
            columns=(self.header,),
            declaration={"cluster" if self.cluster_count else "time": self.header}
            | ({"rows": "time_steps"} if self.is_within_time_steps else {}),
            alternatives=({"no_cluster": True} if self.cluster_count else {"rows": "samples"},),
            is_conservative=True,
        )
        message = f"Assumed that {title} {claim}: {evidence}. Declare the design with {flags}."
        return Diagnostic(DiagnosticCode.DESIGN_ASSUMED, message, fact)


def screen_columns(schema: TableSchema, options: Options) -> TableSchema:
    """Select the columns that `detect_dependence` examines, from their preview."""
    if options.cluster or options.test or options.rows not in (None, "samples", "time_steps"):
        return schema
    clusters = [] if options.no_cluster else cluster_detection.screen_columns(schema, options)
    time = [] if options.rows else time_detection.screen_columns(schema, clusters, options)
    return schema.replace_roles(
        possible_clusters=tuple(column.index for column in clusters),
        possible_time=tuple(column.index for column in time),
    )


def detect_dependence(samples: Sequence[tuple[Observations, JoinResult]]) -> Dependence | None:
    """A time takes precedence, because clusters of equal times would ignore their order."""
    for observations, joined in samples:
        alpha = cluster_detection.ALPHA / len(samples)
        if header := time_detection.detect_time(observations, joined, alpha):
            return Dependence(header)
        if found := cluster_detection.detect_cluster_key(observations, joined, alpha):
            return Dependence(found[1], found[0], observations.design.unit == "time_steps")
    return None


def _mark_design(design: Design) -> Design:
    if isinstance(design, NestedDesign):
        design = replace(design, outer=_mark_design(design.outer))
    return replace(design, is_assumed=True)
