"""`calibrate`: a copy of a model whose confidence is the probability of being right."""

import logging
from copy import copy
from dataclasses import replace
from pathlib import Path

from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.sources import Data, joined, read_sources
from advqa.core.storage import remove, write_json
from advqa.evaluation.calibration import CalibrationResult, calibrate_reader, check_calibration_data
from advqa.evaluation.labels import label_summary
from advqa.reader import Reader
from advqa.workflow.config.schema import Config
from advqa.workflow.models import described, load_reader, model_location
from advqa.workflow.registry.card import add_calibration, copy_card
from advqa.workflow.run import Run
from advqa.workflow.tracking.tracker import tracked

log = logging.getLogger(__name__)
REPORT = "calibration-report.json"
FORMAT = 1


def calibrate(
    config: Config,
    data: Data,
    out: str | Path,
    *,
    reader: Reader | None = None,
    precision: float | None = None,
    limit: int | None = None,
) -> CalibrationResult:
    """Fit on `data`, save the model to `out`, and return what `calibrate_reader` reports.

    Args:
        data: A file, several, or a list of examples.
        reader: Stands in for `config.model`, and stays as it is.
        precision: Also set the threshold at which this share of the answers given is right.
        limit: The most questions to take from each file.
    """
    require(
        config.translation.translator is None,
        "calibrate does not translate: unset translation.translator, and give questions in the "
        "model's language",
    )
    config = described(config, reader)
    sources = read_sources(data, limit=limit, seed=config.seed, **config.data.reading)
    require(sources, "there is no data to calibrate on")
    examples = joined(sources)
    check_calibration_data(examples, precision)
    folder = Run(Path(out), "calibrate")
    folder.check()
    require(
        folder.path.resolve() != Path(config.model).resolve(),
        f"--out would overwrite the model in {config.model}: name another folder",
    )
    reader = copy(reader) if reader else load_reader(config)
    reader.calibration = None

    with folder.claimed(), tracked(config, "calibrate", folder.path) as tracker:
        predictions = reader.predict(examples)
        result = calibrate_reader(reader, examples, predictions, precision=precision)
        about = {"model": config.model, "data": data_digest(examples), "out": str(out)}
        if labels := label_summary(examples):
            log.warning("%s Calibrate on people's labels if you can.", labels["caveat"])
        result = replace(result, about=about | labels)
        reader.save(folder.path)
        if reader.backend.name != "torch":  # What an earlier model there may have left.
            remove(folder.path / "config.json", folder.path / "model.safetensors")
        copy_card(model_location(config.model), folder.path)
        add_calibration(folder.path, reader.calibration.threshold if reader.calibration else 0.0)
        write_json(folder.path / REPORT, {"format": FORMAT, **result})
        tracker.sources("dev", sources)
        figures = {key: result.calibrated[key] for key in ("calibration_error", "auroc")}
        if chosen := result.declining:
            figures |= {"answered": chosen.answered.value, "precision": chosen.precision.value}
        tracker.metrics({f"dev/{k}": value for k, value in figures.items() if value is not None})
        tracker.file(folder.path / REPORT)
    return result
