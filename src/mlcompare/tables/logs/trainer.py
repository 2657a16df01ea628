"""Reads the results of the Hugging Face Trainer: one row per output directory."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from mlcompare.errors import InputError
from mlcompare.patterns import define_pattern
from mlcompare.tables.decoding import ByteSource
from mlcompare.tables.json_stream import keep_value
from mlcompare.tables.logs.records import create_log_table, parse_log, translate_format_errors
from mlcompare.tables.table import Table

PRODUCER = "the Hugging Face Trainer"
SPLIT_PREFIXES = ("eval_", "test_", "predict_")
# The state, or the flat object of `save_metrics`, which has a key per line.
TEXT_PATTERN = (
    rb'\s*\{[^\[{]*?(?:"log_history":\s*\[|\n\s*"(?:eval|test|predict)_\w*runtime":[^\[{}]*\}\s*\Z)'
)
_STATE_NAME = "trainer_state.json"
# In order of precedence.
FILE_NAMES = (
    *("all_results.json", "eval_results.json", "test_results.json", "predict_results.json"),
    *(_STATE_NAME, "train_results.json"),
)
_CHECKPOINT_PATTERN = define_pattern(r"checkpoint-(\d+)")
_EVALUATION_PATTERN = define_pattern(rb'"(?:eval_(?!steps")|test_|predict_)')


def select_run_files(files: Sequence[Path]) -> list[Path]:
    """Return one of the Trainer's files per run, since the others repeat it or hold earlier steps."""

    def rank_file(file: Path) -> tuple[bool, int, float]:
        checkpoint = _CHECKPOINT_PATTERN.fullmatch(file.parent.name)
        step = int(checkpoint[1]) if checkpoint else float("inf")
        return bool(_EVALUATION_PATTERN.search(file.read_bytes())), -FILE_NAMES.index(file.name), step

    ranked = sorted((file for file in files if file.name in FILE_NAMES), key=rank_file)
    return sorted({_get_run_directory(file): file for file in ranked}.values())


def read_log(source: ByteSource) -> Table:
    return create_log_table(source.name, PRODUCER, [_load_results(source)])


def read_logs(name: str, sources: Sequence[ByteSource]) -> Table:
    """A run is named by its seed, or else numbered. `directory` is the path above it."""
    if len(sources) == 1:
        return create_log_table(name, PRODUCER, [_load_results(sources[0])])
    paths = [_get_run_directory(PurePath(source.name)).relative_to(name) for source in sources]
    while len({path.name for path in paths}) == 1 and paths[0].name and len({p.parent for p in paths}) > 1:
        paths = [path.parent for path in paths]
    seeds = [re.search(r"(?i)seed\D?(\d+)", path.name) for path in paths]
    parents, records = [path.parent.as_posix() for path in paths], []
    for index, (source, parent, seed) in enumerate(zip(sources, parents, seeds, strict=True)):
        run = seed[1] if seed and all(seeds) else parents[: index + 1].count(parent)
        records.append({"directory": parent, "run": run} | _load_results(source))
    return create_log_table(name, PRODUCER, records)


def _get_run_directory(file: PurePath) -> PurePath:
    is_checkpoint = file.name == _STATE_NAME and _CHECKPOINT_PATTERN.fullmatch(file.parent.name)
    return file.parent.parent if is_checkpoint else file.parent


def _load_results(source: ByteSource) -> dict[str, Any]:
    with translate_format_errors(source.name, PRODUCER):
        document = parse_log(source, keep_value)
        results = _summarize_state(document) if "log_history" in document else dict(document)
    if not any(key.startswith(SPLIT_PREFIXES) for key in results):
        raise InputError(
            f'{source.name} holds no evaluation. Call trainer.save_metrics("eval", trainer.evaluate()).'
        )
    return results


def _summarize_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the last value of each logged key, which is the last evaluation of each data set."""
    results = {**entry for entry in state["log_history"]}
    control = (state.get("stateful_callbacks") or {}).get("TrainerControl", {}).get("args", {})
    step, step_count = state.get("global_step", 0), state.get("max_steps", 0)
    if step < step_count and not control.get("should_training_stop") and "train_runtime" not in results:
        results["unfinished"] = f"step {step:,} of {step_count:,}"
    return results
