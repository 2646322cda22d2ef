"""Work that successive runs from one starting model share."""

from advqa.core import Example
from advqa.reader import Reader
from advqa.reader.windows import Window
from advqa.training.data.teacher import Teacher


class WindowCache:
    """Tokenised windows and the teachers' distributions, by example content.

    The reader and each teacher must hold the same weights whenever `train` is given this cache.
    """

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._windows: dict[str, tuple[Window, ...]] = {}
        self._teachers = {reader: Teacher(reader, self.windows, reader)}

    def windows(self, example: Example) -> tuple[Window, ...]:
        key = example.content_digest
        if key not in self._windows:
            self._windows[key] = tuple(self.reader.windower.cut(example))
        return self._windows[key]

    def teacher(self, reader: Reader | None = None) -> Teacher:
        """That reader as a teacher; by default the starting model."""
        reader = reader or self.reader
        if reader not in self._teachers:
            self._teachers[reader] = Teacher(reader, WindowCache(reader).windows, self.reader)
        return self._teachers[reader]
