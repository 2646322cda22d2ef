"""Filling the caches on a machine that will be offline later."""

from pathlib import Path

from advqa.adversaries import ALL_ADVERSARIES, prefetch
from advqa.core.catalogue import CATALOGUE, fetch
from advqa.core.errors import require
from advqa.evaluation.translation.backends import load_translator
from advqa.hardening.settings import DEFENCES
from advqa.reader.loading import load_ranker
from advqa.reader.settings import ReaderSettings
from advqa.workflow.config.schema import Config
from advqa.workflow.models import load_reader, load_teacher


def fetch_all(config: Config) -> list[str]:
    """Load each thing that the settings name, and return their names."""
    data = config.data
    sets = [name for name in data.train + data.dev + data.test + data.target if name in CATALOGUE]
    for name in sets:
        fetch(name)
    models = [name for name in (config.model, config.trial.model) if name]
    for name in models:
        load_reader(config, name, new_head=True)
    if "rank" in (config.defences or DEFENCES):
        load_ranker(config.ranker, ReaderSettings(device="cpu"))
        models.append(config.ranker)
    if config.teacher:
        load_teacher(config)
        models.append(config.teacher)
    if any(Path(location).is_dir() for location in data.adapt):
        from advqa.adversaries.generation.writer import Writer

        Writer(config.generate.writer, "cpu")
        models.append(config.generate.writer)
    prefetch(config.adversaries, ALL_ADVERSARIES)
    models += [config.adversaries.pipeline, config.adversaries.language_model]
    if config.translation.translator:
        require(config.translation.language, "--translator needs --language, such as de")
        load_translator(config.translation)
        models.append(config.translation.model)
    return models + sets
