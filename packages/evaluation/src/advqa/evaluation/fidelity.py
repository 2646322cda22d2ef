"""Whether an export answers as well as the model that it was made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from advqa.core import Example
from advqa.evaluation.matching import overlap
from advqa.evaluation.scores import compare
from advqa.evaluation.scoring import score
from advqa.evaluation.statistics import Difference
from advqa.reader import Prediction


@dataclass(frozen=True)
class Fidelity:
    """Scores are out of 100, and None where no question is of their kind.

    Attributes:
        identical: The share of all questions that got the very same text.
        agreement: On unlabelled questions, the export's F1 with the source's answers as gold.
        faults: Why the export is refused; empty if it is not.
    """

    questions: int
    identical: float
    source_f1: float | None = None
    export_f1: float | None = None
    change: Difference | None = None
    agreement: float | None = None
    faults: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        lines = [f"{self.identical:.1f}% of {self.questions} answers are the source model's"]
        if self.change:
            scores = f"F1 {self.export_f1:.1f} against the source's {self.source_f1:.1f}"
            lines.append(f"{scores}: {self.change}")
        if self.agreement is not None:
            lines.append(f"Agreement on unlabelled questions: {self.agreement:.1f} F1")
        return lines


def compare_answers(
    examples: Sequence[Example],
    source: Sequence[Prediction],
    export: Sequence[Prediction],
    tolerance: float,
    least: float,
) -> Fidelity:
    """It may lose `tolerance` F1 on labelled questions, and needs `least` agreement on others."""
    same = sum(a.text == b.text for a, b in zip(source, export, strict=True))
    result, faults = Fidelity(len(examples), 100 * same / len(examples)), []
    if labelled := [replace(e, parent_id=None, inserted=()) for e in examples if e.labelled]:
        before, after = score(labelled, source), score(labelled, export)  # Every row counts.
        change = compare(before, after)
        result = replace(result, source_f1=before.f1, export_f1=after.f1, change=change)
        if change.value < -tolerance:
            faults.append(f"it loses {-change.value:.2f} F1; --tolerance is {tolerance:g}")
        # Declining more gains on unanswerable questions what it loses on the others.
        if 0 < after.answerable().total < after.total:
            change = compare(before.answerable(), after.answerable())
            if change.high < -tolerance:
                faults.append(f"its F1 on answerable questions changes by {change}")
    rows = zip(examples, source, export, strict=True)
    if alike := [100 * overlap(b.text, [a.text])[1] for e, a, b in rows if not e.labelled]:
        result = replace(result, agreement=(agreement := fmean(alike)))
        if agreement < least:
            faults.append(f"its agreement is {agreement:.1f}; --agreement is {least:g}")
    return replace(result, faults=tuple(faults))
