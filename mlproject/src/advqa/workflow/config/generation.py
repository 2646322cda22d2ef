"""What a user can set about questions that are generated from documents."""

from dataclasses import dataclass

from advqa.core.errors import require

PROMPT = "Generate a question for the answer.\nContext: {context}\nAnswer: {answer}\nQuestion:"


@dataclass(frozen=True)
class GenerationSettings:
    writer: str = "google/flan-t5-base"
    """The Hugging Face model that writes the questions: seq2seq, chat or causal."""
    prompt: str = PROMPT
    """What the writer is given; `{context}` and `{answer}` are filled in."""
    per_passage: int = 6
    """The most answers that are tried in a passage."""

    def __post_init__(self) -> None:
        require(self.writer.strip(), "generate.writer must name a Hugging Face model")
        for field in ("{context}", "{answer}"):
            require(field in self.prompt, f"generate.prompt must contain {field}")
        count = self.per_passage
        require(1 <= count <= 100, f"generate.per_passage must be 1 to 100, not {count}")
