"""An exported model, run by ONNX Runtime on the CPU, without torch or transformers.

Each window is read alone and unpadded. int8 takes its scale from all the values that pass
together, so in a batch a window's answer would depend on its neighbours.
"""

import os
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from tokenizers import Tokenizer

from advqa.core.errors import InputError, require
from advqa.core.storage import read_stored, write_json
from advqa.reader.backends import Inputs, Logits, Plan
from advqa.reader.folders import GRAPH, MANIFEST, WEIGHTS
from advqa.reader.screen import Screen
from advqa.reader.settings import ReaderSettings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

FORMAT = 1
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class ExportedTokenizer:
    """As much of a transformers tokenizer as cutting windows takes."""

    backend_tokenizer: Any
    cls_token_id: int | None
    pad_token_id: int | None
    padding_side: str
    model_input_names: Sequence[str]
    model_max_length: int

    def save_pretrained(self, folder: Path) -> None:
        self.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)


class OnnxBackend:
    """Uses `OMP_NUM_THREADS` threads, as torch does, or else every core that its quota allows."""

    def __init__(self, folder: Path, int8: bool, longest: int) -> None:
        self.name = "onnx-int8" if int8 else "onnx"
        self.longest = longest
        self._folder = folder.absolute()
        asked = os.environ.get("OMP_NUM_THREADS", "")
        self._cores = (asked.isdecimal() and int(asked)) or joblib.cpu_count()
        self._session = self._open(self._cores)
        self._one_core = self._open(1) if self._cores > 1 else self._session
        self._thread = threading.local()
        self._names = [given.name for given in self._session.get_inputs()]

    def plan(self, settings: ReaderSettings) -> Plan:
        return Plan(1, cores=self._cores, confine=self._confine)

    def logits(self, inputs: Inputs, settings: ReaderSettings, screen: Screen | None) -> Logits:
        session = getattr(self._thread, "session", self._session)
        logits: Logits = session.run(None, {name: inputs[name] for name in self._names})[0]
        return logits[None, : 3 if screen else 2]

    def _confine(self) -> None:
        self._thread.session = self._one_core

    def _open(self, threads: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Threads that spin while they wait use up a quota, and starve each other on a busy machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # It plans memory anew for each length.
        options.log_severity_level = 4  # Errors are raised as well.
        path = str(self._folder / GRAPH)
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def save(self, folder: Path) -> None:
        for name in (GRAPH, WEIGHTS, MANIFEST):
            if name != WEIGHTS or (self._folder / name).exists():
                shutil.copyfile(self._folder / name, folder / name)


def write_manifest(folder: Path, family: str, int8: bool, tokenizer: ExportedTokenizer) -> None:
    described = {name: value for name, value in vars(tokenizer).items() if "backend" not in name}
    write_json(
        folder / MANIFEST,
        {"format": FORMAT, "family": family, "int8": int8, "tokenizer": described},
    )


def load_export(folder: Path) -> tuple[OnnxBackend, ExportedTokenizer]:
    stored = read_stored(folder / MANIFEST, FORMAT)
    damaged = f"the ONNX export {str(folder)!r} is damaged: export the model again"
    for name in (GRAPH, TOKENIZER):
        require((folder / name).is_file(), f"{damaged} (it lacks {name})")
    part = TOKENIZER
    try:
        backend = Tokenizer.from_file(str(folder / TOKENIZER))
        part = MANIFEST
        tokenizer, int8 = ExportedTokenizer(backend, **stored["tokenizer"]), stored["int8"]
        part = f"{GRAPH} with ONNX Runtime {onnxruntime.__version__}"
        return OnnxBackend(folder, int8, tokenizer.model_max_length), tokenizer
    except Exception as error:  # tokenizers and ONNX Runtime raise nothing narrower.
        raise InputError(f"{damaged} (cannot read {part})") from error
