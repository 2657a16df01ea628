"""Threads for work that NumPy or polars does without the global interpreter lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
lazy from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 8  # each holds its own temporary arrays
_MIN_ITEM_SIZE = 100_000


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T], item_size: int) -> Iterator[R]:
    """Like `map`. Only a few items run ahead of the consumer, so an interrupt takes effect at once.

    `item_size` is the number of array elements that one call processes. With few, or 0, no thread is started.
    """
    thread_count = min(os.process_cpu_count() or 1, length_hint(items, _MAX_THREADS), _MAX_THREADS)
    if thread_count < 2 or item_size < _MIN_ITEM_SIZE:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items, buffersize=2 * thread_count)
