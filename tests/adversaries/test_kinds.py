"""The contract of `Adversary`, which every kind passes, and what a bank makes of it."""

import sys
from dataclasses import replace
from importlib.metadata import EntryPoint

import pytest

from advqa.adversaries import ALL_ADVERSARIES, AdversarySettings, Traits, catalogue
from advqa.adversaries.adversary import Adversary, combine
from advqa.adversaries.bank.builder import CHUNK
from advqa.adversaries.catalogue import attack_signature, find_adversary
from advqa.adversaries.kit import Kit, Tool
from advqa.core import Edit, Example, InputError, Policy, apply_edits
from advqa.core.edits import original_places

SOURCE = """
from advqa.core import Edit, apply_edits

def notice(example, rng):
    return apply_edits(example, [Edit(0, 0, f"Notice {rng.randrange(999)}. ")])
"""


def notice(example, rng):
    return apply_edits(example, [Edit(0, 0, f"Notice {rng.randrange(999)}. ")])


def shout(example, rng):
    return replace(example, question=example.question.upper())


shout.traits = Traits("case", ("question",), rewords=True, needs=())


OPENINGS = Tool(lambda kit: "|".join(sorted({example.context[:20] for example in kit.pool})))


def borrow(draft):
    draft.edits.append(Edit(0, 0, draft.rng.choice(draft.kit[OPENINGS].split("|")) + " "))


BORROW = Adversary("borrow", "1", Traits("borrow", ("passage",)), borrow, pooled=(OPENINGS,))
KINDS = {
    **{name: name for name in ALL_ADVERSARIES},
    "combination": "add-k-sent+perturb-answer",
    "combination that changes the label": "invalidate-answer+perturb-question",
    "combination with noise": "add-passages+keywords+typo",
    "plug-in": "add-notice",
    "module:function": "own:notice",
    "combination of a user's": "own:notice+perturb-answer+perturb-question",
    "function": notice,
    "function with traits": shout,
    "own pool": BORROW,
}


@pytest.fixture(autouse=True)
def _own_module(tmp_path, monkeypatch):
    """own.py lies in the current folder, which is not on the path. `notice` is a plug-in too."""
    (tmp_path / "own.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    monkeypatch.setitem(sys.modules, "notices", sys.modules[__name__])
    point = EntryPoint("add-notice", "notices:notice", catalogue.PLUGIN_GROUP)
    monkeypatch.setattr(catalogue, "entry_points", lambda group: [point])
    yield
    sys.modules.pop("own", None)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_keeps_the_contract(kind, questions, language_model, bank):
    adversary = find_adversary(KINDS[kind])
    # From data with unanswerable questions, `add-passages` makes more of them.
    examples = [e for e in questions[:16] if e.answers or adversary.traits.family != "retrieval"]
    traits, settings = adversary.traits, AdversarySettings(language_model=language_model)
    batch = [(example, 1) for example in examples]
    outcomes = adversary.attack(batch, Kit(settings, 0, examples))
    alone = Kit(settings, 0, examples[::-1])
    assert outcomes[::-1] == [adversary.attack([item], alone)[0] for item in batch[::-1]]
    assert "+".join(adversary.parts) == adversary.name
    assert attack_signature([adversary], settings).startswith(f"{adversary.name}:")

    made = [(e, o) for e, o in zip(examples, outcomes, strict=True) if isinstance(o, Example)]
    assert made
    for parent, variant in made:
        assert variant != parent
        assert variant.question == parent.question or "question" in traits.edits
        assert variant.context == parent.context or "passage" in traits.edits
        assert (variant.gold_texts != parent.gold_texts) == traits.changes_label
        assert not (traits.rewords and variant.inserted)
        assert parent.answers or "span" not in traits.needs
        places = original_places(variant, parent)
        assert [places[a.start] for a in variant.answers] == [
            a.start for a in parent.answers if not traits.changes_label
        ]

    first = examples[0]
    unfit = {
        "english": replace(first, language="de"),
        "label": replace(first, answers=(), accepted=(), labelled=False),
        "span": replace(first, answers=(), accepted=("it",)),
    }
    refused = adversary.attack([(unfit[need], 0) for need in traits.needs], alone)
    assert all(isinstance(reason, str) and reason for reason in refused)

    banked = bank(examples).attack([KINDS[kind]], 2)
    assert len(banked.examples) + banked.skipped[adversary.name].total() == 2 * len(examples)
    texts = {(v.question, v.context, v.origin) for v in banked.examples}
    assert {(v.question, v.context, v.origin) for _, v in made} <= texts


def test_a_combination_has_its_first_parts_family_and_the_rewordings_share_one():
    names = ["add-sent", "add-sent+perturb-answer", "perturb-answer", "perturb-question"]
    families = [find_adversary(name).traits.family for name in [*names, "add-notice"]]
    assert families == ["add-sent", "add-sent", "rewording", "rewording", "add-notice"]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("perturb-answer+add-sent", "only a rewording can follow"),
        ("add-sent+perturb-answer+perturb-answer", "twice"),
        ("invalidate-answer+perturb-answer", "takes away the answer"),
        ("add-sent+perturb-qestion", "did you mean 'perturb-question'"),
        ("add-sent+", "unknown adversary"),
        ("absent:notice", "installed or in the current folder"),
        ("own:absent", "cannot import the adversary 'own:absent'"),
        (lambda example: example, r"two arguments, \(example, rng\)"),
        (3, "a name or a function"),
    ],
)
def test_what_is_no_adversary_is_refused(choice, message):
    with pytest.raises(InputError, match=message):
        find_adversary(choice)


def test_two_functions_of_one_name_are_refused(bank, mill):
    with pytest.raises(InputError, match="a name of its own"):
        bank([mill]).attack([lambda example, rng: "one", lambda example, rng: "two"])


def test_question_adversaries_combine_and_need_no_pipeline(bank, mill):
    def hurry(example, rng):
        return replace(example, question=f"{example.question} now")

    hurry.traits = shout.traits
    both = combine(find_adversary(shout), find_adversary(hurry))
    (variant,) = bank([mill], pipeline="absent").attack([both]).examples
    assert variant.question == f"{mill.question.upper()} now"


def test_a_failure_that_passes_is_not_stored_and_a_variant_is(bank, mill, tmp_path):
    calls = []

    def flaky(example, rng):
        calls.append(example)
        return notice(example, rng) if len(calls) > 1 else "the model would not load"

    flaky.version = 1
    made = [len(bank([mill], cache=tmp_path).attack([flaky]).examples) for _ in range(3)]
    assert (made, len(calls)) == ([0, 1, 1], 2)


def test_a_function_without_a_version_is_never_taken_from_the_bank(bank, mill):
    one = bank([mill])
    for text in ("Old?", "New?"):
        attacks = one.attack([lambda example, rng, text=text: replace(example, question=text)])
        assert attacks.examples[0].question == text


def test_a_function_without_a_file_is_drawn_by_a_policy_whatever_the_workers(bank, questions):
    def defined(source):
        scope = {"__name__": "__main__"}
        exec(source, scope)
        return Policy.from_rates({scope["notice"]: 4})

    drawn = bank(questions, workers=2).draw(policy := defined(SOURCE))
    assert len(drawn.examples) == 4 * len(questions) > CHUNK
    assert all(variant.context.startswith("Notice ") for variant in drawn.examples)
    same, edited = defined(SOURCE), defined(SOURCE.replace("Notice", "Warning"))
    signatures = [attack_signature(p.rates, AdversarySettings()) for p in (policy, same, edited)]
    assert signatures[0] == signatures[1] != signatures[2]


def test_editing_a_functions_file_changes_its_signature(tmp_path):
    before = attack_signature(["own:notice"], AdversarySettings())
    (tmp_path / "own.py").write_text(SOURCE.replace("Notice", "Warning"))
    assert attack_signature(["own:notice"], AdversarySettings()) != before


def test_a_pool_is_in_the_key_of_the_adversary_that_draws_on_it(bank, mill, questions, tmp_path):
    for other in questions[0], questions[-1]:
        (variant,) = bank([mill], pool=[other], cache=tmp_path).attack([BORROW]).examples
        assert variant.context.startswith(other.context[:20])


@pytest.mark.integration
def test_workers_run_a_named_function_and_leave_a_passed_one_here(bank, questions):
    choices = ["own:notice", lambda example, rng: notice(example, rng)]
    several = bank(questions, workers=2).attack(choices, 8)
    assert len({variant.adversary for variant in several.examples}) == 2
    assert several == bank(questions).attack(choices, 8)
