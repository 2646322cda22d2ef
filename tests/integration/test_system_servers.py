"""Systems behind real servers: MLflow's, and `transformers serve`."""

import sys

import pytest
from processes import LOOPBACK, free_port, run, serving
from toy import toy_examples

from advqa.core import Example
from advqa.evaluation.systems.system import System

pytestmark = pytest.mark.integration
TOY = toy_examples()[:3]
HINTED = """
import re

import mlflow
import pydantic


class Row(pydantic.BaseModel):
    question: str
    context: str


class Model(mlflow.pyfunc.PythonModel):
    def predict(self, model_input: list[Row], params=None) -> list[str]:
        return [re.search("[0-9]{4}", row.context)[0] for row in model_input]


mlflow.models.set_model(Model())
"""


def test_an_mlflow_model_with_type_hints_is_asked_under_inputs(tmp_path):
    (tmp_path / "hinted.py").write_text(HINTED)
    save = "mlflow.pyfunc.save_model('m', python_model='hinted.py', pip_requirements=[])"
    run(sys.executable, "-c", f"import mlflow; {save}", cwd=tmp_path)
    port = free_port()
    options = ["-m", "m", "--env-manager", "local", "--host", LOOPBACK, "--port", port]
    with serving("mlflow", "models", "serve", *options, port=port, cwd=tmp_path):
        for path in ("", "/invocations"):
            found = System(f"http://{LOOPBACK}:{port}{path}", tmp_path).predict(TOY)
            assert [p.text for p in found] == [e.gold_texts[0] for e in TOY]


def test_a_chat_model_says_through_its_server_what_it_says_when_run_directly(
    tmp_path, language_model
):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(language_model)
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}{% endfor %}"
    model = AutoModelForCausalLM.from_pretrained(language_model)
    # It says four words and stops.
    model.generation_config.update(min_new_tokens=4, sequence_bias=[[[1], 99.0], [[0], -99.0]])
    for part in (tokenizer, model):
        part.save_pretrained(folder := tmp_path / "chat")
    examples = [Example(word, word, "she built the") for word in ("mill", "town", "bridge")]
    port = free_port()
    options = [folder, "--host", LOOPBACK, "--port", port, "--device", "cpu"]
    with serving("transformers", "serve", *options, port=port, cwd=tmp_path, HF_HUB_OFFLINE="1"):
        address, prompt = f"http://{LOOPBACK}:{port}/v1", "{context} {question}"
        found = System(address, tmp_path, 120, model=str(folder), prompt=prompt).predict(examples)
    assert len({p.text for p in found}) > 1
    for example, prediction in zip(examples, found, strict=True):
        inputs = tokenizer(f"{example.context} {example.question}", return_tensors="pt")
        expected = tokenizer.decode(model.generate(inputs["input_ids"], max_new_tokens=9)[0, 4:-1])
        assert prediction.text.split() == expected.split()
