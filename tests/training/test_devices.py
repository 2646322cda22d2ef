"""What a Mac and a second GPU need, against stand-ins that follow torch's source."""

from contextlib import contextmanager

import pytest
import torch
from torch.nn import functional
from training.toys import inputs_of, load, toy_examples

from advqa.training import TrainSettings
from advqa.training.model import student
from advqa.training.model.objectives import seed_device


def test_frozen_layers_keep_their_dropout_without_the_mps_kernel(tiny_model, monkeypatch):
    attention = functional.scaled_dot_product_attention

    def as_on_mps(*tensors, dropout_p=0.0, **options):
        if dropout_p and not any(tensor.requires_grad for tensor in tensors):
            raise NotImplementedError("no dropout")
        return attention(*tensors, dropout_p=dropout_p, **options)

    def two_passes(device_type):
        monkeypatch.setattr(type(reader.model), "device", torch.device(device_type))
        settings = TrainSettings(freeze_layers=2, dropout=0, attention_dropout=0.5)
        model = student.make_student(reader.model, settings, packed=False)
        return [model(**inputs).start_logits for _ in range(2)]

    reader = load(tiny_model)
    monkeypatch.setattr(type(reader.model), "train", torch.nn.Module.train)  # Seeks no kernels.
    inputs = inputs_of(reader, reader.windower.cut(toy_examples(1)[0]))
    monkeypatch.setattr(functional, "scaled_dot_product_attention", as_on_mps)
    with pytest.raises(NotImplementedError):
        two_passes("cuda")
    assert not torch.equal(*two_passes("mps"))


def test_the_models_own_gpu_is_seeded_and_not_the_current_one(monkeypatch):
    current, seeds = [0], {}

    @contextmanager
    def make_current(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", make_current)
    monkeypatch.setattr(torch.cuda, "manual_seed", lambda seed: seeds.update({current[-1]: seed}))
    with torch.random.fork_rng([]):
        seed_device(torch.device("cuda:1"), 5)
    assert (seeds, current) == ({1: 5}, [0])
