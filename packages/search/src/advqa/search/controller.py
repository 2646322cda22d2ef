"""AutoAugment: an LSTM controller that emits one choice per axis, trained by REINFORCE."""

import statistics
from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor, nn

from advqa.core.seeding import generator
from advqa.search.spaces import PROBABILITIES, Levels, Point, level
from advqa.search.trial import Outcome

HIDDEN = 100
LEARNING_RATE = 2e-3
ENTROPY_WEIGHT = 0.02
# The moving baseline is the mean of this many of the latest rewards.
WINDOW = 30
MAX_ADVANTAGE = 3.0


class Controller(nn.Module):
    """One LSTM cell. Each step reads the last choice and gives a distribution over the next."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(HIDDEN, HIDDEN)
        self.embeddings = nn.ModuleList(nn.Embedding(size, HIDDEN) for size in sizes)
        self.heads = nn.ModuleList(nn.Linear(HIDDEN, size) for size in sizes)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def forward(self, choose: Callable[[int, Tensor], int]) -> list[tuple[int, Tensor]]:
        """Each step's choice and log-probabilities; `choose(step, those)` makes the choice."""
        steps, state, last = [], None, torch.zeros(HIDDEN)
        for step, (head, embedding) in enumerate(zip(self.heads, self.embeddings, strict=True)):
            state = self.cell(last, state)
            log_probabilities = head(state[0]).log_softmax(-1)
            choice = choose(step, log_probabilities)
            last = embedding(torch.tensor(choice))
            steps.append((choice, log_probabilities))
        return steps


class ControllerSearch:
    """A continuous axis is cut into the paper's six values from 0 to 1."""

    def __init__(self, levels: Levels, seed: int) -> None:
        self._grids = [
            PROBABILITIES if count is None else tuple((i + 0.5) / count for i in range(count))
            for count in levels
        ]
        self._seed = seed
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(generator(seed, "controller").getrandbits(31))
            self._controller = Controller([len(grid) for grid in self._grids])
        self._optimizer = torch.optim.Adam(self._controller.parameters(), LEARNING_RATE, fused=True)
        self._outcomes: list[Outcome | None] = []
        self._recent: deque[Outcome] = deque(maxlen=WINDOW)

    def ask(self, count: int) -> list[Point]:
        return [self._sample(len(self._outcomes) + index) for index in range(count)]

    def tell(self, point: Point, outcome: Outcome | None) -> None:
        self._outcomes.append(outcome)
        advantage = self._advantage(outcome)
        steps = self._controller(lambda step, _: level(point[step], len(self._grids[step])))
        log_probability = torch.stack([logs[choice] for choice, logs in steps]).sum()
        every = torch.cat([logs for _, logs in steps])
        entropy = -(every.exp() * every).sum()
        self._optimizer.zero_grad()
        (-advantage * log_probability - ENTROPY_WEIGHT * entropy).backward()
        self._optimizer.step()
        if outcome:
            self._recent.append(outcome)

    def estimates(self) -> list[Outcome | None]:
        return list(self._outcomes)

    @torch.no_grad()
    def _sample(self, number: int) -> Point:
        draw = generator(self._seed, "sample", number)
        steps = self._controller(
            lambda _, logs: draw.choices(range(len(logs)), logs.exp().tolist())[0]
        )
        return tuple(grid[choice] for grid, (choice, _) in zip(self._grids, steps, strict=True))

    def _advantage(self, outcome: Outcome | None) -> float:
        """The lead over the baseline in standard deviations, so the reward's units do not matter.

        A broken constraint is judged by its slack alone, and never earns more than a kept one.
        """
        if outcome is None:
            return -1.0
        if outcome.feasible:
            rewards = [other.reward for other in self._recent if other.feasible]
            share_broken = 1 - len(rewards) / max(len(self._recent), 1)
            return _standardised(outcome.reward, rewards) + 2 * share_broken
        slacks = [other.slack or 0.0 for other in self._recent if not other.feasible]
        share_kept = 1 - len(slacks) / max(len(self._recent), 1)
        return _standardised(outcome.slack or 0.0, slacks) - 2 * share_kept


def _standardised(value: float, others: list[float]) -> float:
    spread = statistics.pstdev([*others, value])
    score = (value - statistics.fmean(others)) / spread if spread else 0.0
    return min(max(score, -MAX_ADVANTAGE), MAX_ADVANTAGE)
