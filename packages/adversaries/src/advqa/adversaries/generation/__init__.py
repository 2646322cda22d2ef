"""Questions from documents: answers are picked, a model asks for them, a reader checks."""
