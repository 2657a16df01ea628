"""Validation of output paths: each has a supported suffix, is writable, and is no input of the run."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mlcompare.errors import InputError
from mlcompare.options.report import ReportFormat
from mlcompare.patterns import define_pattern

type PathLike = str | os.PathLike[str]

_FORMAT_BY_SUFFIX: frozendict[str, ReportFormat] = frozendict(
    txt="text", json="json", md="markdown", html="html", htm="html", tex="latex", xml="junit"
)
FIGURE_SUFFIXES = (".svg", ".pdf", ".png")
_SUFFIXES = (*(f".{suffix}" for suffix in _FORMAT_BY_SUFFIX), *FIGURE_SUFFIXES)
_JSON_REPORT_START = define_pattern(rb'\{\s*"schema_version": \d+,\s*"command": ')


def get_report_format(path: PathLike) -> ReportFormat | None:
    return _FORMAT_BY_SUFFIX.get(Path(path).suffix.lower().removeprefix("."))


def validate_output_paths(
    report_paths: Sequence[PathLike], input_paths: Iterable[PathLike], others: Sequence[PathLike] = ()
) -> None:
    """Require writable outputs that are not inputs. Outputs in `others` may have any suffix."""
    for report_path in report_paths:
        if (suffix := Path(report_path).suffix.lower()) not in _SUFFIXES:
            cause = f"unsupported suffix {suffix or '(none)'}"
            raise InputError(f"--output {report_path}: {cause}. Use one of {', '.join(_SUFFIXES)}.")
    paths = list(map(Path, (*report_paths, *others)))
    for path in find_input_files(paths, input_paths):
        raise InputError(f"cannot write {path}: it is an input file. Choose another output path.")
    for path in paths:
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a directory. Specify a file path.")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: the directory {path.parent} does not exist.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: permission denied.")
    for other in others:
        if os.path.realpath(other) in map(os.path.realpath, report_paths):
            raise InputError(f"cannot write {other}: two outputs have this path. Choose another output path.")


def find_input_files[P: PathLike](output_paths: Iterable[P], input_paths: Iterable[PathLike]) -> list[P]:
    """Return the outputs that are inputs, by device and inode. `input_paths` may include directories."""
    output_ids = {path: file_id for path in output_paths if (file_id := _get_file_id(path))}
    if not output_ids:
        return []
    input_ids = {_get_file_id(file) for path in input_paths for file in _list_input_files(path)}
    return [path for path, file_id in output_ids.items() if file_id in input_ids]


def _get_file_id(path: PathLike) -> tuple[int, int] | None:
    if not Path(path).is_file():
        return None
    status = Path(path).stat()
    return status.st_dev, status.st_ino


def _list_input_files(source: PathLike) -> Iterator[Path]:
    name = os.fspath(source)
    yield Path(name)
    yield (path := Path("/dev/stdin" if name == "-" else os.path.expanduser(name)))  # noqa: PTH111
    if path.name.startswith("samples_"):  # lm-evaluation-harness writes their results beside them
        yield from (file for file in path.parent.glob("*.json") if not _is_report(file))
    for directory, _, names in path.walk() if path.is_dir() else ():
        yield from (directory / name for name in names if not _is_report(directory / name))


def _is_report(path: Path) -> bool:
    """A report in an input directory is not read, so the next run may replace it."""
    if (suffix := path.suffix.lower()) != ".json" or not path.is_file():
        return suffix in _SUFFIXES
    try:
        with path.open("rb") as stream:
            return bool(_JSON_REPORT_START.match(stream.read(64)))
    except OSError:
        return False
