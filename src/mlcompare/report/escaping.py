"""Escaping of control characters and CI workflow commands in user-supplied text."""

import re
from unicodedata import category

from mlcompare.patterns import define_pattern

_CONTROL_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling and of emoji
_ILLEGAL_IN_XML = "\ufffe\uffff"
# GitHub's runner executes a line of a log that starts with "::" after whitespace, or that contains "##[".
# Azure Pipelines executes "##vso[".
_LINE_COMMAND = define_pattern(r"^([^\S\n]*?)( ?)::", re.MULTILINE)
_INLINE_COMMAND = define_pattern(r"(##(?:vso)?)\[")
# By format, the replacements for both patterns. Only plain text has no escape that preserves the value.
_COMMAND_REPLACEMENTS = frozendict(
    dict.fromkeys(("html", "junit"), (r"\1\2&#58;:", r"\1&#91;")),
    text=(r"\1\\::", r"\1\\["),  # the backslash replaces one space of indentation, so columns stay aligned
    markdown=(r"\1\\::", r"\1\\["),
    latex=(r"\1\2{}::", r"\1{}["),
    json=(r"\g<0>", r"\1\\u005b"),  # no line starts inside a string
)


def escape_workflow_commands(report: str, report_format: str = "text") -> str:
    """Apply this to a finished report, since wrapping can move any word to the start of a line."""
    line_replacement, inline_replacement = _COMMAND_REPLACEMENTS[report_format]
    if "::" in report:
        report = _LINE_COMMAND.sub(line_replacement, report)
    return _INLINE_COMMAND.sub(inline_replacement, report)


def escape_control_characters(text: str) -> str:
    """Escape the characters that could break a line, move the cursor, reorder text or invalidate XML."""
    if text.isprintable():
        return text
    return "".join(escape_character(char) if _is_control_character(char) else char for char in text)


def escape_character(char: str) -> str:
    r"""Return the Python escape sequence of `char`, such as `\n` or `\u202e`."""
    return char.encode("unicode_escape").decode("ascii")


def _is_control_character(char: str) -> bool:
    return char not in _JOINERS and (category(char) in _CONTROL_CATEGORIES or char in _ILLEGAL_IN_XML)
