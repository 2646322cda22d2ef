"""A function, an HTTP service or a chat endpoint that answers in place of a model."""
