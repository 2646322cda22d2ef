"""Which settings make a run the run that it is.

A setting that a later release adds must default to what was done before it. A run that was begun
without it then goes on with that default, and the keys of its journal and checkpoints stay. So
it does with the values that its preset had. `training.as_begun` has the one exception.
"""

from collections.abc import Sequence
from dataclasses import replace

from advqa.adversaries import ALL_ADVERSARIES
from advqa.training import settings as training
from advqa.workflow.config.layers import Flat, load_config, to_flat
from advqa.workflow.config.schema import Config

# These change how or where a run happens, not its result, so a resumed run may change them.
OPERATIONAL = (
    "tracking.",
    "reader.device",
    "reader.batch_tokens",
    "adversaries.workers",
    "adversaries.as_released",  # It counts through the adversaries' signature.
    "search.worker",
    "search.ray_address",
    "search.time_budget_minutes",
    *(f"train.{name}" for name in training.OPERATIONAL),
)
# Stored keys have held these from the first release on, at their defaults too. Never add to them.
_ALWAYS_COUNTED = {
    "mixture": "sentences",
    "trial": "share",
    "reward": "robust clean target custom function tolerance smooth",
    "translation": "translator language attention_layer beams batch_size device fairseq.python "
    "fairseq.dictionaries fairseq.tokenizer fairseq.bpe_codes fairseq.sentencepiece_model",
}
_SETS = ("attack.adversaries", "mixture.adversaries", "mixture.default")
# What the first release's presets said, but for `_SETS`.
_RECIPE = {"epochs": 1, "dropout": 0, "distill": 0.8, "temperature": 4, "keep": 0.6}
_RELEASED_PRESETS: dict[str | None, Flat] = {
    "quick": {
        "data": {"train_limit": 140, "dev_limit": 36, "test_limit": 100},
        "train": {"learning_rate": 4e-5, "batch_size": 8, "epochs": 1, "freeze_layers": 2}
        | {"distill": 0.5, "keep": 0.85, "log_every": 4},
        "search": {"trials": 4, "initial_trials": 3, "finalists": 0},
        "trial": {"share": 0.2},
    },
    "standard": {
        "data": {"train_limit": 2000, "dev_limit": 200, "test_limit": 1000},
        "mixture": {"sentences": 2},
        "train": _RECIPE | {"learning_rate": 3e-5, "batch_size": 16, "freeze_layers": 2},
        "search": {"trials": 10, "initial_trials": 6, "finalists": 2, "repeats": 1},
        "trial": {"share": 0.1},
    },
    "full": {
        "data": {"dev_limit": 3000},
        "mixture": {"sentences": 2},
        "train": _RECIPE | {"learning_rate": 2e-5, "batch_size": 32, "freeze_embeddings": True},
        "search": {"trials": 30, "initial_trials": 10, "finalists": 2, "repeats": 1},
        "trial": {"share": 0.04},
    },
}


def with_own_adversaries(
    config: Config, saved: Flat, built_in: Sequence[str]
) -> tuple[Config, Flat]:
    """Both, for a run that began when `built_in` were all the adversaries that there were.

    A set that the user leaves to the preset, or to "all", stays what it was then, and so do the
    variants that the bank still holds.
    """
    if tuple(built_in) == ALL_ADVERSARIES:
        return config, saved
    preset, now = to_flat(load_config(None, {"preset": config.preset})), to_flat(config)
    everything = {
        "attack.adversaries": list(built_in),
        "mixture.adversaries": list(dict.fromkeys([*built_in, *saved.get("mixture.default", ())])),
    }
    own = {key: saved[key] or everything.get(key, saved[key]) for key in _SETS if key in saved}
    left = {key: own[key] for key in own if now[key] == preset[key] or not now[key]}
    released = {"adversaries.as_released": True}
    return load_config(None, now | left | released), saved | own | released


def as_begun(config: Config, saved: Flat) -> Config:
    """`config`, less what its preset has come to say since `saved` was."""
    preset, now = to_flat(load_config(None, {"preset": config.preset})), to_flat(config)
    left, default = {key for key in preset if now[key] == preset[key]}, _unsaid(saved)
    begun = {key: default[key] for key in left - saved.keys()}
    if preset.keys() - saved.keys() and config.preset in _RELEASED_PRESETS:
        then = to_flat(load_config(None, _RELEASED_PRESETS[config.preset]))
        begun |= {key: saved[key] for key in left & saved.keys() if saved[key] == then.get(key)}
    config = load_config(None, now | begun)
    return replace(config, train=training.as_begun(config.train, saved))


def changed_settings(saved: Flat, config: Config, free: tuple[str, ...] = ()) -> list[str]:
    """How `config` departs from the run that had the `saved` settings."""
    before, now = _unsaid(saved) | saved, to_flat(config)
    return [
        f"{key} was {before.get(key)!r}"
        for key in sorted(before.keys() | now.keys())
        if before.get(key) != now.get(key) and not key.startswith(OPERATIONAL + free)
    ]


def deciding(config: Config, *sections: str) -> Flat:
    """The settings under these prefixes that can change a result, for a key that is stored."""
    counted = {f"{s}.{name}" for s, names in _ALWAYS_COUNTED.items() for name in names.split()}
    counted |= {f"train.{name}" for name in training.deciding(config.train)}
    default = to_flat(Config(train=type(config.train)()))
    return {
        key: value
        for key, value in to_flat(config).items()
        if key.startswith(sections) and not key.startswith(OPERATIONAL)
        if key in counted or value != default.get(key)
    }


def _unsaid(saved: Flat) -> Flat:
    """The values that a run had for the settings which its record lacks."""
    return to_flat(Config(train=training.as_begun(training.TrainSettings(), saved)))
