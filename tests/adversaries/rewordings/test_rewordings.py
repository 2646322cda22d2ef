import random
import re

import pytest
import torch
from tiny import tiny_tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer, T5Config, T5ForConditionalGeneration

from advqa.adversaries.language.parsing import load_parser
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import analyse
from advqa.adversaries.rewordings.constructions import constructions
from advqa.adversaries.rewordings.neural import LanguageModel
from advqa.adversaries.rewordings.paraphrases import asks_the_same
from advqa.core import InputError


def paraphrases(bank, parent, **settings):
    return {
        v.question for v in bank([parent], **settings).attack(["perturb-question"], 10).examples
    }


def test_only_the_answers_sentence_is_reworded_and_tense_stays(bank, mill):
    (variant,) = bank([mill]).attack(["perturb-answer"]).examples
    assert variant.context.startswith("The valley is narrow. ")
    assert variant.context.endswith(" farm. Wheat came by barge. It closed after a fire.")
    assert re.search("Anna Berg (constructed|erected) the mill in 1874", variant.context)


def test_answers_and_quotations_are_not_reworded(bank, example):
    parent = example("What was it?", 'It was [a large farm], "quickly built".')
    assert bank([parent]).attack(["perturb-answer"]).skipped["perturb-answer"] == {
        "no word has a synonym that fits": 1
    }


def test_a_combination_rewords_as_perturb_answer_does_alone(bank, mill):
    alone, both = bank([mill]).attack(["perturb-answer", "add-sent+perturb-answer"]).examples
    (span,) = both.inserted
    assert both.context[: span.start] + both.context[span.end :] == alone.context


def test_packed_scores_equal_one_pass_for_each_continuation(language_model):
    tokenizer = AutoTokenizer.from_pretrained(language_model)
    model = AutoModelForCausalLM.from_pretrained(language_model).eval()
    left, options = "she built the", (" mill in town", " zyx", " old bridge")
    expected = []
    for option in options:
        own = tokenizer.encode(option, add_special_tokens=False)
        ids = [tokenizer.bos_token_id, *tokenizer.encode(left, add_special_tokens=False), *own]
        with torch.no_grad():
            steps = model(torch.tensor([ids])).logits[0, -len(own) - 1 : -1].log_softmax(-1)
        expected.append(steps[range(len(own)), own].sum().item())
    assert LanguageModel(language_model).scores(left, options) == pytest.approx(expected, abs=0.006)


def test_a_missing_language_model_is_named(bank, mill, tmp_path):
    with pytest.raises(InputError, match="name a hub model or a folder"):
        bank([mill], language_model=str(tmp_path)).attack(["perturb-answer"])


def test_vectors_may_come_from_a_glove_file(tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("mill 1 0\nfactory 3 4\nriver 0 1\n")
    vectors = Vectors.from_file(glove)
    assert vectors.similarity("Mill", "factory") == pytest.approx(0.6)
    assert vectors.nearest("mill", ["river", "factory"], 1) == ["factory"]


def test_a_broken_glove_file_is_named(bank, mill, tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("mill one zero\n")
    with pytest.raises(InputError, match=r"glove\.txt as GloVe text"):
        bank([mill], vectors=str(glove)).attack(["perturb-answer"])


def test_the_language_model_can_refuse_a_synonym(bank, mill, language_model, tmp_path):
    """This one finds unknown words, and so all synonyms of "built", very unlikely."""
    model = AutoModelForCausalLM.from_pretrained(language_model)
    with torch.no_grad():
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.fill_(1)
        model.lm_head.weight[0] = -1
    model.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(language_model).save_pretrained(tmp_path)
    (variant,) = bank([mill], language_model=str(tmp_path)).attack(["perturb-answer"]).examples
    assert "Anna Berg built the mill" in variant.context


@pytest.mark.parametrize(
    ("question", "paraphrase"),
    [
        ("Which city did Anna move to?", "Anna moved to which city?"),
        ("Which city did Anna move to?", "Which city was it that Anna moved to?"),
        ("Which city did Anna move to?", "Which was the city that Anna moved to?"),
        ("Who built the mill?", "Who was it that built the mill?"),
    ],
)
def test_a_question_takes_another_construction(question, paraphrase, bank, example):
    frame = analyse(load_parser("en_core_web_md")(question))
    assert paraphrase in constructions(frame, {}, random.Random(0))
    assert question not in paraphrases(bank, example(question, "It is [so]."))


def test_a_question_loses_the_words_that_it_shares_with_the_answers_sentence(bank, example):
    parent = example(
        "When did the teacher buy the castle?", "The teacher bought the castle in [1874]."
    )
    found = paraphrases(bank, parent)
    assert len(found) == 10
    assert any(not re.search("teacher|buy|bought|castle", text) for text in found)
    assert all(re.search("(?i)when|at what point", text) for text in found)
    assert not any(re.search(r"did .*(purchased|paid)|paid for(?! the)", text) for text in found)


@pytest.mark.parametrize(
    ("question", "clause"),
    [
        ("Which city did Anna move to?", "which city Anna moved to"),
        ("Who did not sell the mill?", "who did not sell the mill"),
        ("In 1874, what did Anna sell?", "what Anna sold, in 1874"),
    ],
)
def test_every_fourth_paraphrase_admits_not_to_know(question, clause, bank, example):
    found = bank([example(question, "It is [so].")]).attack(["perturb-question"], 8).examples
    admitted = {v.id[-1]: v.question for v in found if v.question.startswith("I ")}
    assert list(admitted) == ["3", "7"]
    opening = "I (do not know|never found out|am not sure|have no idea)"
    assert all(re.fullmatch(rf"{opening} {clause}[.,] [\w ]+\?", q) for q in admitted.values())


@pytest.mark.parametrize(
    "question", ["The town lies on which river?", "Who was it essential to the king to imitate?"]
)
def test_a_question_that_cannot_be_embedded_gets_no_admission(question, bank, example):
    found = paraphrases(bank, example(question, "It is [so]."))
    assert found
    assert not any(text.startswith("I ") for text in found)


def test_a_question_borrows_a_word_from_elsewhere_in_the_passage(bank, example):
    parent = example("Who sold the castle?", "[Anna] sold the castle. Tom kept the stronghold.")
    found = " ".join(paraphrases(bank, parent))
    assert found.count("stronghold") > found.count("fortress")


def test_a_question_keeps_its_quotations_and_does_not_give_the_answer_away(bank, example):
    parent = example('What kind of castle is "the big castle"?', "It is a [fortress], they say.")
    found = paraphrases(bank, parent)
    assert all('"the big castle"' in text and "fortress" not in text for text in found)
    assert any("stronghold" in text for text in found)


def test_a_question_that_cannot_be_taken_apart_still_gets_other_words(bank, example):
    parent = example("Did Anna or Tom buy the castle?", "The castle went to [Tom].")
    assert "Did Anna or Tom purchase the fortress?" in paraphrases(bank, parent)


def test_the_answers_sentence_has_many_wordings(bank, example):
    parent = example("When did the teacher buy it?", "The teacher bought the castle in [1874].")
    found = bank([parent]).attack(["perturb-answer"], 8).examples
    assert len(found) > 4
    assert "teacher" not in found[0].context


@pytest.mark.parametrize(
    ("candidate", "kept"),
    [
        ("Who constructed the mill in Oslo in 1874?", True),
        ("Who built the mill in Bergen in 1874?", False),
        ("Who built the mill in Oslo in 1875?", False),
        ("Who never built the mill in Oslo in 1874?", False),
        ("Why was the mill built in Oslo in 1874?", False),
        ("Was the mill built in Oslo in 1874?", False),
    ],
)
def test_a_models_paraphrase_must_ask_the_same(candidate, kept):
    parse = load_parser("en_core_web_md")
    frame = analyse(parse("Who built the mill in Oslo in 1874?"))
    assert asks_the_same(frame, parse(candidate)) == kept


def test_a_seq2seq_model_adds_its_good_paraphrase_and_none_of_its_noise(bank, example, tmp_path):
    """The model has learned one paraphrase by heart, and its other beams are noise."""
    parent = example("Who built the old mill?", "It was [Anna].")
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["who", "constructed", "old", "mill"])
    torch.manual_seed(0)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    tokens = {"decoder_start_token_id": 0, "eos_token_id": 3, "vocab_size": len(tokenizer)}
    model = T5ForConditionalGeneration(T5Config(dropout_rate=0.0, **sizes, **tokens))
    source = tokenizer(f"paraphrase: {parent.question}", return_tensors="pt").input_ids
    target = tokenizer("who constructed the old mill?", return_tensors="pt").input_ids[:, 1:]
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(40):
        optimizer.zero_grad()
        model(source, labels=target).loss.backward()
        optimizer.step()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    added = paraphrases(bank, parent, paraphraser=str(tmp_path)) - paraphrases(bank, parent)
    assert "who constructed the old mill?" in added
    assert all("mill" in text and text.endswith("?") for text in added)
