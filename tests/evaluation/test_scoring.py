import json
import tarfile
from dataclasses import replace

import pytest

from advqa.core import Answer, Edit, Example, InputError, apply_edits
from advqa.core.edits import as_variant
from advqa.core.predictions import CandidateSpan, Prediction
from advqa.evaluation import compare, score, score_robustness, tune_null_threshold
from advqa.evaluation.matching import triviaqa_tokens
from advqa.evaluation.null_threshold import with_threshold
from advqa.evaluation.scoring import choose_scorer
from advqa.evaluation.victims import expected_f1


def question(id, *golds):
    context = " ".join(golds) or "nothing"
    return Example(id, "Who?", context, tuple(Answer(g, context.index(g)) for g in golds))


def attacked(example, adversary, text):
    return as_variant(apply_edits(example, [Edit(0, 0, f"{text} ")]), adversary)


def test_the_best_gold_counts_and_a_missing_prediction_is_zero_aloud(caplog):
    examples = [question("a", "Ilse", "the old Brandt ferry"), question("b", "x"), question("c")]
    result = score(examples, {"a": "Brandt, a Ferry!"})
    assert [q.f1 for q in result.questions] == pytest.approx([80, 0, 0])
    assert "2 of 3 questions have no prediction" in caplog.text


@pytest.mark.parametrize(
    ("language", "gold", "prediction"),
    [("es", "la casa", "«casa»"), ("vi", "của tôi", "tôi"), ("ar", "الكتاب", "كتاب")],
)
def test_mlqa_drops_each_languages_articles(language, gold, prediction):
    assert score([question("a", gold)], {"a": prediction}, "mlqa", language).exact == 100


def test_mlqa_refuses_a_language_that_it_does_not_define():
    with pytest.raises(InputError, match="does not define 'ru'"):
        score([question("a", "да")], {"a": "да"}, "mlqa", "ru")


@pytest.mark.parametrize(
    ("gold", "prediction", "triviaqa", "squad"),
    [
        ("Jean-Paul Sartre", "jean paul sartre", 100, 40),
        ("O’Neill", "O'Neill", 100, 0),
        ("New_York", "the ‘New´ `York`", 100, 0),
        ("U.S.A.", "USA", 0, 100),
        ("1,000 km", "000 km", 80, 50),
        ("“Help”", "Help", 0, 0),
    ],
)
def test_triviaqa_turns_punctuation_into_blanks(gold, prediction, triviaqa, squad):
    f1 = [score([question("a", gold)], {"a": prediction}, s).f1 for s in ("triviaqa", "squad")]
    assert f1 == pytest.approx([triviaqa, squad])


def test_triviaqas_aliases_normalise_to_what_its_authors_published(shared):
    with tarfile.open(shared / "data/triviaqa/triviaqa-sample.tgz") as archive:
        files = [m for m in archive if "qa/" in m.name and m.name.endswith(".json")]
        answers = [q["Answer"] for m in files for q in json.load(archive.extractfile(m))["Data"]]
    assert answers
    for answer in answers:
        ours = {" ".join(triviaqa_tokens(alias)) for alias in answer["Aliases"]}
        assert ours == set(answer["NormalizedAliases"])


@pytest.mark.parametrize(
    ("gold", "prediction"),
    [
        ("東京の駅", "東京"),
        ("北京大学", "北京"),
        ("서울에서", "서울"),
        ("แมวๆ", "แม"),
        ("ကခဂဃ", "ကခ"),
    ],
)
def test_text_without_spaces_is_scored_by_characters_by_default(gold, prediction, caplog):
    clean = question("a", gold)
    variant = attacked(clean, "add-passages", "x")
    answers = [Prediction("a", prediction, 0, 2), Prediction(variant.id, prediction, 2, 4)]
    for examples in ([clean], [variant], [clean, variant]):
        assert score(examples, answers).f1 == pytest.approx(200 / 3)
    assert "without spaces" not in caplog.text
    assert score([clean], answers, "squad").f1 == 0
    assert "without spaces" in caplog.text


def test_in_mixed_data_each_question_is_scored_by_its_own_script():
    english = [question(str(number), "red barn") for number in range(8)]
    name, chinese = question("name", "北京大学"), question("zh", "北京大学")
    examples = [*english, name, replace(chinese, question="哪所大学？")]
    answers = {e.id: "red" for e in english} | {"name": "北京", "zh": "北京"}
    result = score(examples, answers, choose_scorer(examples, "auto"))
    assert result.values("f1") == pytest.approx([200 / 3] * 8 + [0, 200 / 3])


def test_the_right_text_in_the_wrong_place_is_zero():
    example = attacked(question("a", "1931"), "add-answer-position", "1931")
    assert score([example], [Prediction(example.id, "1931", 0, 4)]).f1 == 0
    assert score([example], [Prediction(example.id, "1931", 5, 9)]).f1 == 100
    with pytest.raises(InputError, match="needs the offsets"):
        score([example], {example.id: "1931"}, "positional")


@pytest.mark.parametrize(("passage", "f1"), [(0, 100), (1, 0)])
def test_among_several_passages_a_place_counts_within_its_passage(passage, f1):
    clean = Example.from_passages("a", "When?", ["1931 it was.", "Not so."], ["1931"])
    variant = as_variant(apply_edits(clean, [Edit(14, 14, "1931? ")]), "add-sent")
    answers = [Prediction("a", "1931", 0, 4, passage=0)]
    answers.append(Prediction(variant.id, "1931", 0, 4, passage=passage))
    assert score([variant], answers, "positional").f1 == f1
    both = score([clean, variant], answers)
    assert (both.signature["scorer"], both.f1) == ("addsent:1", f1)


def test_silence_is_wrong_where_no_passage_holds_the_answer():
    missed = Example.from_passages("a", "When?", ["Not here.", "Nor here."], ["1931"])
    assert [q.f1 for q in score([missed, question("b")], {"a": "", "b": ""}).questions] == [0, 100]


def test_robust_f1_is_the_worst_variant_beside_the_same_questions_clean():
    a, b = question("a", "x y"), question("b", "z")
    rows = {a: "x y", attacked(a, "one", "p"): "x", attacked(a, "two", "q"): "q", b: ""}
    result = score_robustness(list(rows), [Prediction(e.id, text) for e, text in rows.items()])
    assert (result.clean.f1, result.robust.f1, result.coverage) == (50, 0, 0.5)
    one, two = (result.adversaries[name].summary() for name in ("one", "two"))
    assert (one["clean_f1"], one["attacked_f1"]) == pytest.approx((100, 200 / 3))
    assert (one["clean_exact"], one["attacked_exact"]) == (100, 0)
    assert two["attacked_f1"] == 0


def test_scores_on_other_data_or_by_other_rules_do_not_compare():
    examples, predictions = [question("a", "x")], {"a": "x"}
    first = score(examples, predictions)
    with pytest.raises(InputError, match="their data differs"):
        compare(first, score([replace(examples[0], question="Why?")], predictions))
    with pytest.raises(InputError, match="their scorer differs"):
        compare(first, score(examples, predictions, "characters"))


def answer(id, null_score, *texts):
    candidates = tuple(CandidateSpan(text, 0, 1, 0.0, 0.5) for text in texts)
    return Prediction(id, texts[0], 0, 1, 0.5, null_score, candidates)


def test_the_tuned_threshold_separates_what_can_be_separated():
    examples = [question("a", "x"), question("b", "x"), question("c")]
    predictions = [answer("a", 1, "x"), answer("b", 3, "x"), answer("c", 4, "x")]
    assert tune_null_threshold(examples, predictions) == 3.5
    assert score(examples, [with_threshold(p, 3.5) for p in predictions]).f1 == 100


def test_expected_f1_weighs_equally_likely_answers_equally():
    example, prediction = question("a", "x"), answer("a", 0.0, "x", "y")
    assert expected_f1(example, prediction, None) == 50
    assert expected_f1(example, prediction, 0.0) == pytest.approx(100 / 3)


def test_unattacked_chinese_is_scored_by_characters():
    example = Example("z", "哪里?", "在北京大学", (Answer("北京大学", 1),))
    result = score_robustness([example], [Prediction("z", "北京")])
    assert result.clean.f1 == result.robust.f1 == pytest.approx(200 / 3)
