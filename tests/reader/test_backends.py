"""What every back end must do, and what an export is."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from tiny import save_tiny_model

from advqa.core import InputError, bundled_sample
from advqa.reader import Reader, exporting
from advqa.reader.confidence import Calibration
from advqa.reader.exporting import export_onnx
from advqa.reader.loading import is_onnx

EXAMPLES = bundled_sample()[:40:5]
NAMES = ("torch", "onnx", "onnx-int8")
CALIBRATION = Calibration({"bias": 1.0}, {"bias": -1.0})


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = save_tiny_model(tmp_path_factory.mktemp("source"), initializer_range=0.1)
    windows = {"max_length": 96, "overlap": 8, "max_question_tokens": 16}
    reader = Reader.load(folder, abstain="allow", null_threshold=9.0, precision="fp32", **windows)
    reader.calibration = CALIBRATION
    return reader


@pytest.fixture(scope="module")
def folders(source, tmp_path_factory):
    root = tmp_path_factory.mktemp("back-ends")
    source.save(root / "torch")
    for name in NAMES[1:]:
        export_onnx(source, root / name, int8="int8" in name)
    return root


@pytest.fixture(params=NAMES)
def reader(request, folders):
    reader = Reader.load(folders / request.param, precision="fp32")
    assert (reader.backend.name, is_onnx(folders / request.param)) == (
        request.param,
        request.param != "torch",
    )
    return reader


@pytest.fixture
def export(folders, tmp_path):
    return shutil.copytree(folders / "onnx-int8", tmp_path / "export")


def windows(reader):
    return [window for example in EXAMPLES for window in reader.windower.cut(example)]


def test_logits_are_those_of_the_transformers_model(reader, source):
    found = dict(reader.logits(cut := windows(reader)))
    for row, window in enumerate(cut):
        output = source.model(
            torch.tensor(window.input_ids[None]),
            token_type_ids=torch.tensor(window.token_type_ids[None]).long(),
        )
        wanted = torch.cat([output.start_logits, output.end_logits]).detach().numpy()
        error = np.abs(found[row] - wanted).mean() / wanted.std()
        assert 1e-4 < error < 0.06 if "int8" in reader.backend.name else error < 1e-5


def test_a_window_gets_the_same_logits_alone_and_among_others(reader):
    cut = windows(reader)
    assert len({len(window) for window in cut}) > 1
    together = dict(reader.logits(cut))
    for row, window in enumerate(cut):
        ((_, alone),) = reader.logits([window])
        slack = 1e-5 if reader.backend.name == "torch" else 0
        np.testing.assert_allclose(together[row], alone, rtol=0, atol=slack)


def test_settings_and_calibration_are_saved_with_the_model(reader, source, tmp_path):
    reader.save(tmp_path)
    again = Reader.load(tmp_path, precision="fp32")
    assert (again.settings.saved(), again.calibration) == (source.settings.saved(), CALIBRATION)
    assert again.predict(EXAMPLES) == reader.predict(EXAMPLES)
    assert again.ask("who?", "the town").confidence == pytest.approx(1 / (1 + np.exp(-1)))
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".safetensors", ".onnx"}
    again.calibration = None
    again.save(tmp_path)
    assert Reader.load(tmp_path).calibration is None


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
def test_saved_files_are_as_readable_as_the_umask_allows(reader, tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        reader.save(tmp_path)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {mode}


def test_a_save_that_runs_out_of_room_says_so_and_changes_nothing(reader, folders, tmp_path):
    resource = pytest.importorskip("resource")
    old = shutil.copytree(folders / "torch", tmp_path / "old")
    before = {path: path.read_bytes() for path in old.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        for folder in (old, tmp_path / "new"):
            with pytest.raises(OSError, match=r"cannot save the model in .*File too large"):
                reader.save(folder)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [old]
    assert {path: path.read_bytes() for path in old.iterdir()} == before


def test_an_export_answers_without_torch_or_transformers(folders):
    program = """
import sys
sys.modules.update(torch=None, transformers=None, onnx=None)
from advqa.core import InputError
from advqa.reader import Reader
print(Reader.load(sys.argv[1] + "/onnx-int8").ask("who?", ["", "town"]).text)
try:
    Reader.load(sys.argv[1] + "/torch")
except InputError as error:
    print(error)
"""
    answer, refusal = subprocess.check_output(
        [sys.executable, "-c", program, folders], text=True
    ).splitlines()
    assert answer == "town"
    assert "pip install torch transformers" in refusal


def test_int8_weights_cannot_saturate_a_cpu_without_vnni(export):
    graph = onnx.load(export / "model.onnx").graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    products = [node for node in graph.node if "Quantize" in node.op_type]
    weights = [stored[node.input[1]].astype(int) for node in products]
    assert weights
    assert max(np.abs(w[::2] + w[1::2]).max() for w in weights) * 255 < 2**15
    assert max(np.abs(w).max() for w in weights) < 128


def test_int8_is_not_spoilt_by_a_huge_channel(folders, tmp_path):
    reader = Reader.load(folders / "torch", precision="fp32")
    with torch.no_grad():  # As in RoBERTa: a few channels dwarf the rest, and count for little.
        for layer in reader.model.bert.encoder.layer:
            layer.attention.output.LayerNorm.bias[0] = 300
            layer.intermediate.dense.weight[:, 0] *= 1e-3
            layer.output.dense.bias[0] = -300
    export_onnx(reader, tmp_path, int8=True)
    cut = windows(reader)[:1]
    exact, rough = (dict(r.logits(cut))[0] for r in (reader, Reader.load(tmp_path)))
    assert np.abs(rough - exact).mean() < 0.06 * exact.std()


def test_an_export_cannot_be_trained_exported_or_moved_to_a_gpu(export, tmp_path):
    with pytest.raises(InputError, match="ONNX export only answers"):
        Reader.load(export, new_head=True)
    with pytest.raises(InputError, match="ONNX export only answers"):
        export_onnx(Reader.load(export), tmp_path / "again")
    with pytest.raises(InputError, match="runs on the CPU"):
        Reader.load(export, device="cuda")


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_damaged_export_names_the_file_and_the_remedy(export, name):
    (export / name).write_bytes((export / name).read_bytes()[:999])
    with pytest.raises(InputError, match=f"export the model again.*{name}"):
        Reader.load(export)


def test_an_export_of_a_later_format_is_refused(export):
    (export / "advqa-onnx.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="upgrade advqa"):
        Reader.load(export)


def test_a_folder_is_never_both_a_model_and_an_export(source, folders, export):
    with pytest.raises(InputError, match="another folder"):
        export_onnx(source, folders / "torch")
    source.save(export)
    assert Reader.load(export).backend.name == "torch"


def test_weights_too_large_for_the_graph_travel_beside_it(source, folders, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_PROTOBUF_LIMIT", 0)
    export_onnx(source, tmp_path)
    assert (tmp_path / "model.onnx.data").stat().st_size > (tmp_path / "model.onnx").stat().st_size
    assert Reader.load(tmp_path).predict(EXAMPLES) == Reader.load(folders / "onnx").predict(
        EXAMPLES
    )


def test_a_graph_that_froze_the_traced_length_is_refused(folders, tmp_path):
    reader = Reader.load(folders / "torch")
    reader.model.qa_outputs.register_forward_hook(lambda _, __, out: out * len(out[0].tolist()))
    with pytest.raises(InputError, match="bert model cannot be exported"):
        export_onnx(reader, tmp_path / "export")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("asked", "threads"), [("", 1), ("3", 3)])
def test_an_exports_threads_follow_the_cpu_quota_unless_set(export, monkeypatch, asked, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib takes the least of this and a cgroup's.
    options = Reader.load(export).backend._session.get_session_options()
    assert options.intra_op_num_threads == threads
