"""The model card that is saved with a model and shown in the registry."""

import html
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from advqa.core import Policy
from advqa.core.storage import write_text
from advqa.reader import ReaderSettings, confidence

CARD = "README.md"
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
    results: str = "",
) -> None:
    """`data` has one line for each data set. `results` is Markdown, and comes first."""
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
    if results:
        text += f"\n{results}"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n" + "".join(f"- {line}\n" for line in lines)
    span = _confidence_line((folder / confidence.FILE_NAME).exists())
    write_text(folder / CARD, f"{text}\n## Limits\n\n{span}\n{LIMITS}")


def copy_calibrated_card(card: Path, folder: Path, threshold: float) -> None:
    """The card, with its line on confidence brought up to date. Other text stays as it is."""
    line = _confidence_line(True, threshold).encode()
    (folder / CARD).write_bytes(re.sub(f"(?m)^{SPAN}.*".encode(), line, card.read_bytes()))


def copy_card(model: str, folder: Path) -> None:
    """The card in the model's folder, or else a bare one."""
    if (card := Path(model, CARD)).is_file():
        shutil.copyfile(card, folder / CARD)
    else:
        name = Path(model).absolute().name if Path(model).exists() else model
        write_text(folder / CARD, f"{TITLE}\nMade from {_code(name)}.\n")


def add_export(folder: Path, int8: bool, data: str, figures: Sequence[str]) -> None:
    intro = f"The rest of this card is about the source model. Compared with it on {_code(data)}:"
    with (folder / CARD).open("a", encoding="utf-8") as card:
        card.write(f"\n## ONNX export{', int8' if int8 else ''}\n\n{intro}\n\n")
        card.writelines(f"- {line}\n" for line in figures)


def as_text(text: str) -> str:
    """One line in which Markdown finds no markup."""
    plain = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"[\\`*_|~]|(?<=\])[(:]", r"\\\g<0>", plain)


def _confidence_line(calibrated: bool, threshold: float = 0.0) -> str:
    trust = "holds for data like the calibration's" if calibrated else "is not calibrated"
    declines = f" Below a confidence of {threshold:.3f} none is given. The scores here ignore that."
    return f"{SPAN}, and its confidence {trust}.{declines if threshold else ''}"


def _code(text: str) -> str:
    """Markdown shows a code span as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
