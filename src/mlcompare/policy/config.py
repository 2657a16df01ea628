"""Locates, parses and type-checks a gate's policy file."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
lazy from difflib import SequenceMatcher

from mlcompare.errors import InputError, create_lookup_error, format_value
from mlcompare.options.table import OPTION_SPECS
from mlcompare.records import define_record
from mlcompare.results.gate import RuleKind

POLICY_VERSION = 1
LIMIT_KEYS: tuple[RuleKind, ...] = ("min_gain", "max_drop", "floor", "ceiling", "max_total_drop")
RULE_KEYS = ("metric", "higher_is_better", *LIMIT_KEYS, "by")
_TOP_LEVEL_KEYS = (*(name for name, spec in OPTION_SPECS.items() if spec.is_policy_key), "rules", "version")
_DIRECTION_ALIASES = ("direction", "lower_is_better")  # both set higher_is_better
_DISTINCTIVE_KEYS = ("max_drop", "max_total_drop")  # unlikely to belong to another tool
_MIN_SIMILARITY = 0.8


@define_record
class PolicyFile:
    source: str = ""  # empty if there is no file
    settings: Mapping[str, Any] = frozendict()
    rules: tuple[dict[str, Any], ...] = ()
    path: str | None = None


def load_policy_file(config_path: str | os.PathLike[str] | None) -> PolicyFile:
    """Load `config_path`, or else `[tool.mlcompare]` of the nearest pyproject.toml, if it has that table."""
    if config_path is not None and not os.fspath(config_path).strip():
        raise InputError("--config is empty. Give the path of a policy file, or omit the option.")
    path = _find_pyproject() if config_path is None else Path(config_path)
    if path is None:
        return PolicyFile()
    name = os.path.relpath(path) if config_path is None else str(config_path)
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot read the policy in {name}, which must be TOML in UTF-8: {cause}") from error
    _validate_table_names(document, name)
    tools = document.get("tool")
    if isinstance(tools, dict) and "mlcompare" in tools:
        _validate_outer_keys(document, name)
        policy = _parse_policy(tools["mlcompare"], f"[tool.mlcompare] in {name}", name)
    elif path.name == "pyproject.toml":
        _validate_outer_keys(document, name)
        if config_path is not None:
            raise InputError(f"{name} has no [tool.mlcompare] table.")
        policy = PolicyFile(path=name)
    else:
        policy = _parse_policy(document, name, name)
    if config_path is not None and not (policy.settings or policy.rules):
        raise InputError(f'the policy in {name} is empty. Write a limit in it, such as max-drop = "1pp".')
    return policy


def _validate_table_names(document: dict[str, Any], name: str) -> None:
    """Raise for a table that resembles [tool.mlcompare], whose limits would not be applied."""
    paths: list[tuple[str, ...]] = [(key,) for key, value in document.items() if _is_table(value)]
    for parent, table in document.items():
        if isinstance(table, dict) and _is_similar(parent, "tool"):
            paths += [(parent, key) for key, value in table.items() if _is_table(value)]
    for path in paths:
        if path != ("tool", "mlcompare") and _is_similar(path[-1], "mlcompare"):
            raise InputError(
                f"{name}: the table [{'.'.join(path)}] is not read. Rename it to [tool.mlcompare]."
            )


def _validate_outer_keys(document: dict[str, Any], name: str) -> None:
    """Raise for a policy key that is outside [tool.mlcompare]."""
    tables = {"": document} | {f"[{key}]": value for key, value in document.items()}
    if isinstance(tools := document.get("tool"), dict):
        tables |= {f"[tool.{key}]": value for key, value in tools.items() if key != "mlcompare"}
    for header, table in tables.items():
        for raw_key, value in table.items() if isinstance(table, dict) else ():
            key = raw_key.replace("-", "_").casefold()
            # Another tool's table, or its name, may coincide with a generic key such as `model`.
            is_unowned = header in ("", "[tool]") and (key == "rules" or not isinstance(value, dict))
            if key in _DISTINCTIVE_KEYS or (is_unowned and key != "version" and _is_policy_key(key)):
                target = "Write [[tool.mlcompare.rules]]" if _is_table(value) else "Move it into that table"
                raise InputError(
                    f"{name}: {format_value(raw_key)} is {f'in {header}, ' if header else ''}outside "
                    f"[tool.mlcompare], so it would not be applied. {target}."
                )


def _is_policy_key(key: str) -> bool:
    return key in (*_TOP_LEVEL_KEYS, *_DIRECTION_ALIASES) or any(
        _is_similar(key, name) for name in (*LIMIT_KEYS, "rules")
    )


def _is_table(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(v, dict) for v in value))


def _is_similar(text: str, name: str) -> bool:
    """Whether `text` contains `name` or misspells it, ignoring case and punctuation."""
    text, name = (re.sub(r"[\W_]", "", value).casefold() for value in (text, name))
    return name in text or SequenceMatcher(None, text, name).ratio() >= _MIN_SIMILARITY


def _find_pyproject() -> Path | None:
    paths = (directory / "pyproject.toml" for directory in (Path.cwd(), *Path.cwd().parents))
    return next(filter(Path.is_file, paths), None)


def _parse_policy(table: object, source: str, path: str) -> PolicyFile:
    settings = _parse_table(table, _TOP_LEVEL_KEYS, source)
    if (version := settings.pop("version", POLICY_VERSION)) != POLICY_VERSION:
        raise InputError(
            f"{source} has version {version}, but mlcompare supports version {POLICY_VERSION}. Upgrade it."
        )
    if isinstance(reference := settings.get("reference"), str) and reference:
        settings["reference"] = str(Path(path).parent / reference)
    rule_tables = settings.pop("rules", [])
    if not isinstance(rule_tables, list):
        raise InputError(f"{source}: write each rule under its own [[rules]] header, with double brackets.")
    rules = (_parse_table(rule, RULE_KEYS, f"rule {i} of {source}") for i, rule in enumerate(rule_tables, 1))
    return PolicyFile(source, settings, tuple(rules), path)


def _parse_table(table: object, valid_keys: Collection[str], location: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"{location} must be a table of keys and values.")
    settings: dict[str, Any] = {}
    for raw_key, value in table.items():
        key = raw_key.replace("-", "_")
        if key not in valid_keys and key not in _DIRECTION_ALIASES:
            suggestions = [name.replace("_", "-") for name in (*valid_keys, "direction")]
            raise create_lookup_error("key", raw_key, suggestions, location)
        if key in OPTION_SPECS:
            value = OPTION_SPECS[key].value_type.check_type(f"{raw_key} in {location}", value)
        if key == "metric" and not (value and all(value)):
            raise InputError(f"metric in {location} is empty. Name a metric, or remove the key.")
        if key == "direction" and value not in ("higher", "lower"):
            raise InputError(f'direction in {location} takes "higher" or "lower", not {format_value(value)}.')
        if key in _DIRECTION_ALIASES:
            key, value = "higher_is_better", value in ("higher", False)
        if key in settings:
            raise InputError(f"{location} sets {key.replace('_', '-')} twice, the second time as {raw_key}.")
        settings[key] = value
    return settings
