"""The product's jobs as functions. Each takes the settings that `load_config` returns."""

from typing import TYPE_CHECKING

from advqa.core.lazy import on_first_use

if TYPE_CHECKING:
    from advqa.evaluation.audits.gate import Gate
    from advqa.workflow.config.layers import load_config
    from advqa.workflow.config.schema import Config
    from advqa.workflow.hardening.running import harden, search
    from advqa.workflow.jobs.auditing import audit
    from advqa.workflow.jobs.calibrating import calibrate
    from advqa.workflow.jobs.evaluating import evaluate
    from advqa.workflow.jobs.fitting import train

__all__ = [
    "Config",
    "Gate",
    "audit",
    "calibrate",
    "evaluate",
    "harden",
    "load_config",
    "search",
    "train",
]
_MODULES = {
    "Config": ".config.schema",
    "Gate": "advqa.evaluation.audits.gate",
    "audit": ".jobs.auditing",
    "calibrate": ".jobs.calibrating",
    "evaluate": ".jobs.evaluating",
    "harden": ".hardening.running",
    "load_config": ".config.layers",
    "search": ".hardening.running",
    "train": ".jobs.fitting",
}


__getattr__ = on_first_use(__name__, _MODULES)
