"""BayesAugment: a Gaussian process and the upper confidence bound, on Ax.

Ax cannot restore a seeded search from its own files, so nothing is kept in Ax: each question is
put to a new experiment that holds the trials so far.
"""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ax.core as ax
import pandas as pd
import torch
from ax.adapter.registry import Generators
from ax.adapter.transforms.standardize_y import StandardizeY
from ax.generators.torch.botorch_modular.surrogate import SurrogateSpec
from ax.generators.torch.botorch_modular.utils import ModelConfig, fit_botorch_model
from ax.utils.common.logger import set_stderr_log_level
from ax.utils.common.random import with_rng_seed
from botorch.acquisition.monte_carlo import qUpperConfidenceBound
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from botorch.sampling.normal import SobolQMCNormalSampler

from advqa.core.seeding import generator
from advqa.search.methods.method import Method, by_standing
from advqa.search.trial import Levels, Outcome, Point

# The bound is the mean plus sqrt(BETA) standard deviations.
BETA = 1.0
# Rough optima of the fit and of the bound: converging both takes seconds for each proposal.
FIT_STEPS = 15
OPTIMIZER = {
    "num_restarts": 3,
    "raw_samples": 64,
    "retry_on_optimization_warning": False,
    "options": {"maxiter": 8, "init_batch_limit": 128, "sample_around_best": True},
}
SAMPLES = 64
# A proposal this near to a finished trial would teach nothing, and is moved by JITTER.
NEAR = 0.01
JITTER = 0.1


class QuickGP(SingleTaskGP):
    """BoTorch's standard Gaussian process, under a name that selects the fit below."""


@fit_botorch_model.register(QuickGP)  # type: ignore[untyped-decorator]
def _fit(model: QuickGP, mll_class: Any, mll_options: object = None) -> None:
    likelihood = mll_class(model.likelihood, model).train()
    fit_gpytorch_mll_scipy(likelihood, options={"maxiter": FIT_STEPS})
    likelihood.eval()


class BayesSearch(Method):
    """Sobol points at first, then the point with the highest bound among the likely feasible."""

    def __init__(self, levels: Levels, seed: int, initial: int) -> None:
        super().__init__(levels, seed)
        self._axes = [f"x{index}" for index in range(len(levels))]
        self._initial = initial

    def ask(self, count: int) -> list[Point]:
        if not self._has_model():
            seed = generator(self._seed, "sobol").getrandbits(31)
            engine = torch.quasirandom.SobolEngine(len(self._axes), scramble=True, seed=seed)
            drawn = engine.draw(len(self._points) + count, dtype=torch.float64)
            return [tuple(row) for row in drawn[-count:].tolist()]
        with self._fitted() as model:
            run = model.gen(count, model_gen_options={"optimizer_kwargs": OPTIMIZER})
        points: list[Point] = []
        for index in range(count):
            # Ax merges equal proposals, so it may return fewer than were asked for.
            parameters = run.arms[index % len(run.arms)].parameters
            points.append(self._apart(tuple(parameters[axis] for axis in self._axes), points))
        return points

    def ranking(self) -> list[int]:
        """By posterior mean, which discounts a lucky score by what its neighbours scored."""
        if not self._has_model():
            return by_standing(self._outcomes)
        with self._fitted() as model:
            means, _ = model.predict([ax.ObservationFeatures(self._named(p)) for p in self._points])
        slacks = means.get("slack", [None] * len(self._points))
        beliefs = zip(self._outcomes, means["reward"], slacks, strict=True)
        return by_standing([seen and Outcome(reward, slack) for seen, reward, slack in beliefs])

    def _has_model(self) -> bool:
        return len(self._points) >= self._initial and any(self._outcomes)

    def _apart(self, point: Point, batch: list[Point]) -> Point:
        draw = generator(self._seed, "jitter", len(self._points) + len(batch))
        if any(math.dist(point, other) < NEAR for other in self._points + batch):
            # Reflected at the faces of the cube, where most repeated proposals lie.
            point = tuple(1 - abs(1 - abs(draw.gauss(x, JITTER))) for x in point)
        return tuple(min(max(x, 0.0), 1.0) for x in point)

    def _named(self, point: Point) -> dict[str, Any]:
        return dict(zip(self._axes, point, strict=True))

    def _observations(self) -> dict[str, list[float]]:
        """Each metric at each point. A failure counts as the worst value, to steer away from it."""
        observations = {}
        for name in ("reward", "slack"):
            column = [getattr(its, name) if its else None for its in self._outcomes]
            if known := [value for value in column if value is not None]:
                observations[name] = [min(known) if value is None else value for value in column]
        return observations

    @contextmanager
    def _fitted(self) -> Iterator[Any]:
        """Ax's model of the trials so far; inside the block, Ax is seeded and quiet."""
        set_stderr_log_level(logging.ERROR)
        seed = generator(self._seed, "model", len(self._points)).getrandbits(31)
        with with_rng_seed(seed), warnings.catch_warnings(action="ignore"):
            observations = self._observations()
            experiment = _experiment(self._axes, list(observations))
            rows = []
            for index, point in enumerate(self._points):
                trial = experiment.new_trial().add_arm(ax.Arm(self._named(point)))
                trial.mark_completed(unsafe=True)
                rows += [
                    {
                        "trial_index": index,
                        "arm_name": trial.arms[0].name,
                        "metric_name": name,
                        "metric_signature": name,
                        "mean": values[index],
                        "sem": math.nan,
                    }
                    for name, values in observations.items()
                ]
            yield Generators.BOTORCH_MODULAR(
                experiment=experiment,
                data=ax.Data(df=pd.DataFrame(rows)),
                # Ax's other default transforms depend on the reward's units or clip it.
                transforms=[StandardizeY],
                botorch_acqf_class=qUpperConfidenceBound,
                botorch_acqf_options={
                    "beta": BETA,
                    "sampler": SobolQMCNormalSampler(torch.Size([SAMPLES])),
                },
                surrogate_spec=SurrogateSpec([ModelConfig(QuickGP)]),
            )


def _experiment(axes: list[str], metrics: list[str]) -> Any:
    names = {name: name for name in metrics}
    goal = ax.Objective("reward", metric_name_to_signature=names)
    limits = [
        ax.OutcomeConstraint(f"{m} >= 0", metric_name_to_signature=names) for m in metrics[1:]
    ]
    return ax.Experiment(
        ax.SearchSpace([ax.RangeParameter(axis, ax.ParameterType.FLOAT, 0, 1) for axis in axes]),
        optimization_config=ax.OptimizationConfig(objective=goal, outcome_constraints=limits),
        tracking_metrics=[ax.Metric(name) for name in metrics],
    )
