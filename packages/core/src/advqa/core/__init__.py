"""Examples, edits, policies, file formats and splits."""

from advqa.core.edits import Edit, apply_edits
from advqa.core.errors import InputError
from advqa.core.example import Answer, Example, Span
from advqa.core.policy import Policy, PolicyEntry
from advqa.core.reading import bundled_sample, read_examples
from advqa.core.splits import sample, split
from advqa.core.writing import write_examples

__all__ = [
    "Answer",
    "Edit",
    "Example",
    "InputError",
    "Policy",
    "PolicyEntry",
    "Span",
    "apply_edits",
    "bundled_sample",
    "read_examples",
    "sample",
    "split",
    "write_examples",
]
