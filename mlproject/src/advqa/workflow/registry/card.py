"""The model card that is saved with a model and shown in the registry."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from advqa.core import Policy
from advqa.core.storage import write_text
from advqa.reader import ReaderSettings

LIMITS = """\
- The answer is always a span of the passage, and its confidence is not calibrated.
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
        "Scores": [f"{_code(name)}: {value:.1f}" for name, value in scores.items()],
        "Reader settings": [f"`{name}`: {value}" for name, value in settings.saved().items()],
    }
    text = f"# Extractive question answering\n\nTrained with advqa from {_code(base)}.\n"
    for title, lines in sections.items():
        if lines:
            text += f"\n## {title}\n\n" + "".join(f"- {line}\n" for line in lines)
    write_text(folder / "README.md", f"{text}\n## Limits\n\n{LIMITS}")


def _code(text: str) -> str:
    """Markdown shows a code span as it is."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
