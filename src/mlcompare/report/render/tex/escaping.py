"""Escaping of plain text for any LaTeX engine and font encoding."""

import re
from unicodedata import normalize

from mlcompare.patterns import define_pattern
from mlcompare.report.escaping import escape_control_characters
from mlcompare.report.render.text_layout import wrap_text

UNICODE_MACRO = r"\mlcompareunicode"
_MAX_WORD_WIDTH = 20
_ACCENTED_LETTER = define_pattern("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_REPLACEMENTS = frozendict({
    **{char: "\\" + char for char in "#$%&_{}"},
    # Without braces, these would be parsed as an optional argument at the start of a row or an item.
    **{char: "{" + char + "}" for char in "[]*"},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': "''", "\xa0": "~",
    "–": r"\textendash{}", "—": r"\textemdash{}", "…": r"\dots{}", "‘": "{`}", "’": "'", "“": "{``}",
    "”": "''", "−": "$-$", "±": r"$\pm$", "×": r"$\times$", "·": r"$\cdot$", "≤": r"$\leq$", "≥": r"$\geq$",
    "≠": r"$\neq$", "≈": r"$\approx$", "→": r"$\rightarrow$", "∞": r"$\infty$", "²": "$^2$",
    "†": r"\dag{}",
    "α": r"$\alpha$", "β": r"$\beta$", "δ": r"$\delta$", "η": r"$\eta$", "κ": r"$\kappa$", "μ": r"$\mu$",
    "ρ": r"$\rho$", "σ": r"$\sigma$", "τ": r"$\tau$", "χ": r"$\chi$", "Δ": r"$\Delta$",
    **{letter: letter for letter in "ßøØæÆœŒłŁı"},
})  # fmt: skip
_TYPOGRAPHIC_RULES = (
    (re.compile(r'(?<![^ (])"'), "“"),
    (re.compile(r"(?<![^ (\[])-(?=\d)"), "−"),
)
_LIGATURE = define_pattern(r"([-,])(?=\1)")


def escape_latex(text: str) -> str:
    text = normalize("NFC", escape_control_characters(text)).strip(" ")
    for pattern, replacement in _TYPOGRAPHIC_RULES:
        text = pattern.sub(replacement, text)
    escaped = " ".join(map(_escape_word, text.split(" ")))
    # Consecutive spaces separate statistics, and would otherwise collapse.
    return re.sub(" {2,}", r"\\quad ", _LIGATURE.sub(r"\1{}", escaped))


def _escape_word(word: str) -> str:
    """Insert explicit break points, because TeX cannot hyphenate a long model name."""
    chunks = wrap_text(word, _MAX_WORD_WIDTH)
    return r"\allowbreak{}".join("".join(map(_escape_character, chunk)) for chunk in chunks)


def _escape_character(char: str) -> str:
    if char in _REPLACEMENTS:
        return _REPLACEMENTS[char]
    if char.isascii() or (char < "\u0180" and _ACCENTED_LETTER.fullmatch(normalize("NFD", char))):
        return char
    return f"{UNICODE_MACRO}{{{char}}}{{{ord(char):04X}}}"
