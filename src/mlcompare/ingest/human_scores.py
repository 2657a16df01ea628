"""Reads the scores of --human-score, and reports unused sparse scores that could be human."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlcompare.arrays import FloatArray, IntArray
from mlcompare.designs.clustered import ClusteredDesign
from mlcompare.designs.human_scores import MIN_HUMAN_SCORES, HumanScores
from mlcompare.designs.independent import IndependentDesign
from mlcompare.designs.observations import Observations
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_count, format_list, format_value
from mlcompare.facts import Basis, Fact, Overrides
from mlcompare.ingest.column_names import strip_affix
from mlcompare.ingest.header_hints import is_metadata_name, split_words
from mlcompare.ingest.intermediates import JoinResult, MetricBinding, ModelColumn, Partition
from mlcompare.ingest.row_content import list_unused_columns, load_unused_columns
from mlcompare.ingest.schema import TableSchema
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.presets import Preset
from mlcompare.records import define_record
from mlcompare.scoring.metric import InputType, RowMean
from mlcompare.tables.column import MISSING_TOKENS, Column, find_close_names, normalize_name
from mlcompare.tables.factorization import factorize_columns

_HUMAN_PATTERN = define_pattern(r"human|expert|annotat|manual|rater|reviewer|人工")
_MAX_SPARSE_FRACTION = 0.9

type _Result = tuple[list[Observations], list[Diagnostic]]


def find_human_columns(headers: Sequence[str], name: str | None) -> dict[int, str]:
    """Return the index of the column `name`, or else of each `MODEL_name` with that prefix."""
    stems = {index: strip_affix(h, [normalize_name(name)]) for index, h in enumerate(headers) if name}
    exact = {index: "" for index, stem in stems.items() if stem == ""}
    return exact or {index: stem for index, stem in stems.items() if stem}


def assign_human_columns(schema: TableSchema, options: Options) -> tuple[int, ...]:
    """Return the columns of --human-score. Without it, refuse those that would be read as further models."""
    headers = schema.source.table.headers
    if options.human_score:
        return tuple(find_human_columns(headers, options.human_score))
    for column in schema.preview.values():
        if not _HUMAN_PATTERN.search(column.normalized_name) or column.header in (
            *options.model,
            options.truth,
        ):
            continue
        name = strip_affix(column.header, [normalize_name(h) for h in headers if h != column.header])
        stems = find_human_columns(headers, name)
        if (
            name
            and _HUMAN_PATTERN.search(name.casefold())
            and len(stems) > 1
            and _is_sparse(column.header, column.values)
        ):
            found = [headers[index] for index in stems]
            message = f"{schema.name}: {format_list(found)} appear to hold human scores. Pass --human-score."
            raise InputError(message, {"human_score": name}, options.add_ignored(*found))
    return ()


@define_record
class HumanScoreReader:
    partition: Partition
    bindings: Sequence[MetricBinding]
    joined: JoinResult
    has_runs: bool

    def apply_scores(self, overall: Sequence[Observations], options: Options, preset: Preset) -> _Result:
        """Attach the scores of --human-score to the judge's metric, or else report what could be them."""
        if options.human_score and preset.requires_binary_outcomes:
            message = "McNemar's test cannot use --human-score. Use the compare command."
            raise InputError(message, {"command": "compare"})
        if options.human_score:
            return self._attach_scores(overall, options.human_score)
        diagnostics = []
        for name, declaration in self._find_sparse_scores(options).items():
            is_named = bool(_HUMAN_PATTERN.search(normalize_name(name)))
            try:
                corrected, _ = self._attach_scores(overall, name)
                if options.sequential:
                    raise InputError("--sequential cannot be combined with --human-score.")
            except InputError as error:
                if is_named and preset.refuses_assumptions:
                    raise InputError(
                        f"{format_value(name)} appears to hold human scores, which cannot be used: "
                        f"{error.message} To rely on the judge alone, exclude them.",
                        *({**remedy, "human_score": name} for remedy in error.remedies),
                        declaration,
                    ) from None
                continue
            if is_named or all(_has_judge_scale(o.human_scores) for o in corrected if o.human_scores):
                diagnostics.append(_create_assumption(name, declaration, is_named))
        return list(overall), diagnostics

    def _find_sparse_scores(self, options: Options) -> dict[str, Overrides]:
        """Return the options that exclude each unused score with gaps, by its value of --human-score."""
        outputs = [
            *binding.outputs
            for binding in self.bindings
            if binding.metric.input_type is InputType.PRECOMPUTED
        ]
        used = {output.column for binding in self.bindings for output in binding.outputs}
        models = [normalize_name(model) for model in {output.model for output in self.partition.outputs}]
        headers, found = dict[str, dict[str, None]](), dict[str, Overrides]()
        for table in dict.fromkeys(output.selection.table for output in outputs):
            previews = [*list_unused_columns(table), *(table.columns[o.index] for o in table.outputs)]
            indices = [
                column.index
                for column in previews
                if column.header and column not in used and not is_metadata_name(column.header)
                if column.null_mask.all() or (_is_sparse(column.header, column.values) and column.is_numeric)
            ]
            for column in load_unused_columns(table, indices):
                if column.is_numeric and _is_sparse(column.header, column.values):
                    name = strip_affix(column.header, models) or column.header
                    headers.setdefault(name, {})[column.header] = None
            if table.roles.metric is not None:  # each metric is in rows of its own
                metrics = dict.fromkeys(output.metric for output in outputs)
                kept = options.add_condition(table.columns[table.roles.metric].header, *metrics)
                for output in self.partition.outputs:
                    values = output.column.values[output.selection.rows]
                    if output.metric not in metrics and _is_sparse(
                        output.metric, values, self.joined.row_count
                    ):
                        found[output.metric] = kept
        return found | {name: options.add_ignored(*names) for name, names in headers.items()}

    def _attach_scores(self, overall: Sequence[Observations], name: str) -> _Result:
        design = overall[0].design
        is_sampled = design.unit == "samples" and isinstance(design, IndependentDesign | ClusteredDesign)
        if self.has_runs or not is_sampled:
            raise InputError(
                "--human-score needs one score per sample and model, but the rows are "
                f"{'run' if self.has_runs else design.row_noun}s. Select one with --where; or, if each row "
                "is a different item, pass --rows samples.",
                *([{"rows": "samples"}] if design.is_assumed else []),
            )
        if self.joined.missing:
            message = "--human-score cannot correct imputed scores. Pass --missing drop."
            raise InputError(message, {"missing": "drop"})
        clusters = design.cluster_codes if isinstance(design, ClusteredDesign) else None
        candidates = {
            index: HumanScores(
                {output.model: self._gather_scores(output, name) for output in binding.outputs},
                observations.outputs,
                observations.weights,
                clusters,
            )
            for index, (observations, binding) in enumerate(zip(overall, self.bindings, strict=False))
            if _is_mean_score(binding)
        }
        if not candidates:
            raise InputError("--human-score corrects a judge's mean score. Name its column with --metric.")
        first, unit = next(iter(candidates.values())), "row" if clusters is None else "cluster"
        for model in first.human:
            if (count := first.count_units(model)) < MIN_HUMAN_SCORES:
                raise InputError(
                    f"{format_value(model)} has a human score in {format_count(count, unit)}, and "
                    f"--human-score needs at least {MIN_HUMAN_SCORES}. Score more items, chosen at random."
                )
        matches = [i for i, scores in candidates.items() if len(candidates) == 1 or _has_judge_scale(scores)]
        if len(matches) != 1:
            names = format_list(overall[index].metric.name for index in matches or candidates)
            raise InputError(f"--human-score corrects one of the metrics {names}. Select it with --metric.")
        corrected, scores = list(overall), candidates[index := matches[0]]
        cause = f"fewer than {MIN_HUMAN_SCORES} {unit}s have a human score"
        metric = replace(overall[index].metric, undefined_when=cause)
        corrected[index] = replace(overall[index], metric=metric, human_scores=scores)
        return corrected, [*_diagnose_scores(scores, metric.name, name)]

    def _gather_scores(self, output: ModelColumn, name: str) -> FloatArray:
        """Return the human score of each joined row, averaged over the epochs that have one."""
        column, rows, joined_rows = self._locate_scores(output, name)
        is_valid, row_count = ~np.isnan(column.values[rows]), self.joined.row_count
        for row in rows[~is_valid & ~column.null_mask[rows]] if column.numeric_fraction < 1 else ():
            if column.text[int(row)].casefold() not in MISSING_TOKENS:
                raise column.create_cell_error(row, "is not a human score. Enter a number, or clear it.")
        counts = np.bincount(joined_rows[is_valid], minlength=row_count)
        sums = np.bincount(joined_rows[is_valid], column.values[rows][is_valid], row_count)
        return np.where(counts, sums / counts.clip(min=1), np.nan)

    def _locate_scores(self, output: ModelColumn, name: str) -> tuple[Column, IntArray, IntArray]:
        """Return the column of the model's human scores, its rows, and the joined row of each."""
        selection, joined, table = output.selection, self.joined, output.selection.table
        keys = [
            k.codes[table] for role, k in self.partition.keys.items() if role != "epoch" and table in k.codes
        ]
        for other in self.partition.outputs if table.roles.metric is not None and keys else ():
            is_match = other.model == output.model and normalize_name(other.metric) == normalize_name(name)
            if is_match and other.selection.table is table and other is not output:
                codes, positions = factorize_columns(keys).codes, np.full(len(table.batch), -1)
                positions[codes[joined.rows[selection]]] = np.arange(joined.row_count)
                rows = other.selection.rows[positions[codes[other.selection.rows]] >= 0]
                return other.column, rows, positions[codes[rows]]
        default = joined.rows[selection], np.arange(joined.row_count)
        return _find_column(output, name), *joined.replicates.get(selection, default)


def _is_mean_score(binding: MetricBinding) -> bool:
    metric = binding.metric
    is_mean = metric.input_type is InputType.PRECOMPUTED and isinstance(metric.estimator, RowMean)
    return is_mean and not (binding.is_complement or metric.is_negated)


def _is_sparse(name: str, values: FloatArray, row_count: int = 0) -> bool:
    """Under a name that does not say so, a few gaps are more likely failures than a human sample."""
    fraction = 1 if _HUMAN_PATTERN.search(name.casefold()) else _MAX_SPARSE_FRACTION
    return bool(0 < np.isfinite(values).sum() < fraction * (row_count or len(values)))


def _has_judge_scale(scores: HumanScores) -> bool:
    """Return whether the values vary, and cover much of the range of the judge's and little more."""
    human, judge = (np.concatenate([*arrays.values()]) for arrays in (scores.human, scores.judge))
    low, high = np.nanmin(human), np.nanmax(human)
    is_inside = math.floor(judge.min()) <= low < high <= math.ceil(judge.max())
    return bool(is_inside and 4 * (high - low) > np.ptp(judge))


def _find_column(output: ModelColumn, name: str) -> Column:
    table, words = output.selection.table, set(split_words(output.column.header))
    stems = find_human_columns(table.source.table.headers, name)
    is_wide = len({other.model for other in table.outputs}) > 1
    matches = [index for index, stem in stems.items() if not is_wide or words >= {*split_words(stem)}]
    if not matches or (len(matches) > 1 and not is_wide):
        hint = f" Give each model its own, such as {format_value(f'{output.model}_{name}')}." * is_wide
        raise InputError(
            f"--human-score: {table.name} has no column {format_value(name)} for "
            f"{format_value(output.model)}.{hint}",
            *(
                {"human_score": other}
                for other in find_close_names(name, table.source.table.headers)
                if not stems
            ),
        )
    return load_unused_columns(table, [max(matches, key=lambda index: len(stems[index]))])[0]


def _create_assumption(name: str, exclusion: Overrides, is_named: bool) -> Diagnostic:
    """If the name says that they are human scores, to use them is the first remedy."""
    evidence = "only some rows have a value, as with human scores"
    fact = Fact(
        subject="column",
        value="ignored",
        basis=Basis.ASSUMED,
        evidence=evidence,
        columns=(name,),
        declaration={} if is_named else exclusion,
        alternatives=({"human_score": name}, *[exclusion] * is_named),
    )
    message = f"Did not use {format_value(name)}: {evidence}. --human-score corrects a judge with them."
    return Diagnostic(DiagnosticCode.ROLE_ASSUMED, message, fact)


def _diagnose_scores(scores: HumanScores, metric: str, name: str) -> Iterator[Diagnostic]:
    yield Diagnostic(
        DiagnosticCode.JUDGE_CORRECTED,
        f"The values of {metric} are corrected to the human scores in {format_value(name)}, which must be a "
        "uniform random sample of the rows.",
    )
    if scores.is_selected_by_judge():
        yield Diagnostic(
            DiagnosticCode.SAMPLE_NOT_RANDOM,
            f"The rows with a human score differ in {metric} from the others, so they are not a uniform "
            "random sample, and the correction is biased. Score a random sample.",
        )
