"""Finds and removes the passwords of database URLs."""

import re
from collections.abc import Iterable
lazy from urllib.parse import unquote

from mlcompare.patterns import define_pattern

# The user information ends at the last @, because an unencoded password can contain any delimiter.
_USER_PASSWORD_PATTERN = define_pattern(r"(://[^\s:/]*):([^\n]*)(?=@)")
_PARAMETER_PATTERN = define_pattern(r"(?i)(?<=[?&])\w*password=([^&\n]*)&?")


def list_passwords(url: str) -> tuple[str, ...]:
    """Return each password as written and percent-decoded, longest first."""
    written = _PARAMETER_PATTERN.findall(url)
    written += [password for _, password in _USER_PASSWORD_PATTERN.findall(_PARAMETER_PATTERN.sub("", url))]
    return tuple(sorted({*written, *map(unquote, written)} - {""}, key=len, reverse=True))


def remove_passwords(url: str) -> str:
    """The result connects if the password is in PGPASSWORD or in a password file."""
    if "://" not in url or not list_passwords(url):
        return url
    return _USER_PASSWORD_PATTERN.sub(r"\1", _PARAMETER_PATTERN.sub("", url)).rstrip("?&")


def redact_passwords(message: str, arguments: Iterable[str]) -> str:
    """For errors that quote an argument, such as a URL that follows the wrong option."""
    for url in (argument[match.start() :] for argument in arguments if (match := re.search("://", argument))):
        for password in list_passwords(url):
            # A message can truncate the URL within its password.
            prefixes = "|".join(re.escape(password[:length]) for length in range(len(password), 0, -1))
            pattern = rf"(?:(?<=:)|(?<=password=))(?:{prefixes})(?=@|&|\.\.\.|[\"')]|$)"
            message = re.sub(pattern, "***", message, flags=re.MULTILINE)
    return message
