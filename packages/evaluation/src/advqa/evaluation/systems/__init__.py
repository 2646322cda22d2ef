"""A function or an HTTP service that answers in place of a model."""
