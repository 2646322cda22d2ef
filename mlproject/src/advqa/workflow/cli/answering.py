"""Commands that answer and score: ask, predict, score, evaluate and calibrate."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from advqa.core import Example
from advqa.core.errors import require
from advqa.core.predictions import (
    CandidateSpan,
    details_path,
    read_null_scores,
    read_predictions,
    write_predictions,
)
from advqa.core.sources import check_replaceable, read_one
from advqa.core.storage import read_json
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit, pairs

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer()


@app.command()
@o.configured("model", "documents", *o.TRANSLATING)
def ask(
    config: "Config",
    question: Annotated[str, Option()],
    context: Annotated[
        list[str] | None, Option(help="The passage. Repeat the flag for several.")
    ] = None,
    top_k: Annotated[
        int | None, Option("--top-k", "-k", min=1, help="Also list this many distinct answers.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Answer one question, with offsets and confidence."""
    from advqa.core.library import Library
    from advqa.evaluation.translation.translate_test import predictor, translation_for
    from advqa.workflow.models import load_reader
    from advqa.workflow.reports.tables import answers_table

    require(question.strip(), "the question is empty")
    library = Library(folder) if (folder := config.data.documents) and not context else None
    require(context or library, "give the passage with --context, or a folder with --documents")
    context = library.search(question) if library else list(context or ())
    for text in () if library else context:
        require(
            not (
                len(text.encode(errors="replace")) < 256
                and text.strip(" .")
                and Path(text).exists()
            ),
            f"--context takes a passage's text, and {text!r} is a path: give it as --documents",
        )
    if library or len(context) > 1:
        example = Example.from_passages("question", question, context)
    else:
        example = Example("question", question, context[0], labelled=False)
    translation = translation_for(config.translation, [example])
    require(not (top_k and translation), "--top-k does not work through a translator")
    reader, best = load_reader(config), list[CandidateSpan]()
    if top_k:
        ((found, best),) = reader.predict_with_answers([example], top_k)
    else:
        (found,) = predictor(reader, translation)([example])
    found = library.settle(question, context, found) if library else found
    result: dict[str, Any] = {"answer": found.text}
    if library and found.passage is not None:
        result["context"] = context[found.passage]
    for key in ("passage", "start", "end", "confidence", "null_score", "read_as"):
        result[key] = getattr(found, key)
    shown = pairs(result | {"answer": found.text or "(no answer)", "null_score": None})
    if top_k:
        result["answers"] = [asdict(span) for span in best]
    emit(as_json, result, *shown, *([answers_table(best)] if top_k else []))


def _holds_predictions(path: Path) -> bool:
    """One row of JSON Lines is an object of texts too."""
    return not {"question", "context", "entries"} & {p.id for p in read_predictions(path)}


@app.command()
@o.configured("model", *o.READING, *o.TRANSLATING)
def predict(
    config: "Config",
    data: o.OneData,
    out: o.OutFile,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Write {id: answer}, and spans and scores in a second file beside it."""
    from advqa.evaluation.translation.translate_test import translation_for
    from advqa.training import is_main_process, predict_sharded
    from advqa.workflow.models import load_reader

    check_replaceable(out, data[0], _holds_predictions)
    check_replaceable(details_path(out), data[0], lambda path: "predictions" in read_json(path))
    out.parent.mkdir(parents=True, exist_ok=True)
    examples = read_one(data[0], limit=limit, seed=config.seed, **config.data.reading).examples
    translation = translation_for(config.translation, examples)
    answer = translation.predict if translation else predict_sharded
    predictions = answer(load_reader(config), examples)
    if is_main_process():
        write_predictions(predictions, out)
        result = {"total": len(predictions), "out": str(out), "details": str(details_path(out))}
        emit(as_json, result, f"Wrote {len(predictions):,} predictions to {out}")


@app.command()
@o.configured("language", *o.READING)
def score(
    config: "Config",
    data: o.OneData,
    predictions: Annotated[Path, Option(help="A JSON file of {id: answer}.")],
    scorer: o.Scorer = "auto",
    null_scores: Annotated[Path | None, Option(help="A JSON file of {id: score}.")] = None,
    null_threshold: Annotated[
        float, Option(help="Answers whose null score is higher count as no answer.")
    ] = 1.0,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Score predictions as the official scripts do."""
    from advqa import evaluation

    source = read_one(data[0], limit=limit, seed=config.seed, **config.data.reading)
    scores = evaluation.score(
        source.examples,
        read_predictions(predictions),
        source.scorer(scorer),
        config.translation.language,
        null_scores=read_null_scores(null_scores) if null_scores else None,
        null_threshold=null_threshold,
    )
    summary = scores.summary()
    intervals = {metric: str(scores.interval(metric)) for metric in summary["intervals"]}
    signature = "|".join(f"{key}:{value}" for key, value in scores.signature.items())
    emit(as_json, summary, *pairs(summary | intervals | {"signature": signature}))


@app.command()
@o.configured("model", *o.READING, *o.TRANSLATING, *o.TRACKING)
def evaluate(
    config: "Config",
    data: o.Data,
    out: Annotated[Path | None, Option(help="A folder to keep the scores in, for compare.")] = None,
    scorer: o.Scorer = "auto",
    dev: Annotated[str | None, Option(help="Tune the null threshold on this data first.")] = None,
    zero_shot: Annotated[
        str | None, Option(help="A multilingual model to show beside it, without translation.")
    ] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Predict and score on one or more data sets, with intervals."""
    from advqa.workflow.jobs import evaluating
    from advqa.workflow.reports.confidence import confidence_tables, named_sets
    from advqa.workflow.reports.tables import evaluation_tables

    result = evaluating.evaluate(
        config, data, out, scorer=scorer, limit=limit, dev=dev, zero_shot=zero_shot
    )
    confidence = confidence_tables(
        named_sets({name: its.confidence for name, its in result.sets.items()})
    )
    emit(as_json, result, *confidence, *evaluation_tables(result))


@app.command()
@o.configured("model", "experiment", "track", *o.READING)
def calibrate(
    config: "Config",
    data: o.Data,
    out: o.OutFolder,
    precision: Annotated[
        float | None,
        Option(help="Decline unsure answers, so that this share of the rest is right: 0.9, say."),
    ] = None,
    limit: o.Limit = None,
    as_json: o.Json = False,
) -> None:
    """Fit the probability that an answer is right, and save the model with it."""
    from advqa.workflow.jobs import calibrating
    from advqa.workflow.reports.confidence import confidence_tables, declining_line

    result = calibrating.calibrate(config, data, out, precision=precision, limit=limit)
    sets = {"raw": result.raw, "calibrated, cross-validated": result.calibrated}
    lines = [declining_line(result.declining)] if result.declining else []
    emit(as_json, result, *confidence_tables(sets), *lines, f"Wrote the calibrated model to {out}")
