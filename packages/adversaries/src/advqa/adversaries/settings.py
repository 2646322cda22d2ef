"""What a user can set about the adversaries."""

from dataclasses import dataclass
from typing import Literal, get_args

from advqa.core.errors import require, unknown

Position = Literal["random", "start", "end", "before-answer"]
MAX_DISTRACTORS = 20
CONCEPTNET = "conceptnet"


@dataclass(frozen=True, slots=True)
class AdversarySettings:
    """Settings of all adversaries. Files are opened only by an adversary that needs them.

    Attributes:
        k: How many distractors `add-k-sent` inserts.
        position: Where distractors go. `random` is uniform over sentence boundaries, and is also
            what `before-answer` means for a question without an answer.
        pipeline: An English spaCy pipeline: an installed package, a folder, or one of
            `en_core_web_{sm,md,lg}`, which is fetched on first use.
        antonyms: More antonyms, tried after the built-in ones: a file with two tab-separated
            words a line, or `conceptnet`, which is fetched on first use.
        vectors: A GloVe text file to use in place of the pipeline's word vectors.
        language_model: The causal language model that ranks `perturb-answer`'s words.
        paraphraser: A Hugging Face seq2seq model, as a second source for `perturb-question`.
        paraphraser_prompt: What the paraphraser is given; `{question}` is filled in.
        workers: Processes that build the bank. It never changes the result.
    """

    OPERATIONAL = ("workers",)

    k: int = 2
    position: Position = "random"
    pipeline: str = "en_core_web_md"
    antonyms: str | None = None
    vectors: str | None = None
    language_model: str = "distilbert/distilgpt2"
    paraphraser: str | None = None
    paraphraser_prompt: str = "paraphrase: {question}"
    workers: int = 1

    def __post_init__(self) -> None:
        require(
            isinstance(self.k, int) and 1 <= self.k <= MAX_DISTRACTORS,
            f"k must be a whole number from 1 to {MAX_DISTRACTORS}, not {self.k!r}",
        )
        require(
            isinstance(self.workers, int) and self.workers >= 1,
            f"workers must be a whole number from 1, not {self.workers!r}",
        )
        if self.position not in get_args(Position):
            raise unknown("position", str(self.position), get_args(Position))
        require(self.pipeline, "pipeline must name a spaCy pipeline, such as en_core_web_md")
        require(self.language_model, "language_model must name a causal language model")
        require(
            "{question}" in self.paraphraser_prompt, "paraphraser_prompt must contain {question}"
        )
