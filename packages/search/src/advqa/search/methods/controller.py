"""AutoAugment: an LSTM controller that emits one choice per axis, trained by REINFORCE."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import torch
from torch import Tensor, nn

from advqa.core.seeding import generator
from advqa.search.methods.method import Method
from advqa.search.settings import UPDATE_EVERY
from advqa.search.spaces import PROBABILITIES, level
from advqa.search.trial import Levels, Outcome, Point, standing

HIDDEN = 100
LEARNING_RATE = 0.005
# With much less, the controller settles early on a policy that is only locally best.
ENTROPY_WEIGHT = 0.12
WINDOW = 50  # The latest trials, which make the moving baseline.


class Controller(nn.Module):
    """One LSTM cell. Each step reads the last choice and gives a distribution over the next."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(HIDDEN, HIDDEN)
        self.embeddings = nn.ModuleList(nn.Embedding(size, HIDDEN) for size in sizes)
        self.heads = nn.ModuleList(nn.Linear(HIDDEN, size) for size in sizes)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def forward(
        self, count: int, choose: Callable[[int, Tensor], Tensor]
    ) -> list[tuple[Tensor, Tensor]]:
        """Each step's choices [count] and log-probabilities [count, size].

        `choose(step, log_probabilities)` makes the choices.
        """
        steps, state, last = [], None, torch.zeros(count, HIDDEN)
        for step, (head, embedding) in enumerate(zip(self.heads, self.embeddings, strict=True)):
            state = self.cell(last, state)
            log_probabilities = head(state[0]).log_softmax(-1)
            choices = choose(step, log_probabilities)
            last = embedding(choices)
            steps.append((choices, log_probabilities))
        return steps


class ControllerSearch(Method):
    """A continuous axis is cut into the paper's six values from 0 to 1."""

    def __init__(self, levels: Levels, seed: int) -> None:
        super().__init__(levels, seed)
        self._grids = [
            PROBABILITIES if count is None else tuple((i + 0.5) / count for i in range(count))
            for count in levels
        ]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(generator(seed, "controller").getrandbits(31))
            self._controller = Controller([len(grid) for grid in self._grids])
        self._optimizer = torch.optim.Adam(self._controller.parameters(), LEARNING_RATE)

    @torch.inference_mode()
    def ask(self, count: int) -> list[Point]:
        draws = [generator(self._seed, "sample", len(self._points) + i) for i in range(count)]

        def sample(step: int, log_probabilities: Tensor) -> Tensor:
            rows = zip(draws, log_probabilities.exp().tolist(), strict=True)
            return torch.tensor([draw.choices(range(len(row)), row)[0] for draw, row in rows])

        columns = [choices.tolist() for choices, _ in self._controller(count, sample)]
        return [
            tuple(grid[choice] for grid, choice in zip(self._grids, row, strict=True))
            for row in zip(*columns, strict=True)
        ]

    def tell(self, point: Point, outcome: Outcome | None) -> None:
        super().tell(point, outcome)
        if len(self._points) % UPDATE_EVERY:
            return
        advantages = torch.tensor(_advantages(self._outcomes[-WINDOW:])[-UPDATE_EVERY:])
        points = self._points[-UPDATE_EVERY:]
        steps = self._controller(
            len(points),
            lambda step, _: torch.tensor([level(p[step], len(self._grids[step])) for p in points]),
        )
        chosen = torch.cat([logs.gather(1, choices[:, None]) for choices, logs in steps], dim=1)
        every = torch.cat([logs for _, logs in steps], dim=1)
        entropies = -(every.exp() * every).sum(1)
        loss = -(advantages * chosen.sum(1) + ENTROPY_WEIGHT * entropies).mean()
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()


def _advantages(outcomes: Sequence[Outcome | None]) -> list[float]:
    """From -1 to 1: the share of the others that each outcome beats, less the share it loses to.

    Ranks make the baseline a moving median, free the learning rate from the reward's units, and
    give a broken constraint and a failure their place without a penalty weight.
    """
    keys = [standing(outcome) if outcome else (-math.inf, 0.0) for outcome in outcomes]
    return [fmean((key > other) - (key < other) for other in keys) for key in keys]
