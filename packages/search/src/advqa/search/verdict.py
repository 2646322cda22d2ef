"""Deciding whether any rival beats the default by more than noise."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from advqa.search.trial import Outcome, Trial, standing

Row = Sequence[Outcome]


class Verdict(NamedTuple):
    """`winner` is the index of the chosen rival, or None for the default."""

    winner: int | None
    reason: str


def trade_off_front(trials: Sequence[Trial]) -> tuple[Trial, ...]:
    """The trials that no other beats in both reward and slack, by rising reward."""
    scored = [
        (trial.outcome.reward, trial.outcome.slack, trial)
        for trial in trials
        if trial.outcome and trial.outcome.slack is not None
    ]
    front, best_slack = [], -math.inf
    for _, slack, trial in sorted(scored, key=lambda item: item[:2], reverse=True):
        if slack > best_slack:
            front.append(trial)
            best_slack = slack
    return tuple(reversed(front))


def decide(
    default: Row | None,
    rivals: Sequence[Row],
    confidence: float | None,
    subject: str,
    favourite: int | None = None,
    earlier: Sequence[float] = (),
) -> Verdict:
    """Keep the default unless a rival is clearly better, or keeps a constraint it clearly breaks.

    Args:
        default: Its outcome with each seed; None if it failed.
        rivals: Their outcomes with the same seeds.
        subject: What is being chosen, for the sentence.
        favourite: The rival to put forward, if not the one with the best mean.
        earlier: The default's and each rival's reward in the short trials, whose seed was another.
    """
    kept, chosen = f"Kept the default {subject}", f"Chose the searched {subject}"
    if not rivals:
        return Verdict(None, f"{kept}: no other candidate was scored.")
    means = [_mean(row) for row in rivals]
    best = max(range(len(rivals)), key=lambda index: standing(means[index]))
    outscored = any(mean.reward > means[best].reward for mean in means)
    title = "best challenger that keeps the constraint" if outscored else "best challenger"
    if favourite is not None and favourite != best and means[favourite].feasible:
        best, title = favourite, "challenger that the method ranks first"
    rival = means[best]
    if default is None:
        caveat = "" if rival.feasible else ", but no candidate kept the constraint"
        return Verdict(best, f"{chosen}: the default's trial failed{caveat}.")
    base, rows = _mean(default), [default, *rivals]
    shortfall = -(base.slack or 0.0)
    broken = (
        shortfall > NormalDist().inv_cdf(confidence or 0.5) * base.slack_error and not base.feasible
    )
    if not broken and not rival.feasible:
        return Verdict(None, f"{kept}: every challenger broke the constraint.")
    if rival.feasible and broken:
        return Verdict(
            best,
            f"{chosen}: it keeps the constraint, which the default misses by {shortfall:.3g} "
            f"(reward {rival.reward:.4g} against {base.reward:.4g}).",
        )
    if not rival.feasible:
        missed = -(rival.slack or 0.0)
        margin, _ = _margin([[o.slack or 0.0 for o in row] for row in rows], None, confidence)
        if shortfall - missed > margin:
            reason = f"{chosen}: no candidate kept the constraint, and it is clearly the nearest"
            return Verdict(best, f"{reason} (it misses by {missed:.3g}).")
        reason = f"{kept}: no candidate kept the constraint, and none is clearly nearer to it"
        return Verdict(None, f"{reason} (the default misses by {shortfall:.3g}).")
    error = lead_error(base, rival)
    margin, source = _margin([[o.reward for o in row] for row in rows], error, confidence, earlier)
    lead = rival.reward - base.reward
    scores = f"{rival.reward:.4g} against the default's {base.reward:.4g}"
    noise = f"noise explains a lead of up to {margin:.3g}, judged by {source}"
    if lead > margin:
        noise = noise if confidence else "the lead was not tested against noise"
        return Verdict(best, f"{chosen}: it scored {scores}, and {noise}.")
    if lead <= 0:
        return Verdict(None, f"{kept}: the {title} scored {scores}.")
    found = "the search found only noise"
    return Verdict(None, f"{kept}: {found}. The {title} scored {scores}, and {noise}.")


def lead_error(first: Outcome, second: Outcome) -> float | None:
    """The standard error of the difference in reward, where the outcomes tell."""
    if len(first.resamples) == len(second.resamples) > 1:
        return stdev(b - a for a, b in zip(first.resamples, second.resamples, strict=True))
    if first.error is None or second.error is None:
        return None
    return math.hypot(first.error, second.error)


def _mean(row: Row) -> Outcome:
    slacks = [outcome.slack for outcome in row if outcome.slack is not None]
    errors = [outcome.error for outcome in row if outcome.error is not None]
    return Outcome(
        fmean(outcome.reward for outcome in row),
        fmean(slacks) if slacks else None,
        error=math.hypot(*errors) / len(row) if len(errors) == len(row) else None,
        slack_error=math.hypot(*(outcome.slack_error for outcome in row)) / len(row),
        resamples=[fmean(draw) for draw in zip(*(o.resamples for o in row), strict=False)],
    )


def _margin(
    table: list[list[float]],
    error: float | None,
    confidence: float | None,
    earlier: Sequence[float] = (),
) -> tuple[float, str]:
    """The lead over row 0 that the luckiest other row stays below, and what tells us so.

    `table` has a row for each candidate and a column for each seed. `error` is the standard error
    of a lead, where the objective gave one. The test is one-sided, with Bonferroni's correction.
    """
    if confidence is None:
        return 0.0, ""
    rivals, seeds = len(table) - 1, len(table[0])
    probability = 1 - (1 - confidence) / rivals
    normal = NormalDist().inv_cdf(probability)
    source = f"{seeds} new seeds"
    if seeds == 1 and len(earlier) == len(table):
        # The short trials show what a seed does to a lead, but chose the rivals, so add nothing
        # to the lead itself.
        table = [[reward, *row] for reward, row in zip(earlier, table, strict=True)]
        source = "the change from the first round to the finals"
    elif seeds == 1 and error is not None:
        return normal * error, "the reward's standard error alone, as no other seed was tried"
    elif seeds == 1:
        # Nothing separates noise from effect, so all of the spread must count as noise.
        spread = stdev(row[0] for row in table)
        return normal * math.sqrt(2) * spread, "the spread of all trials, as none was repeated"
    from scipy.stats import t  # Slow to import.

    # What a seed does to all candidates alike cancels in a comparison.
    shifts = [fmean(column) for column in zip(*table, strict=True)]
    freedom = rivals * (len(shifts) - 1)
    centred = [[value - shift for value, shift in zip(row, shifts, strict=True)] for row in table]
    variance = sum((value - fmean(row)) ** 2 for row in centred for value in row) / freedom
    margin = float(t.ppf(probability, freedom)) * math.sqrt(2 * variance / seeds)
    if error is None:
        return margin, source
    return max(margin, normal * error), f"the reward's standard error and {source}"
