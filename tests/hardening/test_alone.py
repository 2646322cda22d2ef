"""The package by itself."""

import subprocess
import sys

import pytest
from toy import toy_examples

from advqa.core import InputError
from advqa.hardening import harden, preset
from advqa.reader import Reader

TOY = toy_examples()
PLAIN = {"distill": 0, "anchor": 0, "whiten": False, "keep": 1, "freeze_layers": 0}


def test_importing_all_of_it_loads_no_mlflow():
    code = (
        "import pkgutil, sys, advqa.hardening as h\n"
        "for m in pkgutil.walk_packages(h.__path__, 'advqa.hardening.'): __import__(m.name)\n"
        "sys.exit(any(name.startswith(('mlflow', 'advqa.workflow')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_tiny_model_is_hardened_and_the_given_reader_stays_as_it_was(tiny_model, tmp_path):
    changes = {
        "train": PLAIN | {"learning_rate": 0.005, "steps": 50},
        "defences": ["weights", "repair"],
    }
    changes |= {"search.trials": 2, "search.method": "random", "attack.adversaries": ["add-sent"]}
    settings = preset(
        "quick", changes | {"mixture.default": {"add-sent": 1}, "mixture.adversaries": ["add-sent"]}
    )
    reader, trials, steps = Reader.load(tiny_model, abstain="never", precision="fp32"), [], []
    before = reader.predict(TOY[:3])
    result = harden(
        reader,
        tmp_path / "run",
        settings,
        train=TOY[:60],
        dev=TOY[60:70],
        test=TOY[70:110],
        on_trial=trials.append,
        on_step=lambda model, step, _: steps.append((model, step)),
    )
    assert (len(trials), steps[-1]) == (2, ("searched", 50))
    assert result.decision.passed
    assert result.comparisons["test"]["searched - base"] is result.decision.comparison
    assert result["verdict"] == result.verdict
    assert Reader.load(result.model).predict(TOY[:3]) != before == reader.predict(TOY[:3])
    with pytest.raises(InputError, match="not empty"):
        harden(reader, tmp_path / "run", settings)
