"""The user's own fairseq checkpoints, run by a worker in fairseq's environment."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from advqa.core.errors import InputError, require
from advqa.evaluation.translation import signatures
from advqa.evaluation.translation.backends.families import check_direction, choose_layer
from advqa.evaluation.translation.backends.subwords import Subwords
from advqa.evaluation.translation.settings import FairseqSettings, TranslationSettings
from advqa.evaluation.translation.translator import Alignment, Translation
from advqa.evaluation.translation.words import locate_tokens

WORKER = Path(__file__).with_name("fairseq_worker.py")


def fairseq_python(settings: FairseqSettings) -> str:
    """`make fairseq` puts the environment beside ours: .venv-fairseq beside .venv."""
    chosen = settings.python or os.environ.get("ADVQA_FAIRSEQ_PYTHON")
    name = chosen or f"{sys.prefix}-fairseq/bin/python"
    found = shutil.which(Path(name).expanduser())
    require(
        found,
        f"fairseq needs a Python of its own, and there is none at {name}: run `make fairseq` in "
        "the checkout, or set translation.fairseq.python",
    )
    return str(found)


class FairseqTranslator:
    """A Transformer checkpoint, or an ensemble of them. The worker ends with this object."""

    def __init__(self, settings: TranslationSettings) -> None:
        self.signature = signatures.signature(settings)
        self._name = settings.model
        self._source = Subwords(settings.fairseq, str(settings.language))
        self._english = Subwords(settings.fairseq, "en")
        command = [fairseq_python(settings.fairseq), "-I", str(WORKER)]
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._worker = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            # Checkpoints are pickles. Only those that the user names are opened, and only there.
            env={**os.environ, "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"},
        )
        weakref.finalize(self, _stop, self._worker, self._log)
        model = self._ask(
            checkpoints=[str(path) for path in settings.checkpoints],
            dictionaries=str(signatures.dictionary_folder(settings)),
            beams=settings.beams,
            device=settings.device,
        )
        check_direction(settings, *model["languages"])
        self.layer = choose_layer(settings, model["depth"])

    def translate(self, sentences: Sequence[str]) -> list[Translation]:
        results = self._ask(sources=[self._source.encode(sentence) for sentence in sentences])
        return [Translation(self._english.decode(r["tokens"]), r["cut_off"]) for r in results]

    def align(self, sentences: Sequence[str], translations: Sequence[str]) -> list[Alignment]:
        sources = [self._source.encode(sentence) for sentence in sentences]
        targets = [self._english.encode(text) for text in translations]
        alignments = []
        for row, matrix in enumerate(self._ask(sources=sources, targets=targets, layer=self.layer)):
            # The matrix is smaller than the pair where that exceeds the model's positions.
            weights = np.array(matrix) if matrix else np.zeros((0, 0))
            english = locate_tokens(targets[row], translations[row])[: weights.shape[0]]
            source = locate_tokens(sources[row], sentences[row])[: weights.shape[1]]
            alignments.append(Alignment(source, english, weights))
        return alignments

    def _ask(self, **request: Any) -> Any:
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):  # A dead worker's log says more than this error.
            print(json.dumps(request), file=self._worker.stdin, flush=True)
        if reply := self._worker.stdout.readline():
            return json.loads(reply)
        status = self._worker.wait()
        self._log.seek(0)
        lines = self._log.read().splitlines()
        cause = next((line for line in reversed(lines) if line[:1].strip()), f"status {status}")
        raise InputError(
            f"the translator {self._name!r} failed ({cause[:300]}): check the checkpoints and "
            "the settings under translation.fairseq"
        )


def _stop(worker: subprocess.Popen[str], log: IO[str]) -> None:
    worker.kill()
    worker.communicate()
    log.close()
