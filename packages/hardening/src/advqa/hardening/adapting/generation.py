"""Questions that a model writes from the user's documents, and what a report says of them."""

from collections import Counter
from collections.abc import Sequence

from advqa.adversaries.generation.generator import Generated, Generator
from advqa.adversaries.generation.recipe import Recipe
from advqa.core.documents import Passage
from advqa.core.errors import require
from advqa.core.seeding import digest
from advqa.hardening.settings import HardeningSettings
from advqa.reader import Reader
from advqa.reader.abstention import PROBES


def generate(
    passages: Sequence[Passage],
    config: HardeningSettings,
    checker: Reader,
    count: int | None,
    *,
    teacher: bool = False,
) -> Generated:
    """Up to `count` model-labelled questions, of which `checker` finds the answers.

    `teacher` says that `checker` is one, and may give a question an answer of its own.

    Raises:
        InputError: None is kept.
    """
    from advqa.reader.hardware import pick_device

    own, device = config.generate, str(pick_device(checker.settings.device))
    recipe = Recipe(
        own.writer, own.prompt, own.per_passage, config.adversaries.pipeline, config.seed
    )
    teaching = teacher and checker.settings.abstain == "allow"
    generator = Generator(recipe, checker.predict, _identity(checker), device, teaching=teaching)
    generated = generator.generate(passages, count)
    remedy = "Give more English prose"
    if generated.rejected:
        option = "--teacher" if teacher else "--model"
        remedy += f", or try another writer (--set generate.writer=NAME) or reader ({option} NAME)"
    require(
        generated.examples,
        f"no question could be made from the documents. {' '.join(account(generated))} {remedy}",
    )
    return generated


def account(generated: Generated) -> list[str]:
    """What was kept and what was not, in sentences."""
    kept, rejected = len(generated.examples), generated.rejected
    written = kept + rejected.total()
    lines = [f"Kept {kept:,} of {written:,} questions on {generated.passages:,} passages."]
    reasons = {"Questions rejected": rejected, "Passages skipped": generated.skipped}
    return lines + [f"{name}: {_counts(own)}." for name, own in reasons.items() if own]


def _counts(reasons: Counter[str]) -> str:
    return ", ".join(f"{number:,} × {reason}" for reason, number in reasons.most_common())


def _identity(reader: Reader) -> str:
    """By its scores on fixed questions, since an export or a reader in memory has no other name."""
    spans = [span for found in reader.predict(PROBES) for span in found.candidates]
    scores = [(span.start, span.end, round(span.score, 3)) for span in spans]
    return digest(scores, reader.settings.saved(), repr(reader.calibration))
