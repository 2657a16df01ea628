"""The results of the Hugging Face Trainer: one row per run."""

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list
from mlcompare.ingest.adapters import score_rows, table_builder
from mlcompare.ingest.adapters.adapted_table import AdaptedTable
from mlcompare.ingest.column_names import ALL_KEY_NAMES, MODEL_NAMES
from mlcompare.options import Options
from mlcompare.patterns import define_pattern
from mlcompare.scoring.names import canonicalize_name
from mlcompare.tables.logs.trainer import PRODUCER, SPLIT_PREFIXES
from mlcompare.tables.table import Table

_RESOURCE_PATTERN = define_pattern(r".*_(runtime|time|per_second|samples|gen_len|num_tokens|mem_\w+)")


def matches_table(table: Table) -> bool:
    return table.producer == PRODUCER


def adapt_table(table: Table, options: Options) -> AdaptedTable:
    batch, columns = table_builder.load_text(table, table.headers, options)
    output = table_builder.select_option_columns(columns, options)
    if "directory" in columns and "directory" not in output and columns["directory"].n_unique() > 1:
        found = format_list(columns["directory"].unique().sort())
        raise InputError(
            f"{table.name} has runs in several directories: {found}. "
            "Pass --model-column directory if they are models, or --dataset directory if they are data sets.",
            {"model_column": ("directory",)},
            {"dataset": "directory"},
        )
    # Without --metric, the scores of the first split that was evaluated are compared.
    prefix = next((p for p in SPLIT_PREFIXES if any(header.startswith(p) for header in columns)), "")
    requested = {canonicalize_name(name) for name in options.metric if isinstance(name, str)}
    for header, text in columns.items():
        is_default = header.startswith(prefix) and not _RESOURCE_PATTERN.fullmatch(header)
        is_shadowed = any(prefix + header.removeprefix(other) in columns for other in SPLIT_PREFIXES)
        is_requested = score_rows.find_requested_name([header, header.removeprefix(prefix)], options) or (
            canonicalize_name(header) in requested and not is_shadowed
        )
        if is_default or is_requested or (header in (*ALL_KEY_NAMES, *MODEL_NAMES) and header != "epoch"):
            output[header] = text
    diagnostics: tuple[Diagnostic, ...] = ()
    if "unfinished" in columns:
        is_finished = columns["unfinished"].is_null()
        row = is_finished.arg_min() or 0
        run = f"run {columns['run'][row]}" if "run" in columns else "the run"
        problem = f"{table.name}: {run} stopped at {columns['unfinished'][row]}."
        if options.missing == "error" or not is_finished.any():
            raise InputError(
                f"{problem} Resume it, or pass --missing drop to exclude it.", {"missing": "drop"}
            )
        batch, output = batch.select_rows(is_finished), {h: t.filter(is_finished) for h, t in output.items()}
        diagnostics = table_builder.describe_exclusion(DiagnosticCode.RUN_INCOMPLETE, problem)
    return AdaptedTable(
        table_builder.build_table(table, batch, output),
        "Hugging Face Trainer results",
        table_builder.find_unused_headers(table, [*output, "directory"]),
        diagnostics,
        metric_directions={header: True for header in output if header.endswith("_per_second")},
        is_evaluation_log=True,
    )
