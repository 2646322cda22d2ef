"""Work that successive runs from one starting model share."""

from collections.abc import Iterable

from advqa.core import Example
from advqa.core.errors import require
from advqa.reader import Reader
from advqa.reader.windows import Window
from advqa.training.data.teacher import Floats, Teacher


class WindowCache:
    """Tokenised windows and the teachers' distributions, by example content.

    The reader and each teacher must hold the same weights whenever `train` is given this cache.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._windows: dict[str, tuple[Window, ...]] = {}
        self._teachers = {reader: Teacher(reader, self.windows, reader)}

    def check_reader(self, reader: Reader) -> None:
        require(
            reader.model is self.reader.model and reader.windower is self.reader.windower,
            "the WindowCache was made for another reader: make one for each",
        )

    def windows(self, example: Example) -> tuple[Window, ...]:
        key = example.content_digest
        if key not in self._windows:
            self._windows[key] = tuple(self.reader.windower.cut(example))
        return self._windows[key]

    def distributions(self, windows: Iterable[Window]) -> dict[Window, Floats]:
        """Start and end probabilities, (2, context tokens + 1); the last column is "no answer"."""
        return self.teacher().distributions(windows)

    def teacher(self, reader: Reader | None = None) -> Teacher:
        """That reader as a teacher; by default the starting model."""
        reader = reader or self.reader
        if reader not in self._teachers:
            self._teachers[reader] = Teacher(reader, WindowCache(reader).windows, self.reader)
        return self._teachers[reader]
