"""`evaluate`: scores with intervals on several data sets."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy
from pathlib import Path

from advqa.core import Example
from advqa.core.errors import InputError, require
from advqa.core.predictions import write_predictions
from advqa.core.sources import Data, Source, read_one, read_sources
from advqa.core.splits import without_overlap
from advqa.evaluation import score
from advqa.evaluation.audits.audit import confidence_by_kind
from advqa.evaluation.evaluations import Evaluation, SetResult
from advqa.evaluation.labels import label_caveat
from advqa.evaluation.null_threshold import tunable, tune_threshold
from advqa.evaluation.scores import METRICS
from advqa.evaluation.scoring import choose_scorer
from advqa.evaluation.translation.translate_test import predictor, translation_for
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.models import described, load_reader
from advqa.workflow.reports.charts import risk_charts, save_charts
from advqa.workflow.reports.confidence import named_sets
from advqa.workflow.run import Run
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
) -> Evaluation:
    """Predict and score.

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
    translations = {s.name: translation_for(config.translation, s.examples) for s in sources}
    tuning = read_one(dev, **config.data.reading).examples if dev else None
    run = Run(Path(out), "evaluate") if out else None
    if run:
        run.check()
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

    with (
        run.claimed() if run else nullcontext(),
        tracked(config, "evaluate", run.path if run else None) as tracker,
    ):
        sets = {}
        for source in sources:
            name, examples, translation = source.name, source.examples, translations[source.name]
            predictions, how = predictor(reader, translation)(examples), (scorers[name], language)
            sets[name] = SetResult(
                examples,
                score(examples, predictions, *how),
                confidence_by_kind(examples, predictions, reader),
                translation,
                (str(zero_shot), score(examples, rival.predict(examples), *how)) if rival else None,
            )
            if run:
                write_predictions(predictions, run.path / "predictions" / f"{name}.json")
            tracker.metrics({f"{name}/{m}": getattr(sets[name].scores, m) for m in METRICS})
        result = Evaluation(config.model, reader.settings, sets)
        if caveat := label_caveat(result.examples):
            log.warning("%s", caveat)
        tracker.sources("test", sources)
        tracker.metrics({f"test/{metric}": getattr(result, metric) for metric in METRICS})
        # The keys of `harden` and `audit`, which are for the first set too.
        first = sources[0].name
        attacked = scorers[first] in ("addsent", "positional")
        tracker.metrics({f"test/{'robust' if attacked else 'clean'}_f1": sets[first].scores.f1})
        if run:
            confidence = named_sets({name: its.confidence for name, its in sets.items()})
            plots = save_charts(risk_charts(confidence), run.path / "plots")
            saved = result.save(run.path)
            for path in [saved, *plots] if tracker.may_quote() else plots:
                tracker.file(path)
    return result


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
