"""Teaching a reader's screen which sentences were planted. The model is only read."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from advqa.core import Example
from advqa.core.progress import progress
from advqa.reader import Reader
from advqa.reader.backends import Logits
from advqa.reader.backends.torch import TorchBackend, inner_vectors
from advqa.reader.screen import Screen
from advqa.reader.windows import Window

log = logging.getLogger(__name__)
VARIANTS = 1500  # To learn from. More gain little.
PENALTY = 1000.0  # Of the logistic fit: 1 / C.
SUSPECT = -0.4  # The log-odds from which a sentence is suspect.
FALSE_ALARMS = 0.05  # The largest share of dev's answering sentences that may be suspect.


def fit_screen(reader: Reader, variants: Sequence[Example], clean: Sequence[Example]) -> None:
    """Give the reader a screen for what was inserted into `variants`. `clean` is held out.

    Variants without an insertion teach it that a noisy question makes no sentence suspect.
    """
    vectors, labels = [], []
    for example, window, states in _read(reader, variants):
        starts, ends = window.offsets.T
        planted = np.zeros(len(starts), dtype=bool)
        for span in example.inserted:
            planted |= (starts >= span.start) & (ends <= span.end)
        # Neighbours are much alike. The answering sentence is the hardest to tell from a plant.
        taken = np.arange(len(planted)) % np.where(planted | _answering(window), 3, 9) == 0
        vectors.append(states[taken])
        labels += planted[taken].tolist()
    if len(set(labels)) < 2:
        log.warning("the model gets no screen: no sentence was planted, or it hides its layers")
        return
    scaler = StandardScaler(copy=False)
    fit = LogisticRegression(C=1 / PENALTY, tol=1e-3)
    fit.fit(scaler.fit_transform(np.concatenate(vectors)), labels)
    weights = fit.coef_[0] / scaler.scale_
    bias = fit.intercept_[0] - weights @ scaler.mean_
    honest = [
        states[_answering(window)].mean(0) @ weights + bias
        for _, window, states in _read(reader, clean)
        if window.answer
    ]
    threshold = max(SUSPECT, np.quantile(honest or [SUSPECT], 1 - FALSE_ALARMS))
    screen = Screen(weights.tolist(), float(bias - threshold))
    reader.defences = replace(reader.defences, screen=screen)


def _answering(window: Window) -> np.ndarray:
    """For each context token, whether it is in the sentence where the answer starts."""
    first = window.sentences[window.answer[0] - window.context_start] if window.answer else -1
    return np.asarray(window.sentences == first)


def _read(reader: Reader, examples: Sequence[Example]) -> Iterator[tuple[Example, Window, Logits]]:
    """Each example's window with the answer, and the vectors of its context tokens."""
    backend, settings = TorchBackend(reader.model.eval()), reader.settings
    cut = (reader.windower.cut(example) for example in examples)
    windows = [max(own, key=lambda window: bool(window.answer)) for own in cut]

    def read(rows: list[int]) -> tuple[int, torch.Tensor | None]:
        inputs = backend.tensors(reader.windower.pad([windows[rows[0]]]))
        with backend.reading(settings):
            return rows[0], inner_vectors(backend.model(**inputs, output_hidden_states=True))

    plan = replace(backend.plan(settings), tokens=1)
    with progress("Fitting the screen", len(examples)) as advance:
        for row, states in plan.map(read, list(map(len, windows))):
            if states is not None:
                yield examples[row], windows[row], states[0, windows[row].context].cpu().numpy()
            advance(1)
