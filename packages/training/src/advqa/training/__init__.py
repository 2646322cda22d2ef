"""One training loop, with the plain, GRLA, ADVA and ALUM objectives.

What needs torch is imported on first use, so an ONNX export answers without it.
"""

from typing import TYPE_CHECKING

from advqa.core.lazy import on_first_use
from advqa.training.data.cache import WindowCache
from advqa.training.distributed.cluster import is_main_process, predict_sharded
from advqa.training.settings import TrainSettings

if TYPE_CHECKING:
    from advqa.training.loop import TrainResult
    from advqa.training.training import check_trainable, train

__all__ = [
    "TrainResult",
    "TrainSettings",
    "WindowCache",
    "check_trainable",
    "is_main_process",
    "predict_sharded",
    "train",
]


__getattr__ = on_first_use(__name__, dict.fromkeys(__all__, ".training"))
