"""The brackets and commas of JSON text, found with array operations instead of a parser."""

from typing import NamedTuple, Self

import numpy as np

from mlcompare import limits
from mlcompare.arrays import IntArray

_IS_TOKEN = bytes(code in b'[]{},"' for code in range(256))
_DEPTH_CHANGES = np.array([(code in b"[{") - (code in b"]}") for code in range(256)], np.int8)


class _Tokens(NamedTuple):
    """The brackets and commas outside strings."""

    offsets: IntArray
    characters: IntArray
    depths: IntArray  # after each token

    @classmethod
    def from_text(cls, text: bytes) -> Self:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text
        offsets = np.flatnonzero(np.frombuffer(text.translate(_IS_TOKEN), bool))
        characters = np.frombuffer(text, np.uint8)[offsets]
        is_quote = characters == ord('"')
        is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
        characters = characters[is_outside]
        return cls(offsets[is_outside], characters, _DEPTH_CHANGES[characters].cumsum(dtype=np.int32))


def is_nested_too_deeply(text: bytes) -> bool:
    """The json module has no fixed depth limit: it recurses until the C stack is exhausted."""
    if len(text) <= limits.MAX_JSON_DEPTH or text.count(b"[") + text.count(b"{") <= limits.MAX_JSON_DEPTH:
        return False
    return bool(_Tokens.from_text(text).depths.max(initial=0) > limits.MAX_JSON_DEPTH)


def split_records(text: bytes) -> bytes | None:
    """Return an array of objects as JSON Lines, whose lines may still be invalid. None for anything else."""
    text = text.strip()
    if not (text.startswith(b"[") and text.endswith(b"]")):
        return None
    tokens = _Tokens.from_text(text)
    is_outer = tokens.depths <= 1
    outer = tokens.characters[is_outer].tobytes()
    if outer != b"[" + b"}," * (len(outer) // 2 - 1) + b"}]" or tokens.offsets[-1] != len(text) - 1:
        return None
    # A tab is whitespace between tokens, and as invalid within a string as a line break.
    lines = np.frombuffer(text.replace(b"\n", b"\t"), np.uint8).copy()
    lines[tokens.offsets[is_outer][2::2]] = ord("\n")
    return lines[1:].tobytes()
