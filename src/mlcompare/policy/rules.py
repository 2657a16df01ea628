"""Merges the policy file and the options into a gate's rules. Options take precedence."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from mlcompare.diagnostics import Diagnostic, DiagnosticCode
from mlcompare.errors import InputError, format_list
from mlcompare.facts import format_flag
from mlcompare.ingest.sources import CachedSource
from mlcompare.options import Margin, MetricFunction, Options, to_tuple
from mlcompare.options.table import normalize_keywords, parse_option
from mlcompare.policy.config import LIMIT_KEYS, RULE_KEYS, PolicyFile, load_policy_file
from mlcompare.records import define_record
from mlcompare.results.gate import RuleKind
from mlcompare.scoring.names import canonicalize_name

type RuleMetric = str | MetricFunction | None  # None selects the input's default metric
type _Settings = Mapping[str, Any]

_RELATIVE_KINDS: tuple[RuleKind, ...] = ("min_gain", "max_drop")
# A rule that sets one of these inherits none of them. max_total_drop is always additional.
_PRIMARY_KINDS: tuple[RuleKind, ...] = (*_RELATIVE_KINDS, "floor", "ceiling")
_CLUSTER_KEYS = ("cluster", "no_cluster")


@define_record
class Rule:
    metric: RuleMetric
    higher_is_better: bool | None
    limits: Mapping[RuleKind, Margin]
    by: tuple[str, ...]
    has_default_limit: bool  # min_gain is 0 because the rule sets no primary limit
    has_reference: bool  # the rule as written sets max_total_drop

    @classmethod
    def from_settings(cls, settings: _Settings) -> Self:
        if all(kind in settings for kind in _RELATIVE_KINDS):
            message = "a rule takes one of --min-gain and --max-drop, not both."
            raise InputError(message, {"max_drop": None}, {"min_gain": None})
        limits = {kind: parse_option(kind, settings[kind]) for kind in LIMIT_KEYS if kind in settings}
        has_default_limit = not limits.keys() & _PRIMARY_KINDS
        direction = settings.get("higher_is_better")
        return cls(
            settings["metric"],
            None if direction is None else bool(direction),
            {"min_gain": parse_option("min_gain", 0), **limits} if has_default_limit else limits,
            parse_option("by", settings.get("by", ())),
            has_default_limit,
            "max_total_drop" in limits,
        )

    @property
    def requires_baseline(self) -> bool:
        return bool(self.by) or self.is_relative

    @property
    def is_relative(self) -> bool:
        """Whether a limit applies to the gain over another model."""
        return any(kind in self.limits for kind in (*_RELATIVE_KINDS, "max_total_drop"))

    def exclude_reference_limit(self) -> Self:
        return replace(self, limits={k: margin for k, margin in self.limits.items() if k != "max_total_drop"})

    def select_reference_limit(self) -> Self:
        return replace(self, limits={"max_total_drop": self.limits["max_total_drop"]}, by=())


@define_record
class Policy:
    rules: tuple[Rule, ...]
    options: Options  # includes the metrics and slice columns of all rules
    allow_inconclusive: bool
    source: str
    diagnostics: tuple[Diagnostic, ...]
    path: str | None  # of the policy file
    reference: CachedSource | None  # set if a rule has max_total_drop

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        overrides = normalize_keywords(keywords)
        policy_file = load_policy_file(overrides.pop("config", None))
        _validate_inheritance(policy_file)
        _validate_reference(policy_file, overrides)
        defaults = policy_file.settings
        if overrides.keys() & _CLUSTER_KEYS:
            defaults = _drop_keys(defaults, _CLUSTER_KEYS)

        tables = [
            _merge_rule_settings(defaults, table, _PRIMARY_KINDS) for table in policy_file.rules or ({},)
        ]
        tables = [table | {"metric": metric} for table in tables for metric in to_tuple(table.get("metric"))]
        tables, excluded_metrics = _select_rules(tables, overrides.get("metric", ()), defaults)
        rule_overrides = _drop_keys(overrides, ["metric"])
        rules = [
            Rule.from_settings(_merge_rule_settings(table, rule_overrides, _RELATIVE_KINDS))
            for table in tables
        ]
        metrics = {get_metric_key(rule.metric): rule.metric for rule in rules}
        if None in metrics and len(metrics) > 1:
            raise InputError(f"{policy_file.source}: if one rule sets `metric`, every rule must set it.")

        settings = _drop_keys({**defaults, **overrides}, RULE_KEYS)
        settings["metric"] = [metric for metric in metrics.values() if metric is not None]
        settings["by"] = [column for rule in rules for column in rule.by]
        if len(directions := {rule.higher_is_better for rule in rules}) == 1:
            settings["higher_is_better"] = directions.pop()
        allow_inconclusive = bool(settings.pop("allow_inconclusive", False))
        reference = settings.pop("reference", None)
        overridden_keys = [name for name in overrides if name in RULE_KEYS or name in defaults]
        messages = list(dict.fromkeys(_describe_replaced_limits(tables, rule_overrides)))
        if excluded_metrics:
            messages.insert(0, f"--metric excludes the policy's rules on {format_list(excluded_metrics)}.")
        return cls(
            tuple(rules),
            Options.from_keywords(settings),
            allow_inconclusive,
            _describe_source(policy_file.source, overridden_keys),
            tuple(Diagnostic(DiagnosticCode.RULES_LEFT_OUT, message) for message in messages),
            policy_file.path,
            CachedSource(reference, is_reference=True) if any(rule.has_reference for rule in rules) else None,
        )


def get_metric_key(metric: RuleMetric) -> RuleMetric:
    """Return a key that is equal for all aliases of one metric."""
    return canonicalize_name(metric) if isinstance(metric, str) else metric


def _validate_inheritance(policy_file: PolicyFile) -> None:
    """Raise for a top-level limit or metric that no rule inherits."""
    for key in ("metric", *LIMIT_KEYS) if policy_file.rules else ():
        shadowing_keys = _PRIMARY_KINDS if key in _PRIMARY_KINDS else (key,)
        if key in policy_file.settings and all(rule.keys() & shadowing_keys for rule in policy_file.rules):
            raise InputError(
                f"{policy_file.source}: the top-level {_format_setting(key, policy_file.settings[key])} "
                f"applies to no rule, because each sets its own {'metric' if key == 'metric' else 'limit'}. "
                "Write it in a [[rules]] table to apply it, or remove it."
            )


def _validate_reference(policy_file: PolicyFile, overrides: _Settings) -> None:
    keys = {*policy_file.settings, *overrides, *(key for rule in policy_file.rules for key in rule)}
    if "reference" in keys and "max_total_drop" not in keys:
        raise InputError("--reference needs a limit. Pass --max-total-drop, such as 2pp, or set that key.")
    if "max_total_drop" in keys and "reference" not in keys:
        raise InputError("--max-total-drop needs a pinned release. Pass --reference FILE, or set that key.")


def _describe_replaced_limits(tables: Sequence[_Settings], overrides: _Settings) -> Iterator[str]:
    for table in tables:
        merged = _merge_rule_settings(table, overrides, _RELATIVE_KINDS)
        for key in (*LIMIT_KEYS, "by"):
            if key in table and not _list_values(table[key]) <= _list_values(merged.get(key, ())):
                option = key if key in overrides else next(k for k in _RELATIVE_KINDS if k in overrides)
                scope = f" on {table['metric']}" if isinstance(table["metric"], str) else ""
                setting = _format_setting(key, table[key])
                yield f"{format_flag(option)} replaces the policy's {setting}{scope}."


def _list_values(value: object) -> set[str]:
    return set(map(str, to_tuple(value)))


def _format_setting(key: str, value: object) -> str:
    return f"{key.replace('_', '-')} = {', '.join(map(repr, to_tuple(value))).replace("'", '"')}"


def _merge_rule_settings(
    base: _Settings, overrides: _Settings, linked_keys: Collection[str]
) -> dict[str, Any]:
    """Merge the rule keys. Overriding any of `linked_keys` discards all of them from `base`."""
    merged = {**_drop_keys(base, linked_keys if overrides.keys() & linked_keys else ()), **overrides}
    return {key: value for key, value in merged.items() if key in RULE_KEYS}


def _select_rules(
    tables: list[dict[str, Any]], metrics: tuple[RuleMetric, ...], defaults: _Settings
) -> tuple[list[dict[str, Any]], list[RuleMetric]]:
    """Return the rules on `metrics`, and the metrics of the excluded rules. No `metrics` selects all."""
    if not metrics:
        return tables, []
    requested = {get_metric_key(metric): metric for metric in to_tuple(metrics)}
    selected = []
    for key, metric in requested.items():
        matches: list[_Settings] = [
            table for table in tables if get_metric_key(table["metric"]) in (key, None)
        ]
        selected += [{**table, "metric": metric} for table in matches or [defaults]]
    rule_metrics = (table["metric"] for table in tables)
    return selected, [metric for metric in rule_metrics if get_metric_key(metric) not in (*requested, None)]


def _describe_source(file_source: str, overridden_keys: list[str]) -> str:
    if file_source:
        flags = ", ".join(map(format_flag, overridden_keys))
        return f"{file_source}, with {flags} from the options" if flags else file_source
    has_limit = any(key in LIMIT_KEYS for key in overridden_keys)
    return "the options" if has_limit else "the default: the candidate must be better"


def _drop_keys(settings: _Settings, keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}
