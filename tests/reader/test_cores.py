"""Reading on a CPU: a window for each core, and bf16's packed matrices."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from advqa.core import bundled_sample
from advqa.reader import Reader
from advqa.reader.backends import Plan

EXAMPLES = bundled_sample()[:8]


@pytest.fixture
def reader(tiny_model):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield Reader.load(tiny_model, abstain="never", precision="bf16", device="cpu")
    torch.set_num_threads(before)


def first_logits(reader):
    return next(reader.logits([next(reader.windower.cut(EXAMPLES[0]))]))[1]


def test_many_windows_get_a_core_each_and_one_gets_all(reader):
    seen = []
    reader.model.qa_outputs.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
    reader.predict(EXAMPLES)
    assert set(seen) == {1}
    first_logits(reader)
    with ThreadPoolExecutor(1) as later:
        later.submit(first_logits, reader)
    assert seen[-2:] == [2, 2]


def test_a_model_in_training_answers_without_dropout_and_stays_in_training(reader):
    wanted = reader.predict(EXAMPLES)
    reader.model.train()
    assert reader.predict(EXAMPLES) == wanted
    assert all(module.training for module in reader.model.modules())


def test_bf16_gives_nearly_the_logits_of_fp32(reader, tiny_model):
    exact = first_logits(Reader.load(tiny_model, abstain="never", precision="fp32"))
    assert 0 < np.abs(first_logits(reader) - exact).mean() < 0.03 * exact.std()


@pytest.mark.parametrize(
    "change",
    [
        lambda weight: weight.detach()[0, 5].add_(9),
        lambda weight: weight.data.neg_(),
        lambda weight: setattr(weight, "data", -weight.data),
    ],
)
def test_changed_weights_are_read_at_once(reader, change, tmp_path):
    before = first_logits(reader)
    change(reader.model.qa_outputs.weight)
    reader.save(tmp_path)
    wanted = first_logits(Reader.load(tmp_path, precision="bf16", device="cpu"))
    assert (wanted != before).any()
    np.testing.assert_array_equal(first_logits(reader), wanted)


def test_reading_that_is_given_up_leaves_no_work_and_no_thread():
    read, threads = [], threading.active_count()
    reading = Plan(1, cores=2).map(lambda rows: read.append(rows) or time.sleep(0.01), [1] * 1000)
    next(reading)
    reading.close()
    assert len(read) < 1000
    assert threading.active_count() == threads
