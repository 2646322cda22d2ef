"""A program that follows a release's manual keeps working."""

from pathlib import Path

from stored.surface import surface

# CHANGELOG.md has the upgrade step for each.
REMOVED = {"setting adversaries.as_released", "advqa.adversaries.AdversarySettings.as_released"}


def test_every_name_that_a_manual_has_shown_is_still_there():
    files = Path(__file__).parent.glob("release-*/documented.txt")
    shown = {line for file in files for line in file.read_text("utf-8").splitlines()}
    assert shown - set(surface()) == REMOVED
