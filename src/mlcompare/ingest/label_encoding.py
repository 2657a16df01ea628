"""Encodes labels as class indices, so that `1`, `1.0` and `True` are one class."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Self
from unicodedata import normalize
lazy from difflib import get_close_matches

from mlcompare import limits
from mlcompare.errors import InputError, create_lookup_error
from mlcompare.ingest.column_names import NEGATIVE_LABELS, POSITIVE_LABELS
from mlcompare.patterns import define_pattern
from mlcompare.records import define_record

_BOOLEAN_LABELS = frozendict(true="1", false="0")
_SET_SEPARATOR_PATTERN = define_pattern(r"[|;]|,(?!\d)|(?<!\d),")  # 1,5 and 1,000 are numbers
_WORD_SEPARATOR_PATTERN = define_pattern(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")


def normalize_label(text: str) -> str:
    return _BOOLEAN_LABELS.get(text.casefold()) or re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


@lru_cache(maxsize=4096)
def casefold_label(text: str) -> str:
    """Normalize a label, including letter case, character width, accents and integer notation."""
    label = normalize_label(normalize("NFKC", text)).casefold()
    number = _parse_number(label)
    return str(int(number)) if number.is_integer() and abs(number) < 2**53 else label


def _split_label(label: str) -> list[str]:
    """Split a set of labels, and remove the punctuation around and between the words of each."""
    parts = _SET_SEPARATOR_PATTERN.split(label)
    return [_WORD_SEPARATOR_PATTERN.sub("", part.strip(" '\"[]{}").rstrip(".")) for part in parts]


def is_ordered(lists: Sequence[Sequence[str]]) -> bool:
    """Order matters in a sequence, which repeats items, and in a ranking, which permutes a fixed number."""
    is_ranking = len({*map(len, lists)}) == 1 and len({*map(frozenset, lists)}) < len(lists)
    return is_ranking or any(len(set(items)) < len(items) for items in lists)


def _map_spellings(truth: Sequence[str], predicted: Sequence[str]) -> dict[str, str]:
    """Map each canonical label to a true one from which it differs only in punctuation or set order."""
    unknown = set(predicted).difference(truth)
    if not unknown and not any(map(_SET_SEPARATOR_PATTERN.search, truth)):
        return {}
    parts = {label: _split_label(label) for label in sorted({*truth, *unknown})}
    true_parts = [parts[label] for label in dict.fromkeys(truth)]
    create_key = tuple if is_ordered(true_parts) else frozenset
    if len({*map(tuple, true_parts)}) < len(true_parts):  # punctuation distinguishes two true labels
        return {}
    spellings = {create_key(parts[label]): label for label in sorted(truth, reverse=True)}
    matches = ((label, spellings.get(create_key(items), label)) for label, items in parts.items())
    return {label: match for label, match in matches if match != label}


def _parse_number(label: str) -> float:
    try:
        return math.nan if "_" in label else float(label)
    except ValueError:
        return math.nan


@define_record
class LabelEncoder:
    names: tuple[str, ...]  # sorted
    truth_labels: frozenset[str]  # the canonical labels that the truth can take
    fold_label: Callable[[str], str]
    aliases: Mapping[str, str]  # from a folded label to its spelling in the truth

    @classmethod
    def from_labels(cls, truth: Sequence[str], scored: Iterable[str], predicted: Iterable[str]) -> Self:
        """`scored` holds the classes that have a score column."""
        is_case_sensitive = len({*map(casefold_label, truth)}) < len({*map(normalize_label, truth)})
        fold_label, predicted = normalize_label if is_case_sensitive else casefold_label, sorted(predicted)
        aliases = _map_spellings([*map(fold_label, truth)], [*map(fold_label, predicted)])
        spellings: dict[str, str] = {}

        def add_labels(labels: Iterable[str]) -> None:
            for label in labels:
                key = aliases.get(folded := fold_label(label), folded)
                spellings.setdefault(key, key if _parse_number(key).is_integer() else label)

        add_labels([*sorted(truth), *scored])
        if spellings.keys() < {"0", "1"}:
            add_labels(["0", "1"])
        truth_labels = frozenset(spellings)
        add_labels(predicted)
        add_labels(["(other)"] if len(spellings) == 1 else [])
        remedy = "For a regression, pass --metric rmse."
        limits.enforce_limit("classes", len(spellings), limits.MAX_CLASSES, remedy)
        is_numeric = all(math.isfinite(_parse_number(name)) for name in spellings.values())
        names = sorted(spellings.values(), key=lambda name: (_parse_number(name) if is_numeric else 0, name))
        truth_labels = frozenset(spellings) if len(truth_labels) == 1 else truth_labels
        return cls(tuple(names), truth_labels, fold_label, aliases)

    def canonicalize_label(self, label: str) -> str:
        return self.aliases.get(folded := self.fold_label(label), folded)

    def is_respelled(self, label: str) -> bool:
        return self.fold_label(label) in self.aliases

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {self.canonicalize_label(name): index for index, name in enumerate(self.names)}

    def find_index(self, label: str) -> int | None:
        return self._indices.get(self.canonicalize_label(label))

    def get_index(self, label: str, option: str) -> int:
        if (index := self.find_index(label)) is None:
            error = create_lookup_error("class", label, self.names, f"the data, for {option}")
            closest = get_close_matches(label, self.names, n=1) if option == "--positive" else []
            raise InputError(error.message, *({"positive": name} for name in closest))
        return index

    @cached_property
    def binary_classes(self) -> tuple[int, ...]:
        """The two class indices of a binary truth; otherwise empty."""
        labels = self.truth_labels if len(self.truth_labels) == 2 else ()
        return tuple(sorted(self._indices[label] for label in labels))

    @property
    def default_positive(self) -> int | None:
        """The binary class that is labelled 1, True or yes."""
        indices = self._select_binary_classes(POSITIVE_LABELS)
        return indices[0] if len(indices) == 1 else None

    @property
    def default_scored_class(self) -> int | None:
        """The class that an unlabelled score refers to by convention. The labels 1 and 2 have none."""
        return self.default_positive if self._select_binary_classes(NEGATIVE_LABELS) else None

    def get_other_class(self, index: int) -> int:
        return sum(self.binary_classes) - index

    def _select_binary_classes(self, labels: frozenset[str]) -> list[int]:
        return [index for index in self.binary_classes if casefold_label(self.names[index]) in labels]
