"""The entry point, which maps every outcome of a run to its exit code."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn
lazy from traceback import format_exception

lazy import click
lazy from click.shell_completion import shell_complete

from mlcompare.errors import InputError
lazy from mlcompare.cli.gate_errors import write_gate_error
lazy from mlcompare.cli.group import command_group
lazy from mlcompare.cli.output import write_stream
lazy from mlcompare.options.credentials import redact_passwords

_COMPLETION_VARIABLE = "_MLCOMPARE_COMPLETE"
_EXIT_ERROR, _EXIT_INTERRUPTED = 2, 130
# The packages whose imports are all deferred. matplotlib does not work that way. The filter also applies to
# explicit `lazy import` statements, so it must include the packages that rely on those.
_LAZY_IMPORTERS = frozenset(
    {"numpy", "scipy", "polars", "narwhals", "sacrebleu", "mlcompare", *sys.stdlib_module_names}
)


def run_console_script() -> NoReturn:
    """The console script. It changes process-wide settings, so the library never calls it."""
    # Imports allocate many objects and no garbage. Not scanning them saves a tenth of a small run.
    gc.set_threshold(200_000)
    # OpenBLAS threads busy-wait, which can be 10 times slower under load. Resampling has its own threads.
    if "OMP_NUM_THREADS" not in os.environ:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.set_lazy_imports_filter(lambda importer, *_: (importer or "").partition(".")[0] in _LAZY_IMPORTERS)
    sys.set_lazy_imports("all")
    exit_code = main(sys.argv[1:])
    # A normal exit also frees every object, which takes a twentieth of a small run.
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):  # `write_stream` has reported it
            stream.flush()
    os._exit(exit_code)


def main(arguments: Sequence[str]) -> int:
    """Replaces click's `main`, which exits 1 on a broken pipe or Ctrl-C: only a failed gate may exit 1."""
    try:
        if instruction := os.environ.get(_COMPLETION_VARIABLE):
            has_failed = shell_complete(command_group, {}, "mlcompare", _COMPLETION_VARIABLE, instruction)
            return _EXIT_ERROR if has_failed else 0
        with command_group.make_context("mlcompare", list(arguments)) as context:
            return int(command_group.invoke(context))
    except click.exceptions.Exit as exit_request:
        return exit_request.exit_code
    except BrokenPipeError:  # raised by --help; `write_stream` handles it for a report
        write_stream("")
        return 0
    except BaseException as error:  # a polars panic is not an Exception
        prefix, message, exit_code = _describe_error(error)
    message = _escape_control_characters(redact_passwords(message, arguments))
    write_stream(f"{prefix}{message}\n", is_stderr=True)
    with suppress(BaseException):  # an uncaught exception would exit 1
        if next((word for word in arguments if word in command_group.commands), None) == "gate":
            write_gate_error(arguments, message)
    return exit_code


def _describe_error(error: BaseException) -> tuple[str, str, int]:
    """Return the prefix of the message on standard error, the message and the exit code."""
    match error:
        case KeyboardInterrupt() | click.Abort():
            return "", "Interrupted.", _EXIT_INTERRUPTED
        case click.exceptions.NoArgsIsHelpError():
            return "", error.format_message(), _EXIT_ERROR
        case click.ClickException():
            context = error.ctx if isinstance(error, click.UsageError) else None
            command = context.command_path if context else "mlcompare"
            return "Error: ", f"{error.format_message()}\nSee '{command} --help'.", _EXIT_ERROR
        case InputError():
            return "Error: ", str(error), _EXIT_ERROR
        case MemoryError():
            remedy = "Aggregate the rows for --count, or select fewer models with --model."
            return "Error: ", f"out of memory. {remedy}", _EXIT_ERROR
    if os.environ.get("MLCOMPARE_TRACEBACK"):
        return "", "".join(format_exception(error)), _EXIT_ERROR
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return "", f"Internal error ({cause}). Set MLCOMPARE_TRACEBACK=1 for the traceback.", _EXIT_ERROR


def _escape_control_characters(text: str) -> str:
    """Messages quote user input, which must not inject terminal escape sequences."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
