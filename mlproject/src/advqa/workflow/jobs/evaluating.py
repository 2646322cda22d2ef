"""`evaluate`: scores with intervals on several data sets."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.predictions import write_predictions
from advqa.core.sources import Data, Source, dvc_version, read_one, read_sources
from advqa.core.splits import without_overlap
from advqa.core.storage import write_json
from advqa.evaluation import Scores, compare, score
from advqa.evaluation.scores import METRICS, macro_average
from advqa.evaluation.scoring import choose_scorer
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.inputs.attack_sets import confidence_by_kind
from advqa.workflow.inputs.generation import label_caveat
from advqa.workflow.inputs.models import described, load_reader, predictor, translate_test
from advqa.workflow.inputs.null_threshold import tunable, tune_threshold
from advqa.workflow.jobs.comparing import FILE_NAME, FORMAT
from advqa.workflow.reports.confidence import confidence_plots, named_confidence
from advqa.workflow.run_folder import RunFolder
from advqa.workflow.tracking.tracker import tracked

log = logging.getLogger(__name__)


def evaluate(
    config: Config,
    data: Data,
    out: str | Path | None = None,
    *,
    reader: Reader | None = None,
    scorer: str = "auto",
    limit: int | None = None,
    dev: Data | None = None,
    zero_shot: str | None = None,
) -> dict[str, Any]:
    """Predict and score. `exact` and `f1` at the top are the macro average over the sets.

    Args:
        data: A file, several, or a list of examples.
        out: A folder for the predictions and the per-question scores that `compare` reads.
        reader: Stands in for `config.model`, and stays as it is.
        dev: Data on which the null threshold is tuned first.
        zero_shot: A multilingual model that answers the same questions without translation.
    """
    config, language = described(config, reader), config.translation.language
    sources = read_sources(data, limit=limit, seed=config.seed, **config.data.reading)
    require(sources, "there is no data to evaluate on")
    scorers = {s.name: _scorer(s, scorer, language) for s in sources}
    translations = {s.name: translate_test(config.translation, s.examples) for s in sources}
    tuning = read_one(dev, **config.data.reading).examples if dev else None
    folder = RunFolder(out, "evaluate") if out else None
    if folder:
        folder.check()
    reader = copy(reader) if reader else load_reader(config)
    rival = load_reader(config, zero_shot) if zero_shot else None
    if tuning:
        require(
            tunable(reader, tuning),
            "--dev needs a model that abstains, and both answerable and unanswerable questions",
        )
        _warn_of_overlap(tuning, sources)
        for model in filter(None, (reader, rival)):
            tune_threshold(model, tuning, exact=True)

    claim = folder.claimed() if folder else nullcontext()
    with claim, tracked(config, "evaluate", folder.path if folder else None) as tracker:
        scores, sets = {}, {}
        for source in sources:
            name, examples, translation = source.name, source.examples, translations[source.name]
            predictions = predictor(reader, translation)(examples)
            scores[name] = result = score(examples, predictions, scorers[name], language)
            sets[name] = detailed(result) | label_caveat(examples)
            how = {"scorer": scorers[name], "language": language}
            sets[name]["confidence"] = confidence_by_kind(examples, predictions, reader, **how)
            if translation:
                sets[name]["translation"] = asdict(translation.counts)
                sets[name]["translation"]["signature"] = translation.signature
            if rival:
                other = score(examples, rival.predict(examples), scorers[name], language)
                change = asdict(compare(result, other))
                sets[name]["zero_shot"] = {"model": zero_shot, **other.summary(), "change": change}
            if folder:
                write_predictions(predictions, folder.path / "predictions" / f"{name}.json")
            version = dvc_version(source.location)
            tracker.dataset(name, "test", result.signature["data"], source.location, version)
            tracker.metrics({f"{name}/{metric}": sets[name][metric] for metric in METRICS})

        summary = sets[sources[0].name] if len(sets) == 1 else _macro(list(scores.values()))
        summary = {**summary, "model": config.model, "reader": reader.settings.saved()}
        summary["sets"] = sets
        if labels := label_caveat(example for source in sources for example in source.examples):
            summary |= labels
            log.warning("%s", labels["caveat"])
        tracker.metrics({f"test/{metric}": summary[metric] for metric in METRICS})
        # The keys of `harden` and `audit`, which are for the first set too.
        first = sources[0].name
        attacked = scorers[first] in ("addsent", "positional")
        tracker.metrics({f"test/{'robust' if attacked else 'clean'}_f1": scores[first].f1})
        if folder:
            kept = {name: result.to_dict() for name, result in scores.items()}
            write_json(folder.path / FILE_NAME, {"format": FORMAT, **summary, "scores": kept})
            plots = confidence_plots(named_confidence(sets), folder.path / "plots")
            for path in [folder.path / FILE_NAME, *plots.values()]:
                tracker.file(path)
    return summary


def detailed(scores: Scores) -> dict[str, Any]:
    """The summary, with F1 by question type and by domain."""
    summary = scores.summary()
    for key in ("question_type", "domain"):
        summary[f"by_{key}"] = {
            name: {"total": part.total, "exact": part.exact, "f1": part.f1}
            | {"interval": asdict(part.interval())}
            for name, part in scores.by(key).items()
        }
    return summary


def _warn_of_overlap(dev: Sequence[Example], sources: Sequence[Source]) -> None:
    for source in sources:
        if shared := len(source.examples) - len(without_overlap(source.examples, dev)):
            log.warning(
                "%d of the %d questions in %s overlap --dev, on which the threshold is tuned, so "
                "the score is too high",
                *(shared, len(source.examples), source.location),
            )


def _scorer(source: Source, scorer: str, language: str | None) -> str:
    try:
        return choose_scorer(source.examples, source.scorer(scorer), language)
    except InputError as error:
        raise InputError(f"{source.location}: {error}") from error


def _macro(sets: list[Scores]) -> dict[str, Any]:
    averages = {metric: macro_average(sets, metric) for metric in METRICS}
    return {metric: average.value for metric, average in averages.items()} | {
        "total": sum(scores.total for scores in sets),
        "intervals": {metric: asdict(average) for metric, average in averages.items()},
    }
