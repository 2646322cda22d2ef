"""The hardening algorithm: audit, defend, audit, compare. It needs no MLflow."""

from typing import TYPE_CHECKING

from advqa.core.lazy import on_first_use
from advqa.hardening.presets import preset
from advqa.hardening.result import HardenResult
from advqa.hardening.settings import HardeningSettings

if TYPE_CHECKING:
    from advqa.hardening.pipeline import harden

__all__ = ["HardenResult", "HardeningSettings", "harden", "preset"]
__getattr__ = on_first_use(__name__, {"harden": ".pipeline"})
