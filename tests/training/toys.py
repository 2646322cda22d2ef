"""Small readers and data for the training tests."""

import random
import re
from dataclasses import replace

import torch
from tiny import save_tiny_model

from advqa.core import Answer, Example
from advqa.core.edits import as_variant
from advqa.reader import Reader

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}


def save_toy_model(folder, **config):
    # Weights larger than BERT's, so that the output depends visibly on the input.
    return save_tiny_model(folder, initializer_range=0.1, **config)


def load(folder, **settings):
    defaults = {"abstain": "never", "precision": "fp32", "device": "cpu"}
    return Reader.load(folder, **defaults | settings)


def toy_examples(count, seed=0, unlabelled_every=0):
    """Find the digit among letters. Each of two domains has its own half of the alphabet."""
    draw = random.Random(seed)
    examples = []
    for number in range(count):
        domain = ("early", "late")[number % 2]
        letters = "abcdefghijklm" if domain == "early" else "nopqrstuvwxyz"
        words = draw.choices(letters, k=draw.randint(4, 14))
        place = draw.randrange(len(words))
        words[place] = str(draw.randrange(10))
        labelled = not unlabelled_every or number % unlabelled_every > 0
        answers = (Answer(words[place], 2 * place),) if labelled else ()
        examples.append(
            Example(f"q{number}", "?", " ".join(words), answers, labelled=labelled, domain=domain)
        )
    return examples


def with_other_sentences(examples):
    """Each passage gets a second sentence, which holds no digit."""
    others = (re.sub(r"\d", "a", e.context) for e in toy_examples(len(examples), seed=7))
    return [replace(e, context=f"{e.context} .\n\n{next(others)}") for e in examples]


def inputs_of(reader, windows):
    return {name: torch.from_numpy(x) for name, x in reader.windower.pad(list(windows)).items()}


def labelled(reader, examples, right):
    """With the word that the model would start at as the answer, or one that it would not pick."""
    for example in examples:
        (window,) = reader.windower.cut(example)
        output = reader.model(**inputs_of(reader, [window]))
        allowed = [*range(window.context_start, len(window) - 1), window.null_index]
        start, end = (int(x[0, allowed].argmax()) for x in (output.start_logits, output.end_logits))
        words = example.context.split()
        for place in range(len(words)):
            if place == start if right else place not in (start, end):
                yield replace(example, answers=(Answer(words[place], 2 * place),))
                break


def mixture(reader):
    clean = list(labelled(reader, toy_examples(40), right=True))
    return clean, [as_variant(replace(e, question="a"), "typo") for e in toy_examples(40, seed=1)]


def weights(reader):
    return torch.cat([value.detach().flatten() for value in reader.model.parameters()])


def assert_same_update(actual, expected, untrained):
    """The two differ by under a thousandth of the distance that training moved the weights.

    A softmax cancels some biases. Their gradient is rounding noise, which Adam scales up, so they
    are not compared.
    """
    cancelled = ("key.bias", "layer.1.output.LayerNorm.bias", "qa_outputs.bias")
    parameters = untrained.model.named_parameters()
    compared = torch.cat(
        [torch.full([p.numel()], not n.endswith(cancelled)) for n, p in parameters]
    )
    moved = (expected - weights(untrained))[compared].norm()
    difference = (actual - expected)[compared].norm()
    assert difference < 1e-3 * moved, f"they differ by {difference}, and moved by {moved}"
