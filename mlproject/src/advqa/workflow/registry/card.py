"""The model card that is saved with a model and shown in the registry."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from advqa.core import Policy
from advqa.core.storage import write_text
from advqa.reader import ReaderSettings, confidence

CARD, SUMMARY = "README.md", "summary.md"
TITLE = "# Extractive question answering\n"
SPAN = "- The answer is always a span of a passage"
LIMITS = """\
- Robust F1 is measured with advqa's own adversaries, so it overstates resistance to other attacks.
- Intervals cover the sampling of test passages, not training seeds.
- The adversaries are English; other languages are only reached through translation.
"""


def write_card(
    folder: Path,
    base: str,
    data: Sequence[str],
    policy: Policy,
    settings: ReaderSettings,
    scores: Mapping[str, float],
) -> None:
    """`data` has one line for each data set."""
    sections = {
        "Data": [_code(line) for line in data],
        "Policy (adversarial examples per original)": [
            f"{_code(name)}: {rate:.3g}" for name, rate in policy.rates.items()
        ],
        "Scores": [
            f"{_code(name)}: {value:{'.0%' if name.endswith('coverage') else '.1f'}}"
            for name, value in scores.items()
        ],
        "Reader settings": [f"`{name}`: {value}" for name, value in settings.saved().items()],
    }
    text = f"{TITLE}\nTrained with advqa from {_code(base)}.\n"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n" + "".join(f"- {line}\n" for line in lines)
    span = _confidence_line((folder / confidence.FILE_NAME).exists())
    write_text(folder / CARD, f"{text}\n## Limits\n\n{span}\n{LIMITS}")


def copy_card(model: str | Path, folder: Path) -> None:
    """The card in the model's folder, or else a bare one.

    A run of harden knows its results only after it has saved the model. Its verdict then opens the
    copy, and its tables close it, so that a card that is cut short keeps the data and the limits.
    """
    source = Path(model).resolve()
    name = source.name if source.exists() else str(model)
    card = f"{TITLE}\nMade from {_code(name)}.\n".encode()
    if (source / CARD).is_file():
        card = (source / CARD).read_bytes()
    summary, policy = source.parent / SUMMARY, source.parent / "policy.json"
    if source.name == "model" and summary.is_file() and policy.is_file():
        verdict, heading, tables = summary.read_bytes().partition(b"\n### ")
        card = b"".join([verdict, b"\n", card, b"\n## Results\n", heading, tables])
    (folder / CARD).write_bytes(card)


def add_calibration(folder: Path, threshold: float) -> None:
    """Bring the card's line on confidence up to date."""
    card, line = folder / CARD, _confidence_line(True, threshold).encode()
    card.write_bytes(re.sub(f"(?m)^{SPAN}.*".encode(), line, card.read_bytes()))


def add_export(folder: Path, int8: bool, data: str, figures: Sequence[str]) -> None:
    intro = f"The rest of this card is about the source model. Compared with it on {_code(data)}:"
    lines = [f"## ONNX export{', int8' if int8 else ''}\n\n{intro}\n", *(f"- {x}" for x in figures)]
    (folder / CARD).write_bytes("\n".join([*lines, "\n"]).encode() + (folder / CARD).read_bytes())


def _confidence_line(calibrated: bool, threshold: float = 0.0) -> str:
    trust = "holds for data like the calibration's" if calibrated else "is not calibrated"
    declines = f" Below a confidence of {threshold:.3f} none is given. The scores here ignore that."
    return f"{SPAN}, and its confidence {trust}.{declines if threshold else ''}"


def _code(text: str) -> str:
    """Markdown shows a code span as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
