"""Examples, edits, policies, file formats and splits."""

from advqa.core.edits import Edit, apply_edits
from advqa.core.errors import InputError
from advqa.core.example import Answer, Example, Span
from advqa.core.policy import Policy, PolicyEntry

__all__ = ["Answer", "Edit", "Example", "InputError", "Policy", "PolicyEntry", "Span", "apply_edits"]
