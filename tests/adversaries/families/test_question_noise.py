"""typo, casual, keywords, speech and disfluent."""

import re
import subprocess
import sys
from dataclasses import replace
from difflib import SequenceMatcher

import pytest

from advqa.adversaries.catalogue import find_adversary
from advqa.adversaries.language.numbers import respelled
from advqa.adversaries.rewordings.noise.keyboard import neighbours
from advqa.adversaries.rewordings.noise.languages import known_languages
from advqa.adversaries.rewordings.noise.rivals import rival_starts
from advqa.adversaries.rewordings.noise.sounds import sound_alikes
from advqa.core import Example

NOISE = ("typo", "casual", "keywords", "speech", "disfluent")
ENGLISH = known_languages()["en"]
CUES = sorted(ENGLISH.cues + ENGLISH.bare, key=len, reverse=True)
CUE = re.compile(rf"(?i)\b(?:{'|'.join(CUES)})\b")
PAGE = "## Plans\n\nThe Pro plan costs $14 in Norway. The Basic plan costs $6, and has no backups."
FOREIGN = {
    "de": (
        "Wann baute Anna Berg die große Mühle in der Stadt?",
        "Anna Berg baute die Mühle im Jahr 1874, und der Weizen kam mit dem Schiff von Bremen.",
    ),
    "ru": (
        "Когда была построена мельница в городе Тверь?",
        "Мельница была построена в 1874 году, и пшеницу везли на барже из Москвы.",
    ),
    "zh": ("安娜是哪一年建造磨坊的？", "安娜于1874年建造了磨坊。"),
}


@pytest.fixture
def variants(bank):
    """The different questions among many draws, made where no spaCy pipeline could load."""

    def make(name, question, context=PAGE, count=60, **fields):
        parent = Example("q", question, context, **{"labelled": False} | fields)
        made = bank([parent], pipeline="absent").attack([name], count).examples
        assert all(variant.context == context for variant in made)
        return [variant.question for variant in made]

    return make


def test_neither_spacy_nor_torch_is_imported(tmp_path):
    names = [*NOISE, "add-passages+keywords+typo"]
    program = (
        "import sys; from advqa.adversaries import Bank; from advqa.core import bundled_sample\n"
        f"made = Bank(bundled_sample()[:20], cache={str(tmp_path)!r}).attack({names}).examples\n"
        f"assert {{variant.adversary for variant in made}} == {{*{names}}}\n"
        "assert not {'spacy', 'lemminflect', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", [*NOISE, "disfluent+speech", "casual+keywords+typo"])
def test_code_addresses_and_negation_survive(name, variants):
    fixed = ["`Acme Sync --Force`", "https://example.org/Docs", "Config_File.yaml", "--Dry-Run"]
    question = "Why does {} not read {} or {} with {} before the backup?".format(*fixed)
    made = variants(name, question)
    assert len(made) > 1
    for text in made:
        assert all(piece in text for piece in fixed)
        assert re.search(r"\bnot\b.*\bbefore\b", text)


@pytest.mark.parametrize("name", NOISE)
@pytest.mark.parametrize(
    "question", ["", "?", "What", " ¿ ", "'s what of?", "How", "Why is " * 200]
)
def test_a_broken_question_gets_a_variant_or_a_reason(name, question, bank, mill):
    attacks = bank([replace(mill, question=question)]).attack([name], 20)
    assert len(attacks.examples) + attacks.skipped[name].total() == 20
    assert all(variant.question.strip() for variant in attacks.examples)


@pytest.mark.parametrize(
    ("language", "names"), [("de", NOISE), ("ru", NOISE), ("zh", ("casual", "speech"))]
)
@pytest.mark.parametrize("stated", [True, False])
def test_other_languages_get_what_makes_sense_and_no_english(language, names, stated, variants):
    for name in NOISE:
        made = variants(name, *FOREIGN[language], count=20, language=language * stated)
        assert bool(made) == (name in names)
        assert not any(re.search(r"\b(?:the|wait|please|thanks|sorry|mean)\b", q) for q in made)


def test_the_bank_tells_two_languages_of_one_text_apart(bank, mill, tmp_path):
    english, unknown = (
        bank([replace(mill, language=code)], cache=tmp_path).attack(["keywords"])
        for code in ("en", "fi")
    )
    assert english.examples
    assert unknown.skipped == {"keywords": {"no word lists for this language": 1}}


def test_a_typo_changes_one_to_three_words_and_no_digit(variants):
    question = "Which annual plan included 250 gigabytes of storage for students during 2019?"
    made = variants("typo", question, count=200)
    assert len(made) > 100
    for text in made:
        assert 1 <= len(set(question[:-1].split()) - set(text.rstrip("?").split())) <= 4  # A join.
        assert re.findall(r"\d+", text) == ["250", "2019"]
        assert SequenceMatcher(None, question, text).ratio() > 0.9


def test_a_typo_never_makes_or_nears_another_name_in_the_passage(variants):
    context = "Marta had a plant. Maria had a plan. Steven and Seven had a planet."
    made = variants("typo", "Did Marta give Steven the plant?", context, count=400)
    assert len(made) > 50
    for text in made:
        assert "Marta" in text
        assert not {"Seven", "plan", "planet"} & set(re.findall(r"\w+", text))


def test_neighbouring_keys_follow_the_languages_keyboard():
    english, german = (known_languages()[code].keys for code in ("en", "de"))
    assert set(neighbours("s", english)) == set("adwezx")
    assert set(neighbours("t", german)) == set("rzfg")


def test_casual_loses_marks_and_capitals_and_gains_politeness(variants):
    made = variants("casual", "What is Anna's plan if the US office does not pay?", count=200)
    assert not any("?" in text or "What" in text for text in made)
    assert all("US" in text for text in made)
    for sign in ("whats ", "what's ", "annas ", "doesnt ", "hi", "please"):
        assert any(sign in text for text in made), sign


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How do I reset my password?", {"how to reset password", "reset password"}),
        ("How can I turn on the sync?", {"how to turn on sync", "turn on sync"}),
        ("What is the capital of France?", {"capital france"}),
        (
            "When did Anna build the mill?",
            {
                form.format(asks)
                for form in ("{} anna build mill", "anna build mill {}")
                for asks in ("when", "date", "time")
            },
        ),
        (
            "Which king ruled in Oslo?",
            {
                "which king ruled oslo",
                "king ruled oslo",
            },
        ),
        ("In what year was it built?", {"year built", "built year"}),
        ("Who was Anna defeated by?", {"who anna defeated by"}),
        ("Who flew from Oslo to Rome?", {"who flew from oslo to rome"}),
        ("What do the condensers do?", {"what condensers do"}),
        ('Who wrote "Of Mice and Men"?', {"who wrote of mice men"}),
        ("Who is it?", set()),
    ],
)
def test_keywords_keep_the_kind_of_answer_and_who_did_what(question, expected, variants):
    assert {text.lower() for text in variants("keywords", question)} == expected


def test_speech_has_no_punctuation_and_mishears_only_a_part(variants):
    question = "Which principal, in 1874, sent 12 knights to Pemberton's harbor?"
    made = variants("speech", question, count=200)
    assert all(text.lower().startswith("which principal ") for text in made)
    assert not any(set(text) & set(",?") for text in made)
    for sign in ("eighteen seventy four", " twelve ", " nights "):
        assert any(sign in text for text in made), sign
    assert any("pemberton" not in text.lower() for text in made)
    content = ("sent", "knights", "pemberton", "harbor")
    assert min(sum(word in text.lower() for word in content) for text in made) == 2


def test_speech_never_hears_another_word_of_the_passage(variants):
    heard = [
        any(" nights" in text for text in variants("speech", "Who paid the knights?", context))
        for context in ("The king paid them.", "The king paid them for two nights.")
    ]
    assert heard == [True, False]


def test_what_sounds_alike_is_no_opposite_and_numbers_keep_their_value():
    assert "pass word" in sound_alikes("password")
    assert "minority" not in sound_alikes("majority")
    assert not sound_alikes("unexpected")
    said = [respelled(number) for number in ("7", "40", "seven", "1905", "007", "one")]
    assert said == ["seven", "forty", "7", None, None, None]


def test_a_correction_takes_back_something_from_the_passage_and_never_the_answer(bank, example):
    parent = example(
        "Where did Anna Berg build the mill in 1874?",
        "In 1874, Anna Berg built the mill in [Dalby]. In 1890, Karl Holm built the bridge.",
    )
    made = [variant.question for variant in bank([parent]).attack(["disfluent"], 300).examples]
    for text in made:
        taken_back, corrected = CUE.split(text, 1)
        assert "Dalby" not in text
        assert not re.search("Karl Holm|1890|bridge", re.sub(" not .*? but| not .*", "", corrected))
        assert all(word in text for word in ("Anna Berg", "1874", "mill"))
        assert taken_back.startswith("Where did") or "where" in corrected.lower()
    for wrong in ("Where did Karl Holm", "the bridge", "in 1890", "What year", "Who built"):
        assert any(wrong in text for text in made), wrong


def test_a_false_start_has_an_answer_of_its_own_in_the_passage():
    text = "Karl Holm sold the farm for $40. In 1890 it had 12 horses. The barn was painted red."
    starts = {start for kind in rival_starts(text, ENGLISH, set()) for start in kind}
    assert {"who sold the farm", "how many horses", "how much", "what year"} < starts
    assert "when was the barn painted" in starts
    assert "what percentage" not in starts
    assert not any("how many horses" in kind for kind in rival_starts(text, ENGLISH, {"horse"}))


@pytest.mark.parametrize("second", ["typo", "casual", "keywords", "speech"])
def test_a_correction_keeps_its_cue_through_other_noise(second, variants):
    made = variants(f"disfluent+{second}", "How much does the Pro plan cost in Norway?")
    assert len(made) > 20
    assert all(CUE.search(text) for text in made)


@pytest.mark.parametrize("other", ["add-sent", "mirror-sent", "perturb-question"])
def test_noise_runs_last_wherever_it_is_named(other, bank, mill):
    name = f"keywords+{other}+typo"
    assert find_adversary(name).parts == (other, "keywords", "typo")
    (variant,) = bank([mill]).attack([name]).examples
    assert variant.adversary == name
    assert "?" not in variant.question
    assert bool(variant.inserted) == other.endswith("sent")
