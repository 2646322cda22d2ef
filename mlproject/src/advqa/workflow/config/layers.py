"""Settings come from a preset, then a file, then flags, then `--set`; later layers win."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from advqa.core.errors import InputError, require
from advqa.core.storage import atomic, check_format
from advqa.hardening.dotted import Flat, build, flatten
from advqa.hardening.presets import with_preset
from advqa.workflow.config.schema import FORMAT, PAPER_MODEL, Config, Schema
from advqa.workflow.migration import without_retired


def load_config(
    file: str | Path | None = None, overrides: Mapping[str, Any] | None = None
) -> Config:
    """Build the settings. `overrides` has dotted keys, such as `{"train.epochs": 1}`."""
    given = read_settings(Path(file)) if file else {}
    given |= dict(flatten(overrides or {}, Schema))
    if not given.get("preset"):
        given.pop("preset", None)
    model = {"model": PAPER_MODEL} if given.get("preset") == "paper" else {}
    checked = build(Schema, model | with_preset(given))
    reader = {k: v for k, v in vars(checked.reader).items() if f"reader.{k}" in given}
    settings: dict[str, Any] = {**vars(checked), "reader": reader, "given": frozenset(given)}
    return Config(**settings)


def chosen(config: Config) -> Flat:
    """What the user set, whether through `load_config` or by replacing a field afterwards."""
    flat = to_flat(config)
    given = {key: flat[key] for key in config.given & flat.keys()}
    loaded = to_flat(load_config(None, given | {"preset": config.preset}))
    return given | {key: value for key, value in flat.items() if loaded.get(key) != value}


def with_default_preset(config: Config, has_data: bool = False) -> Config:
    """For hardening: `standard` on the user's own data, and `quick` on the bundled sample."""
    if config.preset:
        return config
    own, name = (
        chosen(config),
        "standard" if has_data or config.data.train or config.data.adapt else "quick",
    )
    return replace(load_config(None, own | {"preset": name}), given=frozenset(own))


def to_tree(config: Config) -> dict[str, Any]:
    """`tracking` comes last, so that a saved file shows by it that it is whole."""
    tree = asdict(config)
    names = ("format", "model", *sorted(tree.keys() - {"given", "tracking"}), "tracking")
    return dict(json.loads(json.dumps({name: tree[name] for name in names})))


def to_flat(config: Config) -> Flat:
    return dict(flatten(to_tree(config), Schema))


def parse_assignments(assignments: Sequence[str]) -> Flat:
    """`key=value` pairs, each value in YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        require(equals, f"--set takes key=value, not {assignment!r}")
        values[key.strip()] = _yaml(value, f"--set {key}")
    return values


def save_config(config: Config, path: Path) -> None:
    with atomic(path) as temporary:
        YAML().dump(to_tree(config), temporary)


def read_settings(path: Path) -> Flat:
    """The settings that a file gives, and no others."""
    try:
        tree = _yaml(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    require(isinstance(tree, dict), f"{path}: expected settings such as `seed: 0`")
    check_format({"format": FORMAT, **tree}, FORMAT, path)
    pairs = list(flatten(without_retired(tree), Schema))
    for key, count in Counter(key for key, _ in pairs).items():
        require(count == 1, f"{path} gives {key} twice: keep one")
    return dict(pairs)


def _yaml(text: str | bytes, source: str) -> Any:
    """YAML 1.2, as DVC reads it: a key given twice is an error, and Norwegian's `no` is text."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError) as error:
        problem = str(error).partition("To suppress this check")[0].strip()
        raise InputError(f"{source} is not valid YAML: {problem}") from error
