"""Training data from a user's documents and unlabelled questions."""
