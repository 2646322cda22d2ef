"""The tools that the built-in adversaries share. spaCy and torch are imported by loading one."""

from pathlib import Path
from typing import TYPE_CHECKING

from advqa.adversaries.kit import Kit, Tool
from advqa.adversaries.resources import fetch_conceptnet
from advqa.adversaries.settings import CONCEPTNET

if TYPE_CHECKING:
    from advqa.adversaries.distractors.writer import Writer
    from advqa.adversaries.language.parsing import Parser
    from advqa.adversaries.language.vectors import Vectors
    from advqa.adversaries.rewordings.neural import LanguageModel
    from advqa.adversaries.rewordings.paraphrases import Paraphraser


def _parser(kit: Kit) -> "Parser":
    from advqa.adversaries.language.parsing import load_parser

    return load_parser(kit.settings.pipeline)


def _vectors(kit: Kit) -> "Vectors":
    from advqa.adversaries.language.vectors import Vectors

    file = kit.settings.vectors
    return Vectors.from_file(Path(file)) if file else Vectors.from_vocab(kit[PARSER].nlp.vocab)


def _writer(kit: Kit) -> "Writer":
    from advqa.adversaries.distractors.writer import Writer

    antonyms = kit.settings.antonyms
    file = fetch_conceptnet() if antonyms == CONCEPTNET else antonyms
    return Writer(kit[PARSER], kit[VECTORS], Path(file) if file else None)


def _paraphraser(kit: Kit) -> "Paraphraser":
    from advqa.adversaries.rewordings.paraphrases import Paraphraser

    model = None
    if name := kit.settings.paraphraser:
        from advqa.adversaries.rewordings.neural import load_paraphraser

        model = load_paraphraser(name).generate
    return Paraphraser(kit[PARSER], kit[VECTORS], model, kit.settings.paraphraser_prompt)


def _language_model(kit: Kit) -> "LanguageModel":
    from advqa.adversaries.rewordings.neural import load_language_model

    return load_language_model(kit.settings.language_model)


PARSER = Tool(_parser, ("pipeline",))
VECTORS = Tool(_vectors, ("vectors",))
WRITER = Tool(_writer, ("antonyms",))
LANGUAGE_MODEL = Tool(_language_model, ("language_model",))
PARAPHRASER = Tool(_paraphraser, ("paraphraser", "paraphraser_prompt"))
