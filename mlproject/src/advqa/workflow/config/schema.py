"""The schema of params.yaml. docs/settings.md describes it."""

from dataclasses import dataclass, field, fields
from typing import Any

from advqa.core.errors import require
from advqa.hardening.settings import HardeningSettings
from advqa.reader import ReaderSettings

FORMAT = 1
DEFAULT_MODEL = "deepset/tinyroberta-squad2"
DEFAULT_TEACHER = PAPER_MODEL = "deepset/roberta-base-squad2"


@dataclass(frozen=True)
class TrackingSettings:
    enabled: bool = True
    """Record the run in MLflow."""
    experiment: str = "advqa"
    name: str = "advqa-reader"
    """The registered model."""
    register: bool = True
    upload_examples: bool | None = None
    """Upload the report and tables that quote the data; by default only to a local store."""

    def __post_init__(self) -> None:
        require(self.experiment.strip(), "tracking.experiment is empty")
        require(
            self.name.strip() and not set(self.name) & set("/:@"),
            f"a registered model's name must not be empty or hold / : or @, as {self.name!r} does",
        )


@dataclass(frozen=True)
class _Settings(HardeningSettings):
    format: int = FORMAT
    model: str = DEFAULT_MODEL
    teacher: str | None = None
    """The reader that gives the soft labels, in place of `model`, and labels `data.adapt`."""
    tracking: TrackingSettings = field(default_factory=TrackingSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.data.adapt and not self.teacher:
            object.__setattr__(self, "teacher", DEFAULT_TEACHER)
        require(
            self.train.distill or self.data.adapt or not self.teacher,
            "a teacher was given, but train.distill is 0: set it to its share of the loss",
        )


@dataclass(frozen=True)
class Schema(_Settings):
    """What a settings file may hold."""

    reader: ReaderSettings = field(default_factory=ReaderSettings)


@dataclass(frozen=True)
class Config(_Settings):
    """Every setting.

    Attributes:
        reader: Only what overrides the settings that are saved with the model.
        given: The keys that the user set. The others come from a preset or a default.
    """

    reader: dict[str, Any] = field(default_factory=dict)
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @property
    def hardening(self) -> HardeningSettings:
        return HardeningSettings(
            **{f.name: getattr(self, f.name) for f in fields(HardeningSettings)}
        )
