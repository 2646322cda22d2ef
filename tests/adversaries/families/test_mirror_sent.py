import re

import pytest
from markdown_it import MarkdownIt


@pytest.fixture
def copies(bank, example):
    """The inserted texts of several variants, and the variants."""

    def make(question, marked, count=8):
        made = bank([example(question, marked)]).attack(["mirror-sent"], count).examples
        assert made
        return [v.context[v.inserted[0].start : v.inserted[0].end].strip() for v in made], made

    return make


@pytest.mark.parametrize(
    ("question", "passage", "pattern"),
    [
        (
            "In what year did Anna Berg build the mill?",
            "Anna Berg built the mill in [1874].",
            r"(?!Anna Berg)[A-Z].* built the mill in (?!1874)\d{4}\.",
        ),
        (
            "Who governed Norway?",
            "[Anna Berg] governed Norway for years.",
            r"(?!Anna Berg)[A-Z].* governed (?!Norway)[A-Z][\w ]+ for years\.",
        ),
        (
            "When did Berg build the mill?",
            "Berg was a miller. She built the mill in [1874].",
            r"She built (?!the mill)[\w ]+ in \d{4}\.",
        ),
        (
            "How much does the Pro plan cost?",
            "# Plans\n\nThe Pro plan costs [$14] per month.",
            r"The (?!Pro )[A-Z]\w+ plan costs \$(?!14)\d+ per month\.",
        ),
        (
            "How do I reset my password?",
            "# How do I reset my password?\n\nTo reset your password, [open **Settings**].",
            r"To reset your (?!password)\w+, open \*\*(?!Settings)[A-Z]\w+\*\*\.",
        ),
        (
            "How do I install it?",
            "# Install\n\n1. [Run `acme --force`].\n2. Wait.",
            r"[IO]n .*, run `acme --(?!force)\w+`\.",
        ),
        (
            "How many timers has the reviewer bought?",
            "It works well.I've bought [four] for my class.Nobody complains.",
            r"My [\w -]+ have bought (?!four)\w+ for their class\.",
        ),
        (
            "When was the bridge opened?",
            "However, the bridge (a gift) was opened in [1874].",
            r"(?!The bridge)(?:A \w+|The) \w+ was opened in (?!1874)\d{4}\.",
        ),
        (
            "Is the storage of Pro large?",
            "# Plans\n\nPro includes [50 GB] of storage.",
            r"(?!Pro )[A-Z]\w+ includes (?!50)\d+ GB of storage\.",
        ),
    ],
)
def test_the_copy_has_another_subject_and_another_answer(question, passage, pattern, copies):
    for text in copies(question, passage)[0]:
        assert re.fullmatch(pattern, text)


@pytest.mark.parametrize(
    ("page", "tag"),
    [
        ("| Plan | Price |\n|---|---|\n| Basic | $6 |\n| Pro | [$14] |\n\nThat is all.", "<tr>"),
        ("# Plans\r\n\r\n- Basic costs $6\r\n- Pro costs [$14]\r\n", "<li>"),
    ],
)
def test_a_row_or_a_bullet_gets_a_sibling(page, tag, copies):
    def tags(text):
        return re.findall(r"<\w+>", MarkdownIt().enable("table").render(text))

    before = tags(page.replace("[", "").replace("]", ""))
    for text, variant in zip(*copies("How much does Pro cost?", page), strict=True):
        assert not re.search(r"Pro\b|Basic|\$14", text)
        assert tags(variant.context).count(tag) == before.count(tag) + 1
        assert tags(variant.context).count("<p>") == before.count("<p>")


def test_no_pronoun_is_left_to_mean_the_copys_subject(copies):
    passage = "Anna Berg built the mill in [1874]. She was rich. It burned. Wheat came by barge."
    for text, variant in zip(
        *copies("When did Anna Berg build the mill?", passage, 20), strict=True
    ):
        assert not variant.context.partition(text)[2].startswith((" She", " It"))


@pytest.mark.parametrize(
    ("question", "passage", "reason"),
    [
        ("When did it happen?", "The event happened in [1874].", "too little in the sentence"),
        ("Besides Norway, who won?", "[Spain] won, unlike Norway.", "too little in the sentence"),
        ("How many mills does Norway have?", "There are [two].", "too little in the sentence"),
        ("Which city?", "The city was [Oslo].", "too little in the sentence"),
        ("When did Anna Berg build?", "# Anna Berg in [1874]\n\nShe built.", "not in running text"),
        ("What is Pro?", "| Pro | [Price] |\n|---|---|\n| a | b |", "not in running text"),
    ],
)
def test_a_copy_that_could_answer_or_has_no_place_is_not_made(
    question, passage, reason, bank, example
):
    attacks = bank([example(question, passage)]).attack(["mirror-sent"])
    assert not attacks.examples
    assert reason in next(iter(attacks.skipped["mirror-sent"]))
