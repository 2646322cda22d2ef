"""spaCy's parses of questions and sentences, made in batches and only once."""

from collections.abc import Iterable
from functools import cache

import spacy
from spacy.tokens import Doc

from advqa.adversaries.resources import find_pipeline
from advqa.core.errors import InputError, require

MAX_KEPT = 5_000  # Parses; each takes about a kilobyte a word.


class Parser:
    """Get one through `load_parser`: a pipeline takes seconds to load."""

    def __init__(self, pipeline: str) -> None:
        try:
            self.nlp = spacy.load(find_pipeline(pipeline))
        except OSError as error:
            raise InputError(f"{pipeline} is no spaCy pipeline: {error}") from error
        require(
            self.nlp.lang == "en" and {"tagger", "parser", "ner"} <= set(self.nlp.pipe_names),
            f"the pipeline {pipeline} must be English, with a tagger, a parser and an entity "
            "recogniser: use en_core_web_md",
        )
        self.parses: dict[str, Doc] = {}

    def prepare(self, texts: Iterable[str]) -> None:
        """Parse in one batch what will be asked for."""
        if len(self.parses) > MAX_KEPT:
            self.parses.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self.parses]
        self.parses.update(zip(new, self.nlp.pipe(new), strict=True))

    def __call__(self, text: str) -> Doc:
        if text not in self.parses:
            self.parses[text] = self.nlp(text)
        return self.parses[text]


load_parser = cache(Parser)
