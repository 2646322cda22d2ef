"""A program that follows a release's manual keeps working."""

from pathlib import Path

from stored.surface import surface

# `audit` takes these among its keyword arguments.
KEYWORDS = {f"advqa.workflow.audit {name}" for name in ("timeout", "retries", "concurrency")}
# CHANGELOG.md has the upgrade step for each.
REMOVED = {"setting adversaries.as_released", "advqa.adversaries.AdversarySettings.as_released"}
REMOVED |= {"advqa calibrate --scorer", "advqa calibrate --language"}
REMOVED |= {f"advqa.evaluation.{f} language" for f in ("calibrate_reader", "confidence_summary")}


def test_every_name_that_a_manual_has_shown_is_still_there():
    files = Path(__file__).parent.glob("release-*/documented.txt")
    shown = {line for file in files for line in file.read_text("utf-8").splitlines()}
    assert shown - set(surface()) - KEYWORDS == REMOVED
