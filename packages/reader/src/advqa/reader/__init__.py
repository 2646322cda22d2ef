"""Windows, batching, precision and span decoding: a model that answers."""

from advqa.core.predictions import Prediction
from advqa.reader.reader import Reader
from advqa.reader.settings import ReaderSettings

__all__ = ["Prediction", "Reader", "ReaderSettings"]
