"""What a training run does, and the paper's hyperparameters by name."""

import math
from dataclasses import dataclass
from typing import Literal

from advqa.core.errors import require, unknown
from advqa.core.user_code import name_of

OBJECTIVES = ("plain", "grla", "adva", "alum")
ENGINES = ("auto", "ddp", "zero1", "zero2", "zero3")

# (least, most) of each number; None passes where the field allows it.
_RANGES = {
    "learning_rate": (0, 1),
    "discriminator_learning_rate": (0, 1),
    **dict.fromkeys(("warmup", "dropout", "attention_dropout", "oversample"), (0, 1)),
    **dict.fromkeys(("distill", "keep"), (0, 1)),
    "temperature": (1, 10),  # Above it, probabilities that underflowed float32 would matter.
    **dict.fromkeys(
        ("epochs", "weight_decay", "max_grad_norm", "freeze_layers", "max_empty_windows"),
        (0, math.inf),
    ),
    **dict.fromkeys(("checkpoint_seconds", "alum_weight", "alum_epsilon"), (0, math.inf)),
    **dict.fromkeys(("domain_weight", "centroid_weight", "anchor"), (0, math.inf)),
    **dict.fromkeys(
        ("batch_size", "steps", "batch_tokens", "eval_every", "patience", "log_every"),
        (1, math.inf),
    ),
    **dict.fromkeys(("processes", "alum_steps"), (1, math.inf)),
}


@dataclass(frozen=True)
class TrainSettings:
    """AdamW with linear warm-up and decay. Sizes count windows, not questions."""

    OPERATIONAL = (
        "batch_tokens",
        "gradient_checkpointing",
        "log_every",
        "checkpoint_seconds",
        "processes",
        "engine",
    )

    objective: str = "plain"
    """`plain`, `grla`, `adva` or `alum`; your own, or its `module:name`; or a sum, `grla+alum`."""
    learning_rate: float = 3e-5
    """The peak, reached when the warm-up ends."""
    batch_size: int = 16
    """Windows in one optimizer step, over all processes together."""
    epochs: float = 2.0
    """Passes over the data."""
    steps: int | None = None
    """An exact number of optimizer steps. It overrides `epochs`, and the data is cycled."""
    warmup: float = 0.1
    """The share of the steps over which the learning rate rises."""
    weight_decay: float = 0.01
    """Applied to matrices, not to biases and norms."""
    max_grad_norm: float = 1.0
    """Gradients are clipped to this norm; 0 turns clipping off."""

    batch_tokens: int | None = None
    """Tokens in one forward pass; a step accumulates as many passes as it needs. By default
    2,048 on a CPU and 16,384 elsewhere."""
    gradient_checkpointing: bool = False
    """Compute activations twice rather than keep them."""
    freeze_embeddings: bool = False
    """Leave the embeddings as they are."""
    freeze_layers: int = 0
    """Leave this many of the lowest layers as they are, and the embeddings below them."""
    dropout: float | None = None
    """Replaces all the model's own rates while training."""
    attention_dropout: float | None = None
    """Replaces the attention's rate, over `dropout`; 0 allows the fastest attention kernel."""

    max_empty_windows: int | None = None
    """At most this many windows without the answer for each example, drawn anew each epoch.
    An example whose windows are all empty keeps at least one."""
    oversample: float = 0.0
    """Repeat each domain until it has at least this share of the largest one's windows."""

    distill: float = 0.0
    """The weight in the loss of the starting model's own answer distribution on the clean
    parent; the gold label has the rest."""
    temperature: float = 1.0
    """Softens both sides of `distill`, so that the unlikely answers keep their order too."""
    keep: float = 1.0
    """The share of the change in the weights that is kept."""

    domain_weight: float = 0.01
    """λ of GRLA and ADVA against the published discriminator, an MLP on the first token."""
    discriminator_learning_rate: float = 1e-4
    """The peak learning rate of the domain discriminator, and of your own objective's weights."""
    alum_weight: float = 1.0
    """α of ALUM."""
    alum_epsilon: float = 1e-3
    """The largest change that ALUM makes to any coordinate of a word embedding."""
    alum_steps: int = 1
    """ALUM's steps of gradient ascent."""

    eval_every: int | None = None
    """Steps between scorings, where there is a score function, and between probes; by default
    one epoch. The last step always has both."""
    patience: int | None = None
    """Stop after this many scorings in a row that are no better than the best."""
    log_every: int = 10
    """Steps whose metrics are averaged into one record."""
    checkpoint_seconds: float = 300.0
    """The time between checkpoints; 0 writes one after every step."""

    processes: int = 1
    """Workers to start on this machine. Under a launcher, the launcher decides."""
    engine: Literal["auto", "ddp", "zero1", "zero2", "zero3"] = "auto"
    """`auto` follows the launcher's DeepSpeed settings, and without any is DDP."""

    centroid_weight: float = 0.0
    """λ of GRLA and ADVA against a second discriminator, which compares the domains' mean vectors.
    With 0 they are as published, and about 30 hides the domain."""
    probe: bool | None = None
    """Log how well a fresh classifier tells the domains of held-out passages, every `eval_every`
    steps. By default, with GRLA and ADVA only."""
    anchor: float = 0.0
    """How firmly every layer is held to the starting model on the clean questions that it
    answers, and windows without the answer kept from scoring higher. It does nothing where another
    teacher is given."""
    whiten: bool = False
    """Train only the linear layers' matrices, damped along their inputs' largest directions.
    This wants a learning rate several times as high."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "objective", name_of(self.objective, "train.objective"))
        for name in self.objectives:
            if name not in OBJECTIVES and ":" not in name:
                raise unknown("objective", name, [*OBJECTIVES, "module:name"])
        require(
            not {"grla", "adva"} <= self.objectives,
            "train.objective names grla and adva, two ways to train one discriminator: choose one",
        )
        if self.engine not in ENGINES:
            raise unknown("train.engine", self.engine, ENGINES)
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            bounds = f"from {least} to {most}" if most < math.inf else f"{least} or more"
            require(
                value is None or (math.isfinite(value) and least <= value <= most),
                f"train.{name} must be {bounds}, not {value}",
            )
        for name in ("learning_rate", "epochs", "alum_epsilon"):
            require(getattr(self, name) > 0, f"train.{name} must be more than 0")

    @property
    def objectives(self) -> frozenset[str]:
        return frozenset(self.objective.split("+"))

    @property
    def custom_objectives(self) -> list[str]:
        return sorted(self.objectives - set(OBJECTIVES))

    @property
    def has_discriminator(self) -> bool:
        return bool(self.objectives & {"grla", "adva"})

    @property
    def has_probe(self) -> bool:
        return self.has_discriminator if self.probe is None else self.probe

    @classmethod
    def named(cls, name: str) -> "TrainSettings":
        """`paper-squad1`, `paper-squad2`, `paper-newsqa` or `paper-trial`."""
        if name not in _NAMED:
            raise unknown("training recipe", name, _NAMED)
        return _NAMED[name]


# Maharana & Bansal 2020: Table 10, and the recipe of a search trial in Appendix D.
_NAMED = {
    "paper-squad1": TrainSettings(learning_rate=3e-5, batch_size=24, warmup=0.06, epochs=2),
    "paper-squad2": TrainSettings(learning_rate=1.5e-5, batch_size=16, warmup=0.06, epochs=5),
    "paper-newsqa": TrainSettings(
        learning_rate=1.6e-5, batch_size=24, warmup=0.08, epochs=5, max_empty_windows=1
    ),
    "paper-trial": TrainSettings(learning_rate=1e-5, warmup=0.2, epochs=2),
}
