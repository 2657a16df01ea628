"""Determines which model of a gate is the baseline. The order of rows never decides."""

import re
from collections.abc import Mapping, Sequence
from typing import Self

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list, format_value
from mlcompare.facts import Basis, Fact
from mlcompare.ingest.column_names import (
    BASELINE_WORDS,
    CANDIDATE_WORDS,
    POSSIBLE_BASELINE_WORDS,
    is_metric_name,
)
from mlcompare.ingest.intermediates import LoadedTable, ModelColumn
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record

_WORD_PATTERN = define_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")  # also splits camel case


@define_record
class _NamedRoles:
    """The models whose names state a role. A name can state both."""

    baselines: list[str]
    candidates: list[str]

    @classmethod
    def from_names(cls, names: Mapping[str, Sequence[str]]) -> Self:
        """`names` has, for each model, every text that names it."""
        words = {
            model: {word.casefold() for text in texts for word in _WORD_PATTERN.findall(text)}
            for model, texts in names.items()
        }
        shared = set.intersection(*words.values())  # such words distinguish no model
        baselines = [model for model in words if (words[model] - shared) & {*BASELINE_WORDS}]
        candidates = [model for model in words if (words[model] - shared) & {*CANDIDATE_WORDS}]
        if not (baselines or candidates) and shared & {*CANDIDATE_WORDS}:
            candidates = list(words)
        # The exact name takes precedence over a derived one, such as `baseline_tuned`.
        if exact := [model for model in names if model.casefold() == "baseline"]:
            baselines = exact + [m for m in baselines if m not in exact and m.casefold() in BASELINE_WORDS]
        return cls(baselines, candidates)

    def find_baseline(self, models: Sequence[str]) -> str | None:
        matches = self.baselines or [model for model in models if model not in self.candidates]
        return matches[0] if len(matches) == 1 and matches[0] not in self.candidates else None


def infer_baseline(
    models: Sequence[str], outputs: Sequence[ModelColumn], options: Options
) -> tuple[str, list[Diagnostic]]:
    """Return the baseline among two or more `models`, if --baseline is unset."""
    tables = _group_tables(outputs)
    roles = _NamedRoles.from_names(_list_names(models, outputs))
    table = tables[models[0]][0]
    has_two_files = len(models) == 2 and not {*tables[models[0]]} & {*tables[models[1]]}
    if (baseline := roles.find_baseline(models)) is not None:
        is_declared = any(tables[model][0].source.is_named for model in models)  # by --input
        if baseline == models[0] or is_declared or not has_two_files:
            return baseline, []
        problem = f"the names imply that {format_value(baseline)} is the baseline, but its file is second"
    elif len(roles.baselines) > 1:
        problem = f"{format_list(roles.baselines)} are each named like a baseline"
    elif roles.baselines:
        problem = f"{format_value(roles.baselines[0])} is named like both a baseline and a candidate"
    elif len(roles.candidates) == len(models):
        problem = f"{format_list(models)} are each named like a candidate"
    elif (
        len(models) == 2
        and (has_two_files or _is_wide(table))
        and not _is_older(models[1], models[0], has_two_files)
    ):
        return models[0], [_diagnose_position(models[0], "file" if has_two_files else "column")]
    else:
        problem = (
            f"nothing says which of {format_list(models)} is the baseline, and their order is no evidence"
        )
    plausible = [model for model in roles.baselines if model not in roles.candidates]
    plausible = (
        plausible or [m for m in models if m in roles.baselines or m not in roles.candidates] or [*models]
    )
    remedies = ({"baseline": model} for model in _sort_by_age(plausible, table))
    raise InputError(f"{problem}. Name the baseline with --baseline.", *remedies)


def validate_failed_models(outputs: Sequence[ModelColumn], selected: Sequence[str], options: Options) -> None:
    """Raise if an export excluded failed runs of the baseline or of a candidate."""
    tables = _group_tables(outputs)
    requested = {name.strip().casefold() for name in (*options.model, options.baseline or "")}
    for table in dict.fromkeys(output.selection.table for output in outputs):
        table_models = [model for model in tables if table in tables[model]]
        for name in table.source.adapted.failed_models:
            # A model is named after its file, or prefixed with it, if there are several tables.
            aliases = (name, f"{table.source.stem}: {name}", table.source.stem)
            model = next((alias for alias in aliases if alias in table_models), name)
            if not options.model or model in selected or model.casefold() in requested:
                raise _create_failed_model_error(model, table, selected, outputs, options)


def _create_failed_model_error(
    model: str, table: LoadedTable, selected: Sequence[str], outputs: Sequence[ModelColumn], options: Options
) -> InputError:
    models = list(dict.fromkeys([*selected, model]))
    baseline = options.baseline or _NamedRoles.from_names(_list_names(models, outputs)).find_baseline(models)
    is_baseline = baseline is not None and baseline.casefold() == model.casefold()
    role = "baseline" if is_baseline else "model" if baseline is None else "candidate"
    others = tuple(other for other in selected if other != model)
    # Without a known baseline, the failed model may be it, and another must not take over its role.
    can_exclude = role == "candidate" and len(others) > 1
    return InputError(
        f"{table.name}: the {role} {format_value(model)} has failed runs, so the gate cannot evaluate it. "
        f"Repeat those runs{'' if is_baseline else ', or select the other models with --model'}.",
        *[{"model": others}] * can_exclude,
    )


def _group_tables(outputs: Sequence[ModelColumn]) -> dict[str, list[LoadedTable]]:
    tables: dict[str, list[LoadedTable]] = {}
    for model, table in dict.fromkeys((output.model, output.selection.table) for output in outputs):
        tables.setdefault(model, []).append(table)
    return tables


def _list_names(models: Sequence[str], outputs: Sequence[ModelColumn]) -> dict[str, list[str]]:
    """A file that holds one model also names it, by its stem and by the header of its only output."""
    names, outputs_by_table = {model: [model] for model in models}, dict[LoadedTable, list[ModelColumn]]()
    for output in outputs:
        outputs_by_table.setdefault(output.selection.table, []).append(output)
    for table, (first, *others) in outputs_by_table.items():
        if first.model in names and all(other.model == first.model for other in others):
            names[first.model].append(table.source.stem)
            if not (others or table.source.is_named or is_metric_name(first.column.header)):
                names[first.model].append(first.column.header)
    return names


def _is_wide(table: LoadedTable) -> bool:
    return not table.roles.model and table.batch.location.unit != "column"


def _has_baseline_word(model: str) -> bool:
    return any(word.casefold() in POSSIBLE_BASELINE_WORDS for word in _WORD_PATTERN.findall(model))


def _is_older(second: str, first: str, has_two_files: bool) -> bool:
    """Return whether the names contradict the order. The user chose that of files, but not of columns."""
    versions = [[*map(int, re.findall(r"(?<![a-z])v(\d{1,9})", name.casefold()))] for name in (second, first)]
    is_earlier = not has_two_files and all(versions) and versions[0] < versions[1]
    return is_earlier or (_has_baseline_word(second) and not _has_baseline_word(first))


def _diagnose_position(baseline: str, kind: str) -> Diagnostic:
    evidence = f"it is the first {kind}"
    fact = Fact(
        subject="baseline",
        value=baseline,
        basis=Basis.ASSUMED,
        evidence=evidence,
        declaration={"baseline": baseline},
    )
    message = f"{format_value(baseline)} is the baseline because {evidence}; --baseline names another."
    return Diagnostic(DiagnosticCode.ROLE_ASSUMED, message, fact)


def _sort_by_age(models: Sequence[str], table: LoadedTable) -> list[str]:
    """Oldest first. Without start times, the numbers in otherwise equal names are taken as versions."""
    start_times = table.source.adapted.start_times
    if all(start_times.get(model) for model in models):
        return sorted(models, key=start_times.__getitem__)
    if len({re.sub(r"\d+(\.\d+)*", "", model) for model in models}) > 1:
        return sorted(models, key=lambda model: not _has_baseline_word(model))
    return sorted(models, key=lambda model: [int(number) for number in re.findall(r"\d{1,18}", model)])
