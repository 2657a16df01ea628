"""Input limits, far above realistic use. They are enforced early, before memory or time is exhausted."""

import math

from mlcompare.errors import InputError

MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 16 * 2**20
MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_JSON_DEPTH = 1_024  # the limit of polars' JSON parser
MAX_MODELS = 1_000
MAX_CLASSES = 100_000
MAX_SLICES = 10_000
MAX_FETCHED_ROWS = 10_000_000  # from an engine, for an analysis that needs the rows
MAX_GROUPS = 2_000_000  # of aggregated rows
MAX_RESAMPLES = 1_000_000
MIN_ALPHA = 1e-12
MAX_MAGNITUDE = 1e60  # of a score or a prediction, so that the variance of its square is finite


class RowsRequiredError(Exception):
    """Totals do not suffice, so the analysis is repeated on the rows. The message says why."""


class FetchLimitError(InputError):
    """An engine holds more rows than `MAX_FETCHED_ROWS`."""


def enforce_limit(quantity: str, value: int, limit: int, remedy: str) -> None:
    if value > limit:
        raise InputError(f"{quantity}: {value:,} is above the limit of {limit:,}. {remedy}")


def validate_column_count(name: str, count: int) -> None:
    enforce_limit(f"columns in {name}", count, MAX_COLUMNS, "Keep only the columns to compare.")


def validate_decompressed_size(name: str, size: int) -> None:
    enforce_limit(f"bytes read from {name}", size, MAX_DECOMPRESSED_BYTES, "Use a plain file or Parquet.")


def compute_required_resamples(family_size: int, alpha: float) -> int:
    """The count at which the smallest Monte Carlo p value is a tenth of Bonferroni's level."""
    return math.ceil(20 * family_size / alpha)
