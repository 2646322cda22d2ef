"""Calibration error, AUROC and what was declined, for named sets, such as clean and attacked."""

from collections.abc import Mapping

from advqa.evaluation.audits.audit import Confidences
from advqa.evaluation.calibration import Declining
from advqa.evaluation.confidence import Confidence
from advqa.hardening.folder import model_title
from advqa.workflow.reports.table import Table


def named_sets(sets: Mapping[str, Confidences]) -> Confidences:
    """By model or data set and by kind, under names such as `hardened, under attack`."""
    return {f"{model_title(n)}, {kind}": c for n, its in sets.items() for kind, c in its.items()}


def confidence_tables(sets: Confidences) -> list[Table]:
    """One table, a second where a threshold declined answers, and none without a confidence."""
    known = {name: summary for name, summary in sets.items() if summary}
    header = ["", "answers", "right", "mean confidence", "calibration error", "by chance", "AUROC"]
    rows = [_quality(name, summary) for name, summary in known.items()]
    title = "Confidence"
    if not any(summary.calibrated for summary in known.values()):
        title += " (not calibrated: see advqa calibrate)"
    tables = [Table(title, header, rows)]
    rows = [
        [name, f"{d.threshold:.3f}", *map(_share, (d.answered, d.precision, d.asked))]
        for name, summary in known.items()
        if (d := summary.declining)
    ]
    header = ["", "threshold", "answered", "precision", "asked for"]
    tables.append(Table("Declining unsure answers", header, rows))
    return [table for table in tables if table.rows]


def declining_line(declining: Declining) -> str:
    """What `calibrate_reader` expects of the threshold that it chose."""
    answered, precision = (
        f"{share.value:.1%} [{share.low:.1%}, {share.high:.1%}]"
        for share in (declining.answered, declining.precision)
    )
    rule = f"declines answers with a confidence below {declining.threshold:.3f}"
    return (
        f"For a precision of {declining.asked:g} the reader "
        f"{rule if declining.threshold else 'need decline nothing'}. On questions like these "
        f"it answers {answered}, of which {precision} are right."
    )


def _quality(name: str, summary: Confidence) -> list[str]:
    left_out = summary.without_confidence
    figures = (summary.calibration_error, summary.noise_floor, summary.auroc)
    return [
        name,
        f"{summary.total:,}" + (f" of {summary.total + left_out:,}" if left_out else ""),
        _share(summary.right),
        _share(summary.mean_confidence),
        *("" if figure is None else f"{figure:.3f}" for figure in figures),
    ]


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.1%}"
