"""Module-level regular expressions. A run uses half of them, and compiling the rest would slow start-up."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, attribute := getattr(re.compile(self.pattern, self._flags), name))
        return attribute


def define_pattern[S: (str, bytes)](pattern: S, flags: int = 0) -> re.Pattern[S]:
    """Like `re.compile`, but on the first call of a method. Functions of `re` do not accept the result."""
    return cast(re.Pattern[S], _LazyPattern(pattern, flags))
