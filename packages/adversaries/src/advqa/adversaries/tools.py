"""The tools that the built-in adversaries share. spaCy and torch are imported by loading one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from advqa.adversaries.kit import Kit, Tool, short_answers
from advqa.adversaries.language.passages import answer_text, question_text
from advqa.adversaries.resources import content_hash, find_antonyms, find_pipeline
from advqa.adversaries.rewordings.noise.languages import language_of
from advqa.adversaries.settings import CONCEPTNET, AdversarySettings
from advqa.core import Example

if TYPE_CHECKING:
    from advqa.adversaries.distractors.writer import Writer
    from advqa.adversaries.language.parsing import Parser
    from advqa.adversaries.language.vectors import Vectors
    from advqa.adversaries.rewordings.neural import LanguageModel
    from advqa.adversaries.rewordings.paraphrases import Paraphraser
    from advqa.adversaries.rewordings.synonyms import Reworder


def _parser(kit: Kit) -> "Parser":
    from advqa.adversaries.language.parsing import load_parser

    return load_parser(kit.settings.pipeline)


def _vectors(kit: Kit) -> "Vectors":
    from advqa.adversaries.language.vectors import Vectors

    file = kit.settings.vectors
    return Vectors.from_file(Path(file)) if file else Vectors.from_vocab(kit[PARSER].nlp.vocab)


def _writer(kit: Kit) -> "Writer":
    from advqa.adversaries.distractors.writer import Writer

    antonyms = find_antonyms(kit.settings.antonyms)
    return Writer(kit[PARSER], kit[VECTORS], kit.pool(short_answers), antonyms)


def _reworder(kit: Kit) -> "Reworder":
    from advqa.adversaries.rewordings.synonyms import Reworder

    return Reworder(kit[VECTORS], kit[LANGUAGE_MODEL].scores)


def _paraphraser(kit: Kit) -> "Paraphraser":
    from advqa.adversaries.rewordings.paraphrases import Paraphraser

    return Paraphraser(kit[PARSER], kit[VECTORS], kit.settings)


def _language_model(settings: AdversarySettings) -> "LanguageModel":
    from advqa.adversaries.rewordings.neural import load_language_model

    return load_language_model(settings.language_model)


def _fetch_paraphraser(settings: AdversarySettings) -> None:
    if settings.paraphraser:
        from advqa.adversaries.rewordings.neural import load_paraphraser

        load_paraphraser(settings.paraphraser)


def _parse_questions(examples: Sequence[Example], kit: Kit) -> None:
    kit[PARSER].prepare(map(question_text, examples))


def _parse_answers(examples: Sequence[Example], kit: Kit) -> None:
    kit[PARSER].prepare(answer_text(example)[1] for example in examples if example.answers)


def _parse_both(examples: Sequence[Example], kit: Kit) -> None:
    _parse_questions(examples, kit)
    _parse_answers(examples, kit)


def _writer_settings(settings: AdversarySettings) -> dict[str, object]:
    table = settings.antonyms
    antonyms = table if table == CONCEPTNET else content_hash(table)
    # Stored signatures hold None for these two where the adversary does not read them.
    return {"antonyms": antonyms, "position": None, "k": None}


PARSER = Tool(_parser, lambda s: {"pipeline": s.pipeline}, lambda s: find_pipeline(s.pipeline))
LANGUAGE = Tool(lambda kit: language_of, key=lambda example: (language_of(example).code,))
VECTORS = Tool(_vectors, lambda s: {"vectors": content_hash(s.vectors)})
WRITER = Tool(
    _writer, _writer_settings, lambda s: find_antonyms(s.antonyms), _parse_both, short_answers
)
LANGUAGE_MODEL = Tool(
    lambda kit: _language_model(kit.settings),
    lambda s: {"language_model": s.language_model},
    _language_model,
)
REWORDER = Tool(_reworder, LANGUAGE_MODEL.settings, LANGUAGE_MODEL.fetch, _parse_answers)
PARAPHRASER = Tool(
    _paraphraser,
    lambda s: {"paraphraser": s.paraphraser and (s.paraphraser, s.paraphraser_prompt)},
    _fetch_paraphraser,
    _parse_questions,
)
