"""What an audit leaves in its folder and in MLflow."""

from dataclasses import replace
from pathlib import Path

from advqa.core.attack_set import originals
from advqa.core.errors import require
from advqa.core.storage import read_stored, remove, write_json
from advqa.evaluation import Audit
from advqa.evaluation.audits.audit import FORMAT, METRICS
from advqa.evaluation.audits.cases import fooled_cases
from advqa.evaluation.audits.result import AuditResult
from advqa.workflow.config.schema import Config
from advqa.workflow.registry.card import SUMMARY
from advqa.workflow.reports.junit import write_junit
from advqa.workflow.reports.markdown import markdown
from advqa.workflow.reports.pages import PLOTS, REPORT, subject, write_audit
from advqa.workflow.reports.verdicts import audit_verdict, broken_lines
from advqa.workflow.tracking.tracker import Tracker, flat_scores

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


def publish(
    result: AuditResult, config: Config, out: Path, junit: Path | None, tracker: Tracker
) -> None:
    # metrics.json is written after the answers, so a folder that has it never mixes two audits.
    remove(out / METRICS, out / PLOTS)
    result.audit.save(out)
    write_json(out / METRICS, dict(result))
    write_audit(out, result, about := subject(config, tracker.run_id, data=result.data))
    if junit and result.gate:
        write_junit(result.gate.checks, broken_lines(result) or [result.gate.basis], junit)

    questions = originals(result.audit.examples)
    passages, variants = {e.passage_id for e in questions}, result.audit.attacks.variants
    sizes = {"questions": questions, "passages": passages, "variants": variants}
    tracker.parameters({name: len(its) for name, its in sizes.items()})
    verdict = replace(audit_verdict(result), reasons=result.gate.reasons if result.gate else ())
    tracker.tag("mlflow.note.content", markdown(verdict, about))  # It quotes no question.
    tracker.metrics(_flat(result.audit))
    if result.calls:
        tracker.metrics({"test/failed_calls": result.calls.failed})
    for path in [out / METRICS, *out.glob(f"{PLOTS}/*")]:
        tracker.file(path)
    if tracker.may_quote():
        tracker.file(out / REPORT)
        tracker.table([case.row() for case in fooled_cases(result.audit)], "fooled.json")


def _flat(audit: Audit) -> dict[str, float]:
    right = audit.rightness
    if audit.labelled:
        families = audit.robustness.families.items()
        flat = {f"test/family/{name}/f1": effect.attacked.f1 for name, effect in families}
        flat |= {"test/clean_right": right.clean.exact, "test/robust_right": right.robust.exact}
        return flat_scores("test", audit.robustness) | flat
    parts = {"test": right.worst} if audit.coverage else {}
    parts |= {f"test/{name}": its for name, its in right.adversaries.items()}
    parts |= {f"test/family/{name}": its for name, its in right.families.items()}
    return {f"{key}/change_rate": 1 - its.attacked.exact / 100 for key, its in parts.items()}
