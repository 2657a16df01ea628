"""Wrapping and truncation of text. Widths are in terminal cells: a Chinese character occupies two."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells

from mlcompare.patterns import define_pattern

_WORD = define_pattern(r" *[^ ]+(?: [=<>] [^ ]+)?")  # "p = 0.04" counts as one word
_SUBWORD = define_pattern(r".+?(?:[ _/(]|,(?!\d{3})|(?<=[^\W\d])(?<!\de)-|(?<=[a-z])(?=[A-Z][a-z])|$)")
_LABEL_TOKEN = define_pattern(r"(?:[A-Za-z]+|\d+(?:\.\d+)?|.)[\W_]*")


def measure_max_width(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


def wrap_text(text: str, width: int) -> list[str]:
    """Return at least one line. Break between words if possible, otherwise after punctuation."""
    if cell_len(text) <= width:
        return [text]
    width = max(width, 2)
    lines = [""]
    for chunk in _split_chunks(text, width):
        if cell_len((lines[-1] + chunk).rstrip(" ")) <= width:
            lines[-1] += chunk
        else:
            lines.append(chunk.lstrip(" "))
    return [line.rstrip(" ") for line in lines if line.strip(" ")] or [""]


def _split_chunks(text: str, width: int) -> Iterator[str]:
    for word in _WORD.findall(text):
        for chunk in [word] if cell_len(word.lstrip(" ")) <= width else _SUBWORD.findall(word):
            yield from [chunk] if cell_len(chunk.strip(" ")) <= width else chop_cells(chunk, width)


def wrap_labels(labels: Sequence[str], width: int, ellipsis: str = "…") -> list[list[str]]:
    """Wrap each label to about two lines at most, keeping the labels distinct."""
    return [wrap_text(label, width) for label in truncate_labels(labels, width * 7 // 4, ellipsis)]


def truncate_labels(labels: Sequence[str], width: int, ellipsis: str = "…") -> list[str]:
    """Truncate `labels` to `width`. To keep similar labels distinct, elide their common tokens first."""
    if measure_max_width(labels) <= width:
        return list(labels)
    tokens_by_label = {label: _LABEL_TOKEN.findall(label) or [""] for label in labels}
    groups: dict[str, list[set[str]]] = {}  # by first token
    for tokens in tokens_by_label.values():
        groups.setdefault(tokens[0], []).append(set(tokens))
    common = {prefix: set.intersection(*group) if group[1:] else set() for prefix, group in groups.items()}
    truncated = {
        label: _truncate_middle(_elide_tokens(tokens, common[tokens[0]], width, ellipsis), width, ellipsis)
        for label, tokens in tokens_by_label.items()
    }
    counts = Counter(truncated.values())
    for number, label in enumerate(tokens_by_label, 1):
        if counts[truncated[label]] > 1:
            suffix = f" #{number}"
            truncated[label] = _truncate_middle(label, width - len(suffix), ellipsis) + suffix
    return [truncated[label] for label in labels]


def _elide_tokens(tokens: list[str], common_tokens: set[str], width: int, ellipsis: str) -> str:
    """Elide `common_tokens` until the label fits; last the model name and the names of differing values."""
    indices = [index for index, token in enumerate(tokens) if token in common_tokens]
    indices.sort(key=lambda index: (index == 0, not common_tokens.issuperset(tokens[index : index + 2])))

    def build_label(elided_count: int) -> str:
        elided_indices = set(indices[:elided_count])
        masked = "".join("\0" if index in elided_indices else token for index, token in enumerate(tokens))
        return re.sub("\0+", ellipsis, masked)

    # Binary search, because a label can be an entire prompt with thousands of tokens.
    count = bisect_left(range(len(indices)), True, key=lambda count: cell_len(build_label(count)) <= width)
    return build_label(count)


def _truncate_middle(text: str, width: int, ellipsis: str) -> str:
    if cell_len(text) <= width:
        return text
    half_width = max(2, (width - len(ellipsis)) // 2)
    return chop_cells(text, half_width)[0] + ellipsis + chop_cells(text[::-1], half_width)[0][::-1]
