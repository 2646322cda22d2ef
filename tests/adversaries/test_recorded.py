"""recorded/ holds digests of what today's versions give.

The language model is indifferent.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from advqa.adversaries import Bank
from advqa.adversaries.catalogue import find_adversary
from advqa.core.seeding import digest

FOLDER = Path(__file__).parent / "recorded"
NAMES = [
    "add-sent",
    "add-k-sent",
    "add-answer-position",
    "invalidate-answer",
    "perturb-answer",
    "perturb-question",
    "add-sent+perturb-answer",
    "add-sent+perturb-question",
    "add-k-sent+perturb-answer",
    "add-k-sent+perturb-question",
    "add-answer-position+perturb-answer",
    "add-answer-position+perturb-question",
    "invalidate-answer+perturb-question",
]


@pytest.fixture(autouse=True)
def _indifferent_language_model(monkeypatch):
    model = SimpleNamespace(scores=lambda left, options: [0.0] * len(options))
    monkeypatch.setattr("advqa.adversaries.rewordings.neural.load_language_model", lambda _: model)


def row(variant):
    edited = [[span.start, span.end] for span in variant.inserted + variant.changed]
    starts = [answer.start for answer in variant.answers]
    return [variant.id, variant.question, variant.context, starts, edited]


def test_no_output_changes_unless_its_version_does(questions, tmp_path):
    """Else a bank would mix old variants with new. Raise the version, then record it anew."""
    attacks = Bank(questions[:12], seed=7, cache=tmp_path).attack(NAMES, 2)
    made = {n: digest([row(v) for v in attacks.examples if v.adversary == n]) for n in NAMES}
    found = {f"{n}:{find_adversary(n).version}": digest(made[n], attacks.skipped[n]) for n in NAMES}
    assert found == json.loads((FOLDER / "versions.json").read_text())
