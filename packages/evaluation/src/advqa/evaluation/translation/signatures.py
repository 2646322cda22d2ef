"""Naming a translator without loading it."""

from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import hf_hub_download

from advqa.core.errors import InputError, require
from advqa.core.pretrained import loading_failure
from advqa.core.seeding import digest
from advqa.evaluation.translation.settings import FAIRSEQ_PREFIX, TranslationSettings


def signature(settings: TranslationSettings) -> str:
    """Its settings, and a hub model's commit or its files' names, sizes and times."""
    name, folder = settings.model, Path(settings.model).expanduser()
    require(not folder.is_file(), f"the translator {name!r} is a file: write fairseq:{name}")
    if settings.checkpoints:
        name = FAIRSEQ_PREFIX + ",".join(path.name for path in settings.checkpoints)
        version = f"{_stamp(_fairseq_files(settings))}+{settings.fairseq.tokenizer}"
    elif folder.is_dir():
        name, version = folder.resolve().name, _stamp(filter(Path.is_file, folder.iterdir()))
    else:
        try:  # Offline, this finds the copy that would be loaded.
            version = Path(hf_hub_download(name, "config.json")).parent.name
        except Exception as error:  # The hub and its HTTP client each have their own types.
            raise unloadable(name, error) from error
    return f"{name}@{version}|beams:{settings.beams}|layer:{settings.attention_layer}"


def unloadable(name: str, error: Exception) -> InputError:
    return InputError(
        f"cannot load the translator {name!r}: give a translation model's folder or its name "
        f"on the Hugging Face Hub ({loading_failure(error)})"
    )


def dictionary_folder(settings: TranslationSettings) -> Path:
    return Path(settings.fairseq.dictionaries or settings.checkpoints[0].parent).expanduser()


def _fairseq_files(settings: TranslationSettings) -> list[Path]:
    subwords = (settings.fairseq.bpe_codes, settings.fairseq.sentencepiece_model)
    files = [*settings.checkpoints, *(Path(name).expanduser() for name in subwords if name)]
    for path in files:
        require(path.is_file(), f"the fairseq translator needs {path}, which is no file")
    return files + sorted(dictionary_folder(settings).glob("dict.*.txt"))


def _stamp(files: Iterable[Path]) -> str:
    return digest(*sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files))
