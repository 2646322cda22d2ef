"""What an audit leaves in its folder and in MLflow."""

from pathlib import Path

from advqa.core.errors import require
from advqa.core.storage import read_stored, remove, write_json
from advqa.evaluation import Audit
from advqa.evaluation.audits.audit import FORMAT, METRICS
from advqa.evaluation.audits.cases import fooled_cases
from advqa.evaluation.audits.result import AuditResult
from advqa.workflow.reports.ci import broken_lines, write_junit, write_summary
from advqa.workflow.reports.pages.audit import audit_report
from advqa.workflow.reports.plots import audit_plots
from advqa.workflow.tracking.tracker import Tracker, flat_scores

REPORT, SUMMARY = "report.html", "summary.md"
UNFINISHED = "the latest audit did not finish"


def withdraw_pass(out: Path | None, baseline: str | Path | None, junit: Path | None) -> None:
    """Before any work: no file may say that the gate passed, should this audit not finish."""
    if junit:
        ours = not junit.exists() or (
            junit.is_file() and b"advqa audit" in junit.read_bytes()[:200]
        )
        require(
            ours, f"--junit would replace {junit}, which is no JUnit file of advqa: name another"
        )
        write_junit([("the audit finishes", UNFINISHED)], [], junit)
    if not (out and (out / ".advqa-audit").exists() and (out / METRICS).exists()):
        return
    metrics = read_stored(out / METRICS, FORMAT)
    if "gate" in metrics and not (baseline and out.resolve() == Path(baseline).resolve()):
        write_json(out / METRICS, metrics | {"gate": {"passed": False, "failures": [UNFINISHED]}})
        remove(out / REPORT, out / SUMMARY)


def publish(result: AuditResult, out: Path, junit: Path | None, tracker: Tracker) -> None:
    # metrics.json is written after the answers, so a folder that has it never mixes two audits.
    remove(out / METRICS, out / "plots")
    result.audit.save(out)
    write_json(out / METRICS, dict(result))
    plots = audit_plots(result, out / "plots")
    audit_report(out / REPORT, result)
    write_summary(result, out / SUMMARY)
    if junit and result.gate:
        write_junit(result.gate.checks, broken_lines(result) or [result.gate.basis], junit)

    tracker.metrics(_flat(result.audit))
    if result.calls:
        tracker.metrics({"test/failed_calls": result.calls.failed})
    for path in [out / METRICS, *plots]:
        tracker.file(path)
    if tracker.may_quote():
        tracker.file(out / REPORT)
        tracker.table([case.row() for case in fooled_cases(result.audit)], "fooled.json")


def _flat(audit: Audit) -> dict[str, float]:
    if audit.labelled:
        families = audit.robustness.families.items()
        flat = {f"test/family/{name}/f1": effect.attacked.f1 for name, effect in families}
        flat |= {
            f"test/{kind}_right": getattr(audit.rightness, kind).exact
            for kind in ("clean", "robust")
        }
        return flat_scores("test", audit.robustness) | flat
    parts = {"test": audit.rightness.worst} if audit.coverage else {}
    parts |= {f"test/{name}": its for name, its in audit.rightness.adversaries.items()}
    parts |= {f"test/family/{n}": its for n, its in audit.rightness.families.items()}
    return {
        f"{key}/change_rate": len(its.fooled()) / its.attacked.total for key, its in parts.items()
    }
