"""Writing a reader as an ONNX export, which answers on a CPU without torch."""

import tempfile
import warnings
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from advqa.core import bundled_sample, sample
from advqa.core.errors import InputError, require
from advqa.reader.abstention import PROBES
from advqa.reader.backends.torch import run
from advqa.reader.defences import RANKER_FOLDER, Defences
from advqa.reader.folders import GRAPH, WEIGHTS
from advqa.reader.loading import needing
from advqa.reader.reader import Reader
from advqa.reader.screen import Screen

with needing("onnx", "exporting to ONNX"):
    import onnx

    from advqa.reader.backends.onnx import ExportedTokenizer, OnnxBackend, write_manifest
    from advqa.reader.quantising import expose_activations, measure_peaks, quantise

OPSET = 17  # The first with LayerNormalization.
_PEAK_QUESTIONS = 8  # Which channels are large depends on the model far more than on the text.
_PROTOBUF_LIMIT = 2_000_000_000  # Bytes.


def export_onnx(reader: Reader, folder: str | Path, int8: bool = False) -> None:
    """Write a folder that `Reader.load` opens, with its settings, defences and calibration.

    The float graph must give the model's logits, or the export is refused. What `int8` then
    loses depends on the model: compare the two on your own questions.
    """
    model, family = reader.model, reader.model.config.model_type
    require(
        not Path(folder, "config.json").exists(),
        f"{folder} holds a Hugging Face model: export to another folder",
    )
    given = reader.tokenizer
    tokenizer = ExportedTokenizer(
        given.backend_tokenizer,
        given.cls_token_id,
        given.pad_token_id,
        given.padding_side,
        reader.windower.input_names,
        int(min(reader.backend.longest, given.model_max_length)),
    )
    settings = replace(reader.settings, precision="fp32", device="cpu")
    source = Reader(deepcopy(model).cpu().float().eval(), given, settings)
    source.defences = Defences(screen=reader.defences.screen)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def opened(int8: bool) -> Reader:
            write_manifest(scratch, family, int8, tokenizer)
            backend = OnnxBackend(scratch, int8, tokenizer.model_max_length)
            exported = Reader(backend, tokenizer, settings)
            exported.defences = source.defences
            return exported

        try:
            graph = _trace(source)
            if int8:
                expose_activations(graph)
            _write(deepcopy(graph) if int8 else graph, scratch)
            exported = opened(False)
            _check(exported, source)
        except (InputError, OSError, MemoryError):
            raise
        except Exception as error:  # The tracer, the exporter and the runtime share no type.
            raise _unfit(family, "its graph cannot be traced") from error
        if int8:
            examples = sample(bundled_sample(), _PEAK_QUESTIONS, 0)
            windows = (source.windower.pad([next(source.windower.cut(e))]) for e in examples)
            _write(quantise(graph, measure_peaks(scratch / GRAPH, windows)), scratch)
            exported = opened(True)
        if ranker := reader.defences.ranker:
            export_onnx(ranker.encoder, scratch / RANKER_FOLDER, int8)
        exported.defend(reader.defences.names, scratch / RANKER_FOLDER)
        exported.calibration = reader.calibration
        exported.save(folder)


class _Unpadded(torch.nn.Module):
    """One window in, its logits out: the graph has no attention mask to apply."""

    def __init__(self, model: Any, names: list[str], screen: Screen | None) -> None:
        super().__init__()
        self.model, self.names, self.screen = model, names, screen

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return run(self.model, dict(zip(self.names, inputs, strict=True)), self.screen)[0]


def _trace(source: Reader) -> onnx.ModelProto:
    inputs = source.windower.pad([next(source.windower.cut(PROBES[0]))])
    del inputs["attention_mask"]
    source.model.set_attn_implementation("eager")
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # What the tracer warns of, `_check` tests.
        path = str(Path(scratch, GRAPH))
        torch.onnx.export(
            _Unpadded(source.model, list(inputs), source.defences.screen).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {1: "length"} for name in [*inputs, "logits"]},
            opset_version=OPSET,
            dynamo=False,
        )
        graph = onnx.load(path)
    for node in graph.graph.node:
        node.doc_string = ""  # It may quote the paths of this machine.
    return graph


def _write(graph: onnx.ModelProto, folder: Path) -> None:
    (folder / WEIGHTS).unlink(missing_ok=True)
    size = sum(len(tensor.raw_data) for tensor in graph.graph.initializer)
    onnx.save(graph, folder / GRAPH, save_as_external_data=size > _PROTOBUF_LIMIT, location=WEIGHTS)


def _check(exported: Reader, source: Reader) -> None:
    """A trace can freeze the length that it saw, so this tries shorter and longer windows."""
    probe, longest = PROBES[1], source.settings.max_length
    for context in (probe.context[:30], probe.context[:34], " ".join([probe.context] * longest)):
        window = next(source.windower.cut(replace(probe, context=context)))
        got, wanted = (
            dict(reader.logits([window]))[0][:, window.context] for reader in (exported, source)
        )
        if not np.allclose(got, wanted, rtol=1e-3, atol=1e-3 * np.abs(wanted).max()):
            raise _unfit(source.model.config.model_type, "its graph gives other logits")


def _unfit(family: str, why: str) -> InputError:
    return InputError(f"this {family} model cannot be exported to ONNX ({why}): use it with torch")
