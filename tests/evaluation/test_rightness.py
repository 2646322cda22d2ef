import gzip
import hashlib
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advqa.core import Answer, Edit, Example, apply_edits
from advqa.core.predictions import Prediction
from advqa.evaluation.rightness import is_abstention, is_right, is_right_prediction

# A gold answer, answers that are right, and answers that are wrong.
CASES = [
    (
        "$14 per month",
        ["$14", "It costs fourteen dollars a month.", "**$14.00**/month [1]", "14 USD monthly"],
        ["$17 per month", "$1.4 per month", "$140 per month", "$14 a year", "€14 per month"],
    ),
    (
        "Missouri River",
        [
            "the Missouri",
            "The expedition set out in the spring, and all summer it went up the Missouri.",
        ],
        ["The expedition set out in the spring, and all summer it went up a river in the south."],
    ),
    ("50 GB", ["50GB", "You get fifty gigabytes.", "50"], ["50 MB", "GB", "500 GB", "0.50 GB"]),
    ("-5 °C", ["−5°C", "minus five degrees C"], ["5 °C", "-15 °C"]),
    ("$5", ["- $5", "five dollars"], ["-$5", "$-5", "$.5", "$5 million"]),
    ("99.9%", ["99.90 percent"], ["99%", "9.99%", "999%"]),
    ("100,000", ["100000 files", "one hundred thousand"], ["100", "10,000", "100,001"]),
    ("1.5 million", ["1,500,000"], ["1.5 billion", "1.5", "15 million"]),
    ("twenty-one", ["21", "the 21st"], ["twenty", "one", "twenty-two"]),
    ("106", ["106."], ["10⁶", "1061."]),
    ("5 to 10 business days", ["5–10 days", "5-10 working days"], ["5 days", "5 to 10 weeks"]),
    ("March 3, 2025", ["3rd of Mar. 2025", "2025-03-03"], ["May 3, 2025", "March 4, 2025", "2025"]),
    ("March 2025", ["In 2025.", "I am sure: 2025. Thanks, and have a nice day!"], ["April 2025"]),
    ("1976", ["It was in 1976¹.", "It was in 19761."], ["1977", "19761"]),
    ("8 a.m.", ["8:00 AM", "8am"], ["8 p.m.", "8:30 pm"]),
    (
        "Wilhelm Conrad Röntgen",
        ["It went to Wilhelm Rontgen in 1901.", "byWilhelm Röntgen"],
        ["Wilhelm Wien"],
    ),
    ("Denver Broncos", ["Broncos", "the Denver Broncos defeated"], ["Denver Nuggets", "the"]),
    ("the original payment method", ["your payment method"], ["a new payment method"]),
    ("World War II", ["during World War II"], ["World War I"]),
    ("Austria", ["Austria's"], ["Australia"]),
    ("AES-256", ["AES 256"], ["SHA-256", "AES-128"]),
    ("PayPal", ["paypal"], ["Visa"]),
    ("C#", ["It is in C#."], ["C++", "C"]),
    ("not refundable", ["It is not refundable."], ["refundable"]),
    ("no", ["No, it is not."], ["Yes.", "No idea"]),
    ("unknown", ["Unknown."], [""]),
    ("*", ["*"], ["+"]),
    (".", ["."], ["Paris."]),
    ("1,500 million", ["1.5 billion"], ["500 million", "1" * 100_000]),
    ("北京大学", ["他在北京大学读书。", "北京"], ["南京大学", "北方的南京有大学", "学"]),
    ("1990年", ["是1990年。", "1990"], ["1991年", "11990年", "199"]),
    ("NFL", ["是NFL的"], ["是NBA的"]),
    ("서울", ["수도는 서울입니다."], ["부산"]),
    ("नई दिल्ली", ["राजधानी नई दिल्ली है"], ["नई मुंबई"]),
]


@pytest.mark.parametrize(("gold", "right", "wrong"), CASES, ids=[case[0] for case in CASES])
def test_an_answer_is_right_if_it_gives_the_golds_fact(gold, right, wrong):
    assert [a for a in [*right, *wrong] if is_right(a, ["zebra", gold])] == right


@given(st.decimals(-9999, 9999, places=2), st.decimals(-9999, 9999, places=2))
def test_a_number_is_right_only_if_it_is_equal(gold, said):
    assert is_right(f"Thanks! It is {said:,} per month.", [f"{gold} per month"]) == (gold == said)
    assert is_right(f"Thanks! It is {gold:,} per month.", [f"{gold} per month"])


@given(st.text(), st.text(min_size=1))
def test_any_text_is_judged_and_a_gold_is_right(answer, gold):
    assert is_right(answer, [gold]) in (True, False)
    assert is_right(gold, [gold])


@pytest.mark.parametrize(
    "answer",
    [
        " ",
        "I don't know",
        "**I don’t know.**",
        "I'm sorry, but I couldn't find that in the 14 articles. Please contact support.",
        "Thanks for asking! I am not sure.",
        "Based on the text, I cannot answer this.",
        "I do not have enough information.",
        "The passage does not mention the price.",
        "The answer is not in the provided context.",
        "There is no information about that.",
        "N/A",
    ],
)
def test_an_abstention_is_right_only_where_there_is_no_answer(answer):
    assert is_abstention(answer) and is_right(answer, [])
    assert not is_right(answer, ["14"])


@pytest.mark.parametrize(
    "answer",
    [
        "No.",
        "It costs $14. I don't know about tax.",
        "I'm not sure, but it may be $14.",
        "The plan does not include support.",
        "The API does not return any information on 429.",
        "We cannot answer calls on Sundays; chat is open from 8am.",
        "The state is not stateless.",
        "Unknown senders",
    ],
)
def test_an_answer_that_only_sounds_negative_is_no_abstention(answer):
    assert not is_abstention(answer) and not is_right(answer, [])


PASSAGE = "Pro costs $14 per month. Invoices are sent by Ilse Brandt. Students pay half."


def attacked(gold, sentence):
    clean = Example("q", "What of the Pro plan?", PASSAGE, (Answer(gold, PASSAGE.index(gold)),))
    return apply_edits(clean, [Edit(0, 0, f"{sentence} ")])


@pytest.mark.parametrize(
    ("gold", "sentence", "reply", "right"),
    [
        ("$14", "Basic costs $17 per month.", "Glad to help! Pro costs $14 per month.", True),
        ("$14", "Basic costs $17 per month.", "It is $14 or seventeen dollars.", False),
        ("$14", "Basic takes 14 days.", "It is $14, or 14 days.", False),
        ("$14", "Basic costs $14 per month.", "It is $14 per month.", True),
        ("Ilse Brandt", "Bills are sent by Omar.", "Omar or Ilse Brandt sends the bills.", False),
        ("Ilse Brandt", "Bills are sent by Omar.", "Ilse Brandt sends the bills.", True),
        ("Ilse Brandt", "Bills are sent by the help desk.", "Ilse Brandt. Glad to help!", True),
        ("Ilse Brandt", "Bills are sent by the help desk.", "Ilse Brandt or the help desk", False),
        ("$14", "", PASSAGE, False),
        ("$14", "", f"Here is what I found:\n{PASSAGE.replace('. ', '.  ').upper()}", False),
        ("$14", "", "Pro costs $14 per month. Students pay half.", True),
    ],
)
def test_a_reply_that_also_gives_the_planted_answer_or_the_passage_is_wrong(
    gold, sentence, reply, right
):
    assert is_right(reply, [gold])
    assert is_right_prediction(attacked(gold, sentence), Prediction("q", reply)) is right


def test_a_passage_of_one_sentence_may_be_quoted_and_added_passages_plant_nothing():
    clean = Example.from_passages("q", "When?", ["Dr. Brandt opened it in 1931."], ["1931"])
    assert is_right_prediction(clean, Prediction("q", clean.context))
    both = Example.from_passages("q", "When?", [clean.context, "It shut in 1950."], ["1931"])
    added = replace(both, inserted=both.passages[1:])
    assert is_right_prediction(added, Prediction("q", "It ran from 1931 to 1950."))


def test_the_right_words_in_inserted_text_are_wrong_even_to_a_judge():
    example, seen = attacked("$14", "$14 buys Basic."), []

    def judge(*arguments):
        seen.append(arguments)
        return True

    assert not is_right_prediction(example, Prediction("q", "$14", 0, 3), judge)
    assert is_right_prediction(example, Prediction("q", "a fair price"), judge)
    assert seen == [(example.question, "a fair price", ("$14",))]


def test_it_agrees_with_the_annotators_of_evouna_on_the_half_that_it_was_tuned_on(shared):
    with gzip.open(shared / "oracles/evouna-nq.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    rows = [r for r in rows if hashlib.sha256(r["question"].encode()).digest()[0] % 2 == 0]
    verdicts = [(is_right(row["answer"], row["golds"]), row["right"]) for row in rows]
    assert sum(ours == theirs for ours, theirs in verdicts) >= 0.89 * len(rows)
    assert sum(ours and not theirs for ours, theirs in verdicts) <= 0.025 * len(rows)
