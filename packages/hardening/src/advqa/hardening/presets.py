"""The named recipes. A preset lies beneath whatever the user sets."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

from advqa.core.errors import unknown
from advqa.hardening.dotted import Flat, build, flatten
from advqa.hardening.settings import HardeningSettings

PRESETS: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("presets.yaml").read_bytes())
TEACHERS_SHARE = 0.8
# Under --adapt, a preset's rates are multiplied and its excerpts shortened: see docs/adapting.md.
ATTACKED_MATERIAL = 0.3
ADAPTING_SENTENCES = 2
ADAPTING_QUESTIONS = 3000  # Under `standard`, whose own 1,000 gain too little to be seen.
MIN_DEV = 100


def preset(name: str = "standard", overrides: Mapping[str, Any] | None = None) -> HardeningSettings:
    """A preset's settings. `overrides` has dotted keys, such as `{"train.epochs": 1}`."""
    given = dict(flatten(overrides or {}, HardeningSettings))
    return build(HardeningSettings, with_preset({**given, "preset": name}))


def with_preset(given: Flat) -> Flat:
    """`given`, over its preset, over the defaults that follow from what it asks for."""
    name = given.get("preset")
    if name is not None and str(name) not in PRESETS:
        raise unknown("preset", str(name), PRESETS)
    implied: Flat = {}
    if given.get("teacher") or given.get("data.adapt"):
        implied["train.distill"] = TEACHERS_SHARE
    if name not in ("quick", "paper") and "search.trials" not in given:
        implied["trial.min_dev"] = MIN_DEV
    asked = given.get("reward.function") or any(key.startswith("search.") for key in given)
    if name in ("standard", "full") and not asked:
        implied["trial.needs_target"] = True
    named = dict(flatten(PRESETS.get(name or "", {}), HardeningSettings))
    if (own := given.get("mixture.adversaries")) and (rates := named.get("mixture.default")):
        # An adversary that the user names is trained on, at the mean rate if the preset has none.
        added = {name: round(fmean(rates.values()), 4) for name in own if name not in rates}
        named["mixture.default"] = rates | added
    if given.get("data.adapt") and (rates := named.get("mixture.default")):
        named["mixture.default"] = {k: round(v * ATTACKED_MATERIAL, 4) for k, v in rates.items()}
        named["mixture.sentences"] = ADAPTING_SENTENCES
        if name == "standard" and "data.train_limit" not in given:
            named["data.adapt_limit"] = ADAPTING_QUESTIONS
    return implied | named | given
