"""How a reader cuts text, decodes answers and uses the hardware."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from advqa.core.errors import require
from advqa.core.storage import read_stored, write_json

FILE_NAME = "advqa.json"
FORMAT = 1


@dataclass(frozen=True)
class ReaderSettings:
    """The first six fields are saved with a model; the others belong to the machine."""

    max_length: int = 384
    """Tokens in a window, question and special tokens included."""
    overlap: int = 128
    """Context tokens that successive windows share."""
    max_question_tokens: int = 64
    """A longer message is shortened to its question and its sentences on the passage."""
    max_answer_tokens: int = 30
    """The longest span that is predicted."""
    abstain: Literal["auto", "never", "allow"] = "auto"
    """Whether "no answer" may be given. `auto` allows it if the model was trained for it."""
    null_threshold: float = 0.0
    """The reader abstains when the null score exceeds this."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 where the hardware computes it natively."""
    device: str = "auto"
    """A torch device. `auto` is CUDA, else MPS, else the CPU."""
    batch_tokens: int | None = None
    """Tokens in a batch, padding included; by default 2,048 on a CPU and 32,768 elsewhere.

    An export, and bf16 on a CPU, read each window alone.
    """

    def __post_init__(self) -> None:
        for name in ("max_length", "max_question_tokens", "max_answer_tokens", "batch_tokens"):
            value = getattr(self, name)
            require(value is None or value > 0, f"reader.{name} must be positive, not {value}")
        require(self.overlap >= 0, f"reader.overlap must be 0 or more, not {self.overlap}")
        require(
            self.abstain in ("auto", "never", "allow"),
            f"reader.abstain must be auto, never or allow, not {self.abstain!r}",
        )
        require(
            self.precision in ("auto", "fp32", "bf16"),
            f"reader.precision must be auto, fp32 or bf16, not {self.precision!r}",
        )

    def saved(self) -> dict[str, Any]:
        """The fields that decide the answers."""
        return {name: getattr(self, name) for name in _SAVED}

    def save(self, folder: Path) -> None:
        write_json(folder / FILE_NAME, {"format": FORMAT, **self.saved()})


_SAVED = [field.name for field in fields(ReaderSettings)[:6]]


def read_saved(path: Path) -> dict[str, Any]:
    """The fields in a model's settings file."""
    document = read_stored(path, FORMAT)
    return {name: document[name] for name in _SAVED if name in document}
