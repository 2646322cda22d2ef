"""Settings come from a preset, then a file, then flags, then `--set`; later layers win."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any, get_origin, get_type_hints

import yaml
from pydantic import TypeAdapter, ValidationError

from advqa.core.errors import InputError, require, unknown
from advqa.core.storage import check_format, write_text
from advqa.reader import ReaderSettings
from advqa.workflow.config.schema import FORMAT, Config

PRESETS: dict[str, Any] = yaml.safe_load(
    Path(__file__).with_name("presets.yaml").read_text(encoding="utf-8")
)
Flat = dict[str, Any]
TEACHERS_SHARE = 0.8
# Under --adapt, a preset's rates are multiplied and two of its settings are capped.
# docs/adapting.md says why.
ATTACKED_MATERIAL = 0.3
ADAPTING_CAPS = {"train.keep": 0.6, "mixture.sentences": 2}
MIN_DEV = 100


def load_config(
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    default_preset: str | None = None,
) -> Config:
    """Build the settings. `overrides` has dotted keys, such as `{"train.epochs": 1}`."""
    given = read_settings(Path(file)) if file else {}
    given |= _flatten(overrides or {})
    preset = given["preset"] = given.get("preset") or default_preset
    if preset is not None and str(preset) not in PRESETS:
        raise unknown("preset", str(preset), PRESETS)
    tree: dict[str, Any] = {}
    for key, value in (_implied(given) | _preset(given) | given).items():
        *sections, name = key.split(".")
        node = tree
        for section in sections:
            node = node.setdefault(section, {})
        node[name] = value
    reader = _validated(ReaderSettings, tree.get("reader", {}), "reader.")
    tree["reader"] = {name: getattr(reader, name) for name in tree.get("reader", {})}
    config: Config = _validated(Config, tree)
    return config


def _preset(given: Flat) -> Flat:
    preset = _flatten(PRESETS.get(given["preset"] or "", {}))
    if given.get("data.adapt") and (rates := preset.get("mixture.default")):
        preset["mixture.default"] = {k: round(v * ATTACKED_MATERIAL, 4) for k, v in rates.items()}
        preset |= {key: min(preset[key], cap) for key, cap in ADAPTING_CAPS.items()}
    return preset


def _implied(given: Flat) -> Flat:
    """Defaults that follow from what was asked for. They lie beneath the preset."""
    implied: Flat = {}
    if given.get("teacher") or given.get("data.adapt"):
        implied["train.distill"] = TEACHERS_SHARE
    if given["preset"] not in ("quick", "paper") and "search.trials" not in given:
        implied["trial.min_dev"] = MIN_DEV
    asked = given.get("reward.function") or any(key.startswith("search.") for key in given)
    if given["preset"] in ("standard", "full") and not asked:
        implied["trial.needs_target"] = True
    return implied


def parse_assignments(assignments: Sequence[str]) -> Flat:
    """`key=value` pairs, each value in YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        require(equals, f"--set takes key=value, not {assignment!r}")
        values[key.strip()] = _yaml(value, f"--set {key}")
    return values


def to_tree(config: Config) -> dict[str, Any]:
    tree: dict[str, Any] = json.loads(json.dumps(asdict(config)))
    return tree


def to_flat(config: Config) -> Flat:
    return _flatten(to_tree(config))


def save_config(config: Config, path: Path) -> None:
    write_text(path, yaml.safe_dump(to_tree(config), sort_keys=False, allow_unicode=True))


def read_settings(path: Path) -> Flat:
    """The settings that a file gives, and no others."""
    try:
        tree = _yaml(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    require(isinstance(tree, dict), f"{path}: expected settings such as `seed: 0`")
    pairs = list(_pairs(check_format({"format": FORMAT, **tree}, FORMAT, path)))
    for key, count in Counter(key for key, _ in pairs).items():
        require(count == 1, f"{path} gives {key} twice: keep one")
    return dict(pairs)


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, and says nothing."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                line = key.start_mark.line + 1
                raise yaml.YAMLError(f"{key.value} is given twice (line {line}): join the two")
            seen.add(key.value)
        return node


def _yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from error


def _fields(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return hints | {"reader": ReaderSettings} if kind is Config else hints


def _flatten(tree: Mapping[str, Any]) -> Flat:
    return dict(_pairs(tree))


def _pairs(
    tree: Mapping[str, Any], kind: Any = Config, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Dotted keys, each checked against the schema, with their values."""
    hints = _fields(kind)
    for key, value in tree.items():
        name, dot, rest = str(key).partition(".")
        if name not in hints or (dot and not is_dataclass(hints[name])):
            raise unknown("setting", f"{prefix}{key}", (prefix + known for known in hints))
        if is_dataclass(hints[name]):
            section = {rest: value} if dot else value or {}
            require(isinstance(section, Mapping), f"{prefix}{name} is a section, not one setting")
            yield from _pairs(section, hints[name], f"{prefix}{name}.")
        elif get_origin(hints[name]) is tuple and not isinstance(value, list | tuple):
            yield prefix + name, [] if value is None else [value]
        else:
            yield prefix + name, value


def _validated(kind: Any, tree: Mapping[str, Any], prefix: str = "") -> Any:
    try:
        return TypeAdapter(kind).validate_python(tree)
    except ValidationError as error:
        first = error.errors()[0]
        if isinstance(cause := first.get("ctx", {}).get("error"), InputError):
            raise cause from None
        key = prefix + ".".join(map(str, first["loc"]))
        raise InputError(f"the setting {key} is {first['input']!r}: {first['msg']}") from None
