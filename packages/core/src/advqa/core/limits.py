"""The largest input that advqa takes. docs/data.md states these figures."""

MAX_CONTEXT_CHARS = 5_000_000  # About ten novels.
MAX_PASSAGES = 1_000  # For one question. Together they count as its context.
MAX_QUESTION_CHARS = 100_000  # SQuAD train has one of 25,651.
MAX_FILE_BYTES = 4 * 2**30  # After decompression; for an archive, all members together.
MAX_DOCUMENT_BYTES = 20 * 2**20
MAX_DOCUMENTS_BYTES = 500 * 2**20  # All that are read from one folder.
