from dataclasses import replace
from itertools import combinations

import pytest
from toy import toy_examples

from advqa.core import InputError, bundled_sample, write_examples
from advqa.core.edits import as_variant
from advqa.core.identity import differences
from advqa.core.sources import read_sources
from advqa.hardening.settings import DataSettings
from advqa.hardening.splits import prepare


def files(folder, **sets):
    for name, examples in sets.items():
        write_examples(examples, folder / f"{name}.jsonl")
    return DataSettings(**{name: (str(folder / f"{name}.jsonl"),) for name in sets})


def test_no_two_sets_share_an_article_and_cutting_from_train_warns(tmp_path):
    splits = prepare(files(tmp_path, train=toy_examples(), target=bundled_sample()), seed=0)
    assert list(splits.sets) == ["train", "dev", "test", "target-test", "target-reward"]
    for first, second in combinations(splits.sets.values(), 2):
        assert not {e.title for e in first} & {e.title for e in second}
    assert sum(map(len, splits.sets.values())) == 620
    assert "cut from the training data" in splits.notes[0]


def test_a_search_does_not_warn_of_the_test_set_that_it_leaves_unused(tmp_path):
    toy = toy_examples()
    data = files(tmp_path, train=toy[20:], dev=toy[:20])
    assert prepare(data, seed=0).notes[0].startswith("Test is cut")
    assert prepare(data, seed=0, testing=False).notes == []
    (note,) = prepare(replace(data, dev=()), seed=0, testing=False).notes
    assert "test" not in note.lower()


def test_what_overlaps_test_is_left_out_and_counted(tmp_path):
    toy = toy_examples()
    splits = prepare(files(tmp_path, train=toy, dev=toy[5:20], test=toy[:10]), seed=0)
    assert [len(examples) for examples in splits.sets.values()] == [300, 10, 10]
    assert [note[:9] for note in splits.notes] == ["5 of 15 d", "20 of 320"]


def test_addsent_is_for_testing_only(tmp_path):
    toy = toy_examples()
    addsent = [toy[0], replace(toy[0], id="t0-high-conf-turk1")]
    with pytest.raises(InputError, match="--test only"):
        prepare(files(tmp_path, train=toy, dev=addsent), seed=0)


def test_a_sample_of_train_keeps_a_small_domain(tmp_path):
    small = [replace(e, domain="small") for e in bundled_sample()[:10]]
    toy = toy_examples()
    data = files(tmp_path, train=toy[40:] + small, dev=toy[20:40], test=toy[:20])
    train = prepare(replace(data, train_limit=30), seed=0).sets["train"]
    assert (len(train), sum(e.domain == "small" for e in train)) == (30, 10)


def test_variants_are_no_training_originals_and_no_test_set_alone(tmp_path):
    toy = toy_examples()
    variants = [as_variant(example, "add-sent") for example in toy]
    splits = prepare(files(tmp_path, train=toy + variants), seed=0)
    assert sum(map(len, splits.sets.values())) == len(toy)
    assert "attacked variants in the train data" in splits.notes[1]
    with pytest.raises(InputError, match="test data has no labelled original"):
        prepare(files(tmp_path, train=toy[20:], test=variants[:20]), seed=0)


def test_files_of_one_name_get_distinct_names(tmp_path):
    paths = [tmp_path / name for name in ("a/x.jsonl", "a/x-3.jsonl", "b/x.jsonl", "c/x.jsonl")]
    for path in paths:
        write_examples(toy_examples()[:1], path)
    assert [s.name for s in read_sources(map(str, paths))] == ["x", "x-3", "x-2", "x-4"]


def test_the_target_and_the_clean_dev_questions_may_outnumber_dev(tmp_path):
    toy = toy_examples()
    data = files(tmp_path, train=toy[120:], dev=toy[20:120], test=toy[:20], target=bundled_sample())
    few = prepare(replace(data, dev_limit=10), seed=0)
    assert (len(few.target), few.clean_dev) == (10, [])
    many = prepare(replace(data, dev_limit=10, target_limit=70, keep_questions=60), seed=0)
    assert (len(many.target), len(many.clean_dev), many.sets["dev"]) == (70, 60, few.sets["dev"])
    assert {e.id for e in many.clean_dev} <= {e.id for e in toy[20:120]}
    assert many.tests == few.tests


def test_a_run_with_a_target_is_another_run():
    toy, targets = toy_examples(), (None, bundled_sample())
    plain, aimed = (prepare(DataSettings(), 0, train=toy, target=target) for target in targets)
    assert "the target has changed" in differences(plain.digests(), aimed.digests())
