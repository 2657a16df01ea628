"""Repeatable access to a file or a pipe, with decompression and text decoding."""

import codecs
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

lazy import charset_normalizer
lazy import numpy as np

from mlcompare import limits
from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_value
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record
from mlcompare.tables.column import find_close_names
from mlcompare.tables.io_errors import translate_read_errors
from mlcompare.tables.table import Table

LARGE_FILE_BYTES = 4 * 2**20
_BLOCK_BYTES = 2**22
_HEAD_BYTES = 2**18
_MAX_GZIP_RATIO = 1032
_GZIP_MODULUS = 2**32
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_GZIP_MODULE = "isal.igzip"  # two to four times as fast as zlib
_COMPRESSION_PATTERNS = frozendict(  # the magic bytes by module
    {
        _GZIP_MODULE: rb"\x1f\x8b",
        "compression.bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
        "compression.lzma": rb"\xfd7zXZ\x00",
        "compression.zstd": rb"\x28\xb5\x2f\xfd",
    }
)
_UNDECODABLE_PATTERN = define_pattern("[\udc80-\udcff]")
_PLUS_MINUS_PATTERN = define_pattern(r"\d ?± ?\d")
# Penalty per encoding: a short header is valid in several encodings, and the most common must rank first.
_UNICODE_PENALTIES = frozendict.fromkeys(["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"], 0.0)
_COMMON_ENCODINGS = ("utf-8", "utf-16", "gbk", "cp1252", "cp1251", "latin-1", "shift-jis")
_LEGACY_PENALTIES = frozendict(cp1252=0.0, gb18030=0.001, cp1251=0.05, cp932=0.06)

# Returns the reader of a text file without a header, whose format depends on what is computed from it.
type ReaderSelector = Callable[[ByteSource], Callable[[ByteSource], Table] | None]


class ReadOptions(NamedTuple):
    """The arguments of `open_table` that apply to particular file formats."""

    sheet: str | None = None
    encoding: str | None = None
    allow_ragged: bool = False
    select_reader: ReaderSelector | None = None


@define_record
class ByteSource:
    """A file reader's input. `data` is the content itself if it can be read only once, as from a pipe."""

    name: str
    data: Path | bytes
    options: ReadOptions

    @property
    def size_bytes(self) -> int:
        return len(self.data) if isinstance(self.data, bytes) else self.data.stat().st_size

    @cached_property
    def compression(self) -> str | None:
        with self._open_raw() as stream:
            head = stream.read(10)
        return next(
            (name for name, pattern in _COMPRESSION_PATTERNS.items() if re.match(pattern, head)), None
        )

    @property
    def is_compressed(self) -> bool:
        return self.compression is not None

    @property
    def is_large(self) -> bool:
        # Rows of labels compress by a factor of 10 or more.
        return self.size_bytes * (10 if self.is_compressed else 1) > LARGE_FILE_BYTES

    @cached_property
    def text(self) -> TextSource:
        if self.options.encoding is not None:
            return TextSource(self, _resolve_encoding(self.options.encoding))
        if (encoding := _detect_encoding(self)) not in _LEGACY_PENALTIES:
            return TextSource(self, encoding)
        message = f"{self.name} was decoded as {encoding}. If names look garbled, specify --encoding."
        return TextSource(self, encoding, (Diagnostic(DiagnosticCode.ENCODING_GUESSED, message),))

    def _open_raw(self) -> IO[bytes]:
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else self.data.open("rb")

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        with translate_read_errors(self.name), self._open_raw() as raw:
            yield import_module(self.compression).open(raw) if self.compression else raw

    def validate_size(self) -> None:
        """Measure a compressed file that may exceed the limit. Decompression is much faster than parsing."""
        is_gzip = self.compression == _GZIP_MODULE
        is_small = self.size_bytes * _MAX_GZIP_RATIO <= limits.MAX_DECOMPRESSED_BYTES
        if not self.is_compressed or (is_gzip and is_small):
            return
        with self.open_stream() as stream:
            sample = stream.read(_BLOCK_BYTES // 4)
            ratio = len(sample) / len(zlib.compress(sample))
            # The other formats have no maximum ratio, so that of gzip does not bound their size.
            if (ratio > 100 and not is_gzip) or 2 * ratio * self.size_bytes > limits.MAX_DECOMPRESSED_BYTES:
                if is_gzip:
                    stream.seek(limits.MAX_DECOMPRESSED_BYTES // 8, io.SEEK_CUR)
                    self._validate_gzip_trailer(stream)
                while stream.read(_HEAD_BYTES):
                    limits.validate_decompressed_size(self.name, stream.tell())

    def _validate_gzip_trailer(self, stream: Any) -> None:
        """The trailer has the size modulo 2**32. An extrapolation that agrees with it supplies the rest."""
        estimate = stream.tell() * self.size_bytes / stream.fileobj.tell()
        with self._open_raw() as raw:
            raw.seek(-4, io.SEEK_END)
            remainder = int.from_bytes(raw.read(), "little")
        size = remainder + _GZIP_MODULUS * round((estimate - remainder) / _GZIP_MODULUS)
        if estimate > limits.MAX_DECOMPRESSED_BYTES and abs(estimate - size) < _GZIP_MODULUS / 20:
            limits.validate_decompressed_size(self.name, size)

    def read_head(self) -> bytes:
        with self.open_stream() as stream:
            return stream.read(_HEAD_BYTES)

    def load_seekable(self) -> Path | bytes:
        """Return the decompressed data, for formats that need random access."""
        if not self.is_compressed:
            return self.data
        with self.open_stream() as stream:
            return read_stream(self.name, stream)


def count_lines(block: bytes) -> int:
    """About 8 times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def strip_compression_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSION_SUFFIXES) else name


def read_stream(name: str, stream: IO[bytes]) -> bytes:
    buffer = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        buffer.write(block)
        limits.validate_decompressed_size(name, buffer.tell())
    return buffer.getvalue()


@define_record
class TextSource:
    source: ByteSource
    encoding: str
    diagnostics: tuple[Diagnostic, ...] = ()

    def read_blocks(self, block_size: int, max_line_length: int | None = None) -> Iterator[bytes]:
        """Yield blocks of about `block_size` characters, as whole UTF-8 lines that end in a line feed."""
        source, max_length = self.source, max_line_length or limits.MAX_LINE_BYTES
        # UTF-8 needs no transcoding, but a binary `readline` does not stop at a carriage return.
        is_raw = self.encoding == "utf-8" and b"\r" not in source.read_head()
        with source.open_stream() as stream, io.TextIOWrapper(stream, self.encoding) as text:
            reader: IO[Any] = stream if is_raw else text
            try:
                block = reader.read(block_size).removeprefix(codecs.BOM_UTF8 if is_raw else "\ufeff")
                while block:
                    if len(line_remainder := reader.readline(max_length)) == max_length:
                        raise InputError(
                            f"{source.name} has a line longer than the limit of {max_length:,} bytes. "
                            "Write one row per line."
                        )
                    if source.is_compressed:
                        limits.validate_decompressed_size(source.name, stream.tell())
                    block += line_remainder
                    data = _normalize_utf8(block) if is_raw else block.encode()
                    yield data if data.endswith(b"\n") else data + b"\n"
                    block = reader.read(block_size)
            except UnicodeError:
                line, data = self._find_undecodable_line()
                raise InputError(
                    f"{source.name}, line {line} is not valid {self.encoding} text. Specify --encoding.",
                    *({"encoding": name} for name in _rank_encodings(data)[:2]),
                ) from None

    def _find_undecodable_line(self) -> tuple[int, bytes]:
        """Return its number, and its bytes if the encoding extends ASCII."""
        with (
            self.source.open_stream() as stream,
            io.TextIOWrapper(stream, self.encoding, "surrogateescape") as text,
        ):
            lines = enumerate(iter(lambda: text.readline(limits.MAX_LINE_BYTES), ""), 1)
            try:
                number, line = next(item for item in lines if _UNDECODABLE_PATTERN.search(item[1]))
                return number, line.encode(self.encoding, "surrogateescape")
            except StopIteration, UnicodeError:
                return 1, b""


def _normalize_utf8(data: bytes) -> bytes:
    """Validate the encoding and translate the line ends, as a text stream does."""
    if not data.isascii():
        data.decode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _resolve_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError, ValueError:
        message = f"--encoding {format_value(encoding)} is unknown. Examples: utf-8, utf-16, gbk, cp1252."
        close_names = find_close_names(encoding, _COMMON_ENCODINGS)[:1]
        raise InputError(message, *({"encoding": name} for name in close_names), {"encoding": None}) from None
    return codecs.lookup(encoding).name


def _detect_encoding(source: ByteSource) -> str:
    head = source.read_head()
    has_nul = b"\0" in head
    # ASCII lines carry no information about the encoding, and would outweigh the few lines that do.
    lines = head.splitlines()[: -1 if len(head) == _HEAD_BYTES else None]
    sample = head if has_nul else b"\n".join(line for line in lines if not line.isascii())
    if not (encodings := _rank_encodings(sample)):
        raise InputError(f"{source.name} has no recognized encoding. If it is a table, specify --encoding.")
    return encodings[0]


def _rank_encodings(sample: bytes) -> list[str]:
    """Return the encodings in which `sample` is valid, most likely first."""
    has_nul = b"\0" in sample
    # charset-normalizer ranks by plausibility, and can classify UTF-8 with a few accents as cp1252.
    if not has_nul and sample.decode(errors="ignore").encode() == sample:
        return ["utf-8"]
    penalties = _UNICODE_PENALTIES if has_nul else _LEGACY_PENALTIES
    # Tables are mostly digits and punctuation, which the default threshold rejects as noise.
    matches = list(charset_normalizer.from_bytes(sample, cp_isolation=list(penalties), threshold=10))
    # 85.1±0.6 is also scored as noise, although only the correct encoding can produce it.
    matches = [match for match in matches if _PLUS_MINUS_PATTERN.search(str(match))] or matches
    costs = {name: match.chaos + penalties[name] for match in matches for name in match.could_be_from_charset}
    return [codecs.lookup(name).name for name in sorted(costs, key=costs.__getitem__)]
