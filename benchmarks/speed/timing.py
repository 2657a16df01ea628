"""Wall-clock time and peak memory of a subprocess. Linux only."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.speed.peers import EXTRAPOLATION_PREFIX

_MAX_RUNS = 9
_MAX_PAIRED_SECONDS = 3
_GOAL_BUDGET_SECONDS, _OTHER_BUDGET_SECONDS = 4, 2  # per process of a case; no run starts after that

# Times the second call, with a different seed: the modules are loaded, but no resample is reused.
_API_SCRIPT = """
import json, sys, time, mlcompare
command, files, options = json.loads(sys.argv[1])
seed_option = {} if command in ("describe", "power", "unpaired") else {"seed": 1}
getattr(mlcompare, command)(*files, **options)
start = time.perf_counter()
getattr(mlcompare, command)(*files, **options, **seed_option)
print(time.perf_counter() - start)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # peak anonymous RSS, which excludes memory-mapped input files
    is_extrapolated: bool = False


def time_alternately(timers: Sequence[Callable[[], Timing]], *, has_goal: bool) -> list[Timing]:
    """Return the median time and peak memory per timer. Alternating spreads a change in load over all."""
    budget = _GOAL_BUDGET_SECONDS if has_goal else _OTHER_BUDGET_SECONDS
    runs: list[list[Timing]] = [[] for _ in timers]
    for _ in range(_MAX_RUNS):
        for timer, timings in zip(timers, runs, strict=True):
            # With a goal, short runs stay paired to the end, since the speed of a shared machine drifts.
            is_paired = has_goal and all(timing.seconds < _MAX_PAIRED_SECONDS for timing in timings[:1])
            if is_paired or sum(timing.seconds for timing in timings) < budget:
                timings.append(timer())
    return [
        Timing(
            median(t.seconds for t in timings), max(t.megabytes for t in timings), timings[0].is_extrapolated
        )
        for timings in runs
    ]


def time_process(
    arguments: list[str], directory: Path, exit_codes: Collection[int] = (0,), expected_text: str = ""
) -> Timing:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, cwd=directory, stdout=output, stderr=subprocess.STDOUT)
        kilobyte_samples = [0]
        sampler = threading.Thread(target=_sample_memory, args=(process, kilobyte_samples))
        sampler.start()
        exit_code = process.wait()
        seconds = time.perf_counter() - start
        sampler.join()
        output.seek(max(output.tell() - 2000, 0))
        lines = output.read().decode(errors="replace").splitlines()
    if exit_code not in exit_codes or expected_text not in " ".join(lines):
        raise RuntimeError(f"{arguments} exited with code {exit_code}: {lines[-5:]}")
    is_extrapolated = bool(lines) and lines[-1].startswith(EXTRAPOLATION_PREFIX)
    if is_extrapolated:
        seconds += float(lines[-1].removeprefix(EXTRAPOLATION_PREFIX))
    return Timing(seconds, max(kilobyte_samples) / 1024, is_extrapolated)


def time_api(command: str, files: list[str], options: Mapping, directory: Path) -> float:
    arguments = [sys.executable, "-c", _API_SCRIPT, json.dumps([command, files, dict(options)])]
    process = subprocess.run(arguments, cwd=directory, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"mlcompare.{command} failed: {process.stderr[-500:]}")
    return float(process.stdout)


def _sample_memory(process: subprocess.Popen, kilobyte_samples: list[int]) -> None:
    while process.returncode is None:
        try:
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobyte_samples.append(int(status.split("RssAnon:")[1].split()[0]))
        except OSError, IndexError:  # the process has exited
            return
        time.sleep(0.01)
