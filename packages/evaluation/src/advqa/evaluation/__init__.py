"""Scorers, paired statistics, robustness tables and Translate-Test."""

from advqa.evaluation.audits.audit import Audit
from advqa.evaluation.calibration import calibrate_reader
from advqa.evaluation.comparison import Comparison
from advqa.evaluation.confidence import confidence_summary
from advqa.evaluation.decision import Decision
from advqa.evaluation.null_threshold import tune_null_threshold
from advqa.evaluation.rightness import is_right
from advqa.evaluation.robustness import Robustness, score_robustness
from advqa.evaluation.scores import Scores, compare
from advqa.evaluation.scoring import score
from advqa.evaluation.statistics import Difference, Estimate

__all__ = [
    "Audit",
    "Comparison",
    "Decision",
    "Difference",
    "Estimate",
    "Robustness",
    "Scores",
    "calibrate_reader",
    "compare",
    "confidence_summary",
    "is_right",
    "score",
    "score_robustness",
    "tune_null_threshold",
]
