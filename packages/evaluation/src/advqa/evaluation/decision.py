"""Yes or no, with the reasons. Promotion needs a gain; `audits.gate` needs no loss."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from advqa.core.attack_set import CLEAN, WORST
from advqa.evaluation.comparison import Comparison
from advqa.evaluation.scores import Scorecard

TOLERANCE = 1.0
OWN_BASE = "its base model"
SILENT = "it answers none of the answerable questions"
UNATTACKED = "no test question was attacked"
LESS_ROBUST = "its robust F1 is significantly lower"
LOWER = "its robust F1 is lower"
NO_GAIN = "its robust F1 is not significantly higher"
SHY = "its gain is on unanswerable questions alone"
INCOMPARABLE = "the two were not scored on the same test data and attack set"


@dataclass(frozen=True)
class Decision:
    """Yes, unless there is a reason against.

    Attributes:
        rival: In a promotion, the model to beat.
        comparisons: With that model, by set. The first is the set to win; none if it lacks that.
    """

    reasons: tuple[str, ...]
    rival: str = ""
    comparisons: Mapping[str, Comparison] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.reasons

    @property
    def comparison(self) -> Comparison | None:
        return next(iter(self.comparisons.values()), None)


def promotion(
    ours: Mapping[str, Scorecard],
    rivals: Mapping[str, Mapping[str, Scorecard]],
    tolerance: float = TOLERANCE,
) -> Decision:
    """A model must beat the first rival on its own first set, and lose to no rival on any set.

    Args:
        ours: By set. A rival's set counts as the same if it has the same questions.
        rivals: The like for each rival, by its title.
        tolerance: The clean F1 that may be lost.
    """
    ours, rivals = _anonymous(ours), {title: _anonymous(its) for title, its in rivals.items()}
    compared: dict[str, dict[str, Comparison]] = {}
    for title, theirs in rivals.items():
        if all(theirs != rivals[earlier] for earlier in compared):
            compared[title] = _matched(ours, theirs)
    first, rival = next(iter(ours), ""), next(iter(rivals))
    main = compared[rival].get(first)
    if main is None or WORST not in main.after[0]:
        return Decision((INCOMPARABLE,), rival)
    reasons = list(dict.fromkeys(filter(None, [shortfall(main), *costs(main, tolerance)])))
    for title, comparisons in compared.items():
        for name, comparison in comparisons.items():
            found = (costs if name == first else losses)(comparison, tolerance)
            where = f"on {name} against {title} ({comparison})"
            reasons += [f"{fault} {where}" for fault in found if fault not in reasons]
    return Decision(tuple(reasons), rival, compared[rival])


def shortfall(comparison: Comparison) -> str:
    """Why the later model is not more robust than the earlier; empty if it is."""
    if _is_silent(comparison):
        return SILENT
    if not comparison.attacked:
        return UNATTACKED
    robust, answerable = comparison.difference(WORST), comparison.on_answerable(WORST)
    if robust.is_loss:
        return LESS_ROBUST
    if not robust.is_gain:
        return LOWER if robust.value < -TOLERANCE else NO_GAIN
    return SHY if answerable and answerable.value <= 0 else ""


def losses(comparison: Comparison, tolerance: float) -> list[str]:
    """What no set may show: silence, or a significant loss, on clean F1 past `tolerance`."""
    if _is_silent(comparison):
        return [SILENT]
    clean = {
        "clean F1": comparison.difference(CLEAN),
        "clean F1 on answerable questions": comparison.on_answerable(CLEAN),
    }
    found = [
        f"its {name} is significantly lower, by more than {tolerance:g}"
        for name, change in clean.items()
        if change and change.is_loss and change.value < -tolerance
    ]
    if comparison.attacked and comparison.difference(WORST).is_loss:
        found.append(LESS_ROBUST)
    return found


def costs(comparison: Comparison, tolerance: float) -> list[str]:
    """`losses`, and a loss of clean F1 past `tolerance` even where it may be chance."""
    if _is_silent(comparison) or comparison.difference(CLEAN).value >= -tolerance:
        return losses(comparison, tolerance)
    return [f"its clean F1 is more than {tolerance:g} lower", *losses(comparison, float("inf"))]


def _is_silent(comparison: Comparison) -> bool:
    clean = comparison.after[0][CLEAN]
    answerable = clean.answerable()
    return bool(answerable.total) and not clean.extra.get("answered", answerable.f1)


def _anonymous(sets: Mapping[str, Scorecard]) -> dict[str, Scorecard]:
    """As a registry stores them."""
    return {name: {part: s.anonymous() for part, s in card.items()} for name, card in sets.items()}


def _matched(
    ours: Mapping[str, Scorecard], theirs: Mapping[str, Scorecard]
) -> dict[str, Comparison]:
    """On each set that both were scored on. Under other attacks only the clean scores compare."""
    found = {}
    for name, card in ours.items():
        same = [its for its in theirs.values() if its[CLEAN].signature == card[CLEAN].signature]
        if whole := [its for its in same if its[WORST].signature == card[WORST].signature]:
            found[name] = Comparison(whole[:1], [card])
        elif same:
            found[name] = Comparison([{CLEAN: same[0][CLEAN]}], [{CLEAN: card[CLEAN]}])
    return found
