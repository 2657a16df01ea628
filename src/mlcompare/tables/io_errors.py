"""Translation of operating system and parser exceptions to `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
lazy from compression import lzma, zlib, zstd

from polars.exceptions import PanicException, PolarsError
lazy from isal import isal_zlib

from mlcompare.errors import InputError


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: no such file.") from None
    except PermissionError:
        raise InputError(f"{name}: no permission to read it.") from None
    except EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, zstd.ZstdError:  # type: ignore[misc]
        raise InputError(
            f"{name} is a corrupt or truncated compressed file. Copy or compress it again."
        ) from None
    except UnicodeEncodeError:
        raise InputError(f"{name} has a name with an unpaired surrogate. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or _summarize_error(error)}.") from None
    except (PolarsError, PanicException) as error:
        raise InputError(f"{name} cannot be read, and may be corrupt: {_summarize_error(error)}.") from error


def _summarize_error(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200].rstrip(".")
