import re

import pytest
from services import first_year
from toy import toy_examples

from advqa.core import Answer, Example
from advqa.core.predictions import Prediction
from advqa.evaluation.grounding import reads_context
from advqa.evaluation.systems.calls import Failed

YEARS = toy_examples()[:60]
NAMES = [
    Example.from_passages(
        name,
        f"Who built mill {number}?",
        ["Many use it.", f"{name} built it, {name} alone."],
        [name],
    )
    for number, name in enumerate(["Ilse", "Omar", "Wen", "Kofi", "Dara", "Yuki"])
]


def verdict(examples, answer):
    """With the examples that the check asked."""
    asked = []

    def predict(rows):
        asked.extend(rows)
        return [Prediction(e.id, answer(e.question, e.context)) for e in rows]

    clean = predict(examples)
    return reads_context(predict, examples, clean), asked[len(examples) :]


def test_a_system_that_reads_follows_the_changed_fact_within_24_calls():
    found, asked = verdict(YEARS, lambda *row: f"Gladly! That was in {first_year(*row)}.")
    assert (found, len(asked)) == (True, 24)


def test_every_mention_of_a_name_is_changed_and_the_passages_stay_apart():
    found, asked = verdict(NAMES, lambda _, context: re.search(r"(\w+) alone", context)[1])
    assert found is True
    assert all(e.id not in e.context and len(e.passages) == 2 for e in asked)


@pytest.mark.parametrize("examples", [YEARS, NAMES], ids=["years", "names"])
def test_a_system_that_answers_from_memory_does_not(examples):
    memory = {e.question: e.gold_texts[0] for e in examples}
    assert verdict(examples, lambda question, _: memory[question])[0] is False

    def checking(question, context):
        return memory[question] if memory[question] in context else "I don't know."

    assert verdict(examples, checking)[0] is True


def test_too_few_right_answers_or_replies_tell_nothing():
    assert verdict(YEARS[:4], first_year)[0] is None
    assert verdict(YEARS, lambda *_: "nonsense") == (None, [])
    alone = Example("a", "Who?", "Ilse did.", (Answer("Ilse", 0),))
    assert verdict([alone], lambda *_: "Ilse") == (None, [])
    clean = [Prediction(e.id, e.gold_texts[0]) for e in YEARS]
    assert reads_context(lambda rows: [Failed(e.id, "") for e in rows], YEARS, clean) is None
