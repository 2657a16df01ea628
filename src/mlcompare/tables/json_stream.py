"""Parses selected parts of a JSON document, in memory proportional to its largest array element."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from mlcompare import limits
from mlcompare.errors import InputError
from mlcompare.patterns import define_pattern
from mlcompare.tables.jsonl import create_decoder

# A mapping selects keys of an object, a list applies its element to an array, and a function maps a value.
type Projection = Mapping[str, Projection] | list[Projection] | Callable[[Any], Any]

_BLOCK_CHARACTERS = 2**22
_MAX_VALUE_CHARACTERS = 2**28
_LOOKAHEAD = 64  # exceeds the length of a number, literal or escape sequence that a block boundary splits
_TOKEN_PATTERN = define_pattern(r"[^ \t\r\n\ufeff]")


def keep_value(value: Any) -> Any:
    return value


def parse_projection(name: str, stream: IO[str], projection: Projection) -> Any:
    """Incremental parsers such as ijson reject the NaN that Python writes."""
    parser = _Parser(name, stream)
    value = parser.parse_value(projection)
    if parser.peek_token():
        raise parser.create_error("Extra data")
    return value


class _Parser:
    def __init__(self, name: str, stream: IO[str]) -> None:
        self.name, self.stream, self.decoder = name, stream, create_decoder()
        self.text, self.index, self.offset = "", 0, 0  # `offset` counts the characters before `text`

    def parse_value(self, projection: Projection) -> Any:
        token = self.peek_token()
        if token == "[" and isinstance(projection, list):
            return [self.parse_value(projection[0]) for _ in self._iterate_items("]")]
        if token == "{" and isinstance(projection, Mapping):
            selected = {}
            for _ in self._iterate_items("}"):
                key = str(self._decode_value())
                self._consume_token(":")
                if key in projection:
                    selected[key] = self.parse_value(projection[key])
                else:
                    self.parse_value([lambda _: None] if self.peek_token() == "[" else {})
            return selected
        value = self._decode_value()
        return projection(value) if callable(projection) else None

    def peek_token(self) -> str:
        """Return the next character that is not whitespace, or "" at the end of the document."""
        while not (match := _TOKEN_PATTERN.search(self.text, self.index)):
            self.index = len(self.text)
            if not self._read_block():
                return ""
        self.index = match.start()
        return match[0]

    def create_error(self, problem: str) -> InputError:
        position = f"character {self.offset + self.index + 1:,}"
        return InputError(f"{self.name} is not valid JSON, or is truncated ({problem}: {position}).")

    def _iterate_items(self, closing_token: str) -> Iterator[None]:
        self.index += 1
        if self.peek_token() != closing_token:
            yield
            while self.peek_token() == ",":
                self.index += 1
                yield
        self._consume_token(closing_token)

    def _consume_token(self, token: str) -> None:
        if self.peek_token() != token:
            raise self.create_error(f"Expecting {token!r}")
        self.index += 1

    def _decode_value(self) -> Any:
        self.peek_token()
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.index)
            except json.JSONDecodeError as error:
                is_split = error.pos + _LOOKAHEAD > len(self.text) or error.msg.startswith("Unterminated")
                if not (is_split and self._read_block()):
                    self.index = error.pos
                    raise self.create_error(error.msg) from None
            else:
                if end + _LOOKAHEAD <= len(self.text) or not self._read_block():
                    self.index = end
                    return value

    def _read_block(self) -> bool:
        """At least double the unparsed text, so that parsing a value again takes linear time in total."""
        length = len(self.text) - self.index
        remedy = "Remove the largest samples."
        limits.enforce_limit(f"length of a value in {self.name}", length, _MAX_VALUE_CHARACTERS - 1, remedy)
        if block := self.stream.read(min(max(_BLOCK_CHARACTERS, length), _MAX_VALUE_CHARACTERS - length)):
            self.text, self.index, self.offset = self.text[self.index :] + block, 0, self.offset + self.index
        return bool(block)
