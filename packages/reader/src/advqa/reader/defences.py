"""The defences that a reader applies around its weights, and their place in a model's folder."""

from dataclasses import dataclass
from pathlib import Path

from advqa.core.storage import write_json
from advqa.reader.ranking import Ranker
from advqa.reader.screen import Screen

NAMES = ("repair", "rank")
DEFAULT_RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
FILE_NAME = "advqa-defences.json"
RANKER_FOLDER = "advqa-ranker"
FORMAT = 1


@dataclass(frozen=True)
class Defences:
    """Whether questions are repaired, what ranks several passages, and the weights' screen."""

    repair: bool = False
    ranker: Ranker | None = None
    screen: Screen | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, on in zip(NAMES, (self.repair, self.ranker), strict=True) if on)

    def without(self, *names: str) -> "Defences":
        ranker = None if "rank" in names else self.ranker
        return Defences(self.repair and "repair" not in names, ranker, self.screen)

    def save(self, folder: Path) -> None:
        if self.ranker:
            self.ranker.encoder.save(folder / RANKER_FOLDER)
        if self.names or self.screen:
            own = {"defences": self.names, "screen": self.screen and vars(self.screen)}
            write_json(folder / FILE_NAME, {"format": FORMAT, **own})
