"""What every job asks of a model or a system."""

from collections.abc import Callable, Sequence

from advqa.core.example import Example
from advqa.core.predictions import Prediction

Answerer = Callable[[Sequence[Example]], list[Prediction]]
"""One prediction for each example, in order: the `predict` of a reader or of a system."""
