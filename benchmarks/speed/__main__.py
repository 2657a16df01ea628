"""Time every case and its peer: python -m benchmarks.speed --help"""

import argparse
import compileall
import os
import platform
import re
import sys
import time
from pathlib import Path

import numpy as np

import mlcompare
from benchmarks.pages import format_markdown_table, replace_block
from benchmarks.speed.case import Case
from benchmarks.speed.inputs import write_inputs
from benchmarks.speed.registry import CASES
from benchmarks.speed.timing import Timing, time_alternately, time_api, time_process

MLCOMPARE_PATH = str(Path(sys.executable).with_name("mlcompare"))
PEERS_PATH = str(Path(__file__).with_name("peers.py").resolve())
HEADINGS = ("Command", "Peer", "CLI s", "API s", "MB", "Peer s", "Peer MB", "Peer / CLI", "Goal")
MAX_API_SECONDS = 5  # a longer command is not repeated through the API, where it saves only the start-up


def main() -> None:
    options, cases = _parse_arguments()
    for case in cases:
        for member in (case, case.peer) if isinstance(case.peer, Case) else (case,):
            _prepare_inputs(member, options)
    if options.prepare:
        return
    compileall.compile_dir(Path(mlcompare.__file__).parent, quiet=1)  # as pip does on installation
    start, rows = time.perf_counter(), []
    for case in cases:
        try:
            rows.append(_measure_case(case, options))
        except RuntimeError as error:
            print(error, file=sys.stderr)
            rows.append([case.name, case.peer_name, *[""] * (len(HEADINGS) - 3), "**failed**"])
        print(f"{time.perf_counter() - start:4.0f} s:", *rows[-1], sep=" | ", flush=True)
    if options.write:
        table = format_markdown_table(HEADINGS, rows, text_columns=2)
        replace_block(Path("docs/performance.md"), "speed", f"{_describe_run(options.seed)}\n\n{table}")
    sys.exit(any(row[-1] == "**failed**" for row in rows))


def _parse_arguments() -> tuple[argparse.Namespace, list[Case]]:
    parser = argparse.ArgumentParser(description="Time every case and its peer.")
    selection = parser.add_mutually_exclusive_group()
    selection.add_argument("--only", action="append", help="run the cases whose name contains this text")
    selection.add_argument("--write", action="store_true", help="write the table to docs/performance.md")
    parser.add_argument("--prepare", action="store_true", help="generate the inputs and exit")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs (default: %(default)s)")
    parser.add_argument(
        "--input-directory", type=Path, default="build/speed", help="caches the inputs (default: %(default)s)"
    )
    parser.add_argument(
        "--legacy-python",
        type=Path,
        default="build/python3.14/bin/python",
        help="has benchmarks/speed/requirements-3.14.txt installed (default: %(default)s)",
    )
    options = parser.parse_args()
    cases = [case for case in CASES if any(text in case.name for text in options.only or [""])]
    needs_legacy_python = any(getattr(case.peer, "is_legacy", False) for case in cases)
    if needs_legacy_python and not options.prepare and not options.legacy_python.is_file():
        parser.error(f"--legacy-python: {options.legacy_python} is not a file. See docs/performance.md.")
    return options, cases


def _prepare_inputs(case: Case, options: argparse.Namespace) -> tuple[Path, list[str]]:
    """Return the directory and the names of the input files, which are generated on first use."""
    directory = options.input_directory / f"seed-{options.seed}" / case.input_key
    if not (manifest := directory / "manifest").exists():
        directory.mkdir(parents=True, exist_ok=True)
        tables = case.generate_inputs(np.random.default_rng([options.seed, case.size]), case.size)
        manifest.write_text("\n".join(write_inputs(tables, directory)))
    return directory, manifest.read_text().split()


def _select_data_files(case: Case, files: list[str]) -> list[str]:
    return [file for file in files if file != case.options.get("truth") and "table" not in case.options]


def _time_command(case: Case, options: argparse.Namespace) -> Timing:
    directory, files = _prepare_inputs(case, options)
    arguments = [MLCOMPARE_PATH, case.command, *_select_data_files(case, files), *case.arguments]
    # The gate exits with 1 on failure and with 3 when inconclusive.
    exit_codes = (2,) if case.expected_error else (0, 1, 3) if case.command == "gate" else (0,)
    return time_process(arguments, directory, exit_codes, case.expected_error or "")


def _time_peer(case: Case, options: argparse.Namespace) -> Timing:
    if isinstance(case.peer, Case):
        return _time_command(case.peer, options)
    directory, files = _prepare_inputs(case, options)
    # resolve() would follow the symbolic link out of the virtual environment.
    python = str(options.legacy_python.absolute()) if case.peer.is_legacy else sys.executable
    return time_process([python, PEERS_PATH, case.peer.__name__, *files], directory)


def _measure_case(case: Case, options: argparse.Namespace) -> list[str]:
    """Return one table row, with a cell for each of HEADINGS."""
    timers = [lambda: _time_command(case, options), *[lambda: _time_peer(case, options)] * bool(case.peer)]
    timing, peer_timing, *_ = *time_alternately(timers, has_goal=case.min_ratio is not None), None
    directory, files = _prepare_inputs(case, options)
    api_cell = ""
    if case.size and not case.expected_error and timing.seconds <= MAX_API_SECONDS:
        api_cell = _format_number(
            time_api(case.command, _select_data_files(case, files), case.options, directory)
        )
    peer_cells = ["", "", ""]
    if peer_timing:
        peer_cells = [
            _format_number(peer_timing.seconds) + " (extrapolated)" * peer_timing.is_extrapolated,
            f"{peer_timing.megabytes:,.0f}",
            _format_number(peer_timing.seconds / timing.seconds),
        ]
    cells = _format_number(timing.seconds), api_cell, f"{timing.megabytes:,.0f}"
    return [case.name, case.peer_name, *cells, *peer_cells, _format_goals(case, timing, peer_timing)]


def _format_goals(case: Case, timing: Timing, peer: Timing | None) -> str:
    goals = []
    if case.min_ratio:
        goals.append((f"{case.min_ratio:.3g}", peer.seconds / timing.seconds >= case.min_ratio))
    if case.max_seconds:
        goals.append((f"{case.max_seconds:g} s", timing.seconds <= case.max_seconds))
    if megabytes := case.max_megabytes or (
        case.max_memory_fraction and case.max_memory_fraction * peer.megabytes
    ):
        goals.append((f"{megabytes:,.0f} MB", timing.megabytes <= megabytes))
    return ", ".join(text + " **missed**" * (not is_met) for text, is_met in goals)


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _describe_run(seed: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Measured with seed {seed} on {os.process_cpu_count()} cores of "
        f"{model[1] if model else platform.machine()}, {gigabytes:.0f} GB, "
        f"Linux and Python {platform.python_version()}."
    )


if __name__ == "__main__":
    main()
