"""Three stand-ins for a help centre's assistant, whose true accuracy is known."""

import csv
import re
from difflib import get_close_matches
from pathlib import Path

HELP_CENTRE = Path(__file__).parents[1] / "examples/help-centre"
with (HELP_CENTRE / "questions.csv").open(encoding="utf-8", newline="") as sheet:
    ANSWERS = {row["question"]: row["answer"] for row in csv.DictReader(sheet)}


def from_memory(question, context):
    return ANSWERS[get_close_matches(question, ANSWERS, 1, 0)[0]]


def read(question, context):
    """The right answer, if the passage still gives it."""
    answer = from_memory(question, context)
    return answer if answer.replace("`", "").casefold() in context.casefold() else ""


def polite(question, context):
    answer = read(question, context)
    return (
        answer and f"Thank you for asking! Our help pages say that it is {answer}. Happy to help."
    )


def wrong_numbers(question, context):
    answer = re.sub(r"\d+", lambda number: str(int(number[0]) + 3), read(question, context))
    return re.sub(r"(?i)\b(one|two|three|four|five|six|seven|ten|twelve)\b", "nine", answer)
