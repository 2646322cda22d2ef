"""Windows, batching, precision and span decoding: a model that answers."""

from advqa.core.predictions import CandidateSpan, Prediction
from advqa.reader.defences import Defences
from advqa.reader.reader import Reader
from advqa.reader.settings import ReaderSettings

__all__ = ["CandidateSpan", "Defences", "Prediction", "Reader", "ReaderSettings"]
