"""What `--adapt` names: the user's unlabelled questions and documents, less what is held out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from advqa.core import Example, sample
from advqa.core.documents import PAGES, Passage, read_documents
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.library import RETRIEVED
from advqa.core.retrieval import Retriever, stems, terms
from advqa.core.seeding import digest
from advqa.core.sources import TABLES, data_files, read_questions
from advqa.core.splits import without_overlap
from advqa.hardening.settings import DataSettings

Note = Callable[[str], None]
AROUND = 20  # Characters.
WRITTEN = 3  # Questions for each passage, where there is no limit.


@dataclass(frozen=True)
class Material:
    """It has no held-out question. Its documents may be those that the test asks about.

    Attributes:
        questions: Unlabelled, each with its passage or with the best few of the documents.
        documents: The passages of the documents.
        to_write: How many questions to generate from them.
        held_out: The questions that nothing made from it may repeat.
    """

    questions: list[Example]
    documents: list[Passage]
    to_write: int
    held_out: Sequence[Example] = ()

    @property
    def digest(self) -> str:
        return digest(data_digest(self.questions), sorted(p.id for p in self.documents))


def read_material(
    data: DataSettings, held_out: Sequence[Example], limit: int | None, seed: int, note: Note
) -> Material:
    """`limit` is that of the given and the generated questions together."""
    given, passages = _read(data)
    unasked = [example for example in given if not example.context.strip()]
    bare = without_repeats(unasked, held_out, note)
    own = [example for example in given if example.context.strip()]
    require(
        passages or own,
        "the questions of --adapt have no passages: add a folder of documents to find them in",
    )
    questions, documents = without_overlap(own, held_out) if own else [], passages
    if len(questions) < len(own):
        note(
            f"{len(own) - len(questions):,} of {len(own):,} questions to adapt to share a passage "
            "or an article with held-out data, and are left out."
        )
    tested = {_around(e) for e in held_out if e.answers}
    if any(text in " ".join(passage.text.split()) for passage in documents for text in tested):
        note(
            "The held-out questions are about the documents that the model adapts to. They are "
            "kept out of its training, so the scores hold for new questions on these documents, "
            "and not for other documents."
        )
    if bare and not documents:
        note(f"{len(bare):,} questions to adapt to are left out: they have no passage.")
    elif bare:
        # Retrieval is slow on a long log, of which the limit wants little.
        questions += _retrieved(sample(bare, limit and 4 * limit, seed), documents, note)
    questions, to_write = sample(questions, limit, seed), 0
    if documents and not bare:
        if limit is None:
            to_write = WRITTEN * len(documents)
        else:  # Questions that bring their own passages leave the documents at least half.
            to_write = max(limit - len(questions), limit - limit // 2)
            questions = sample(questions, limit // 2, seed) if limit > 1 else []
    require(
        questions or to_write,
        "nothing is left to adapt to: all of --adapt shares passages or articles with held-out "
        "data, or has no word in common with the documents",
    )
    return Material(questions, documents, to_write, held_out)


def without_repeats(rows: list[Example], held_out: Sequence[Example], note: Note) -> list[Example]:
    """The rows less those that ask what a held-out question asks, in whatever words."""
    questions, facts = {tuple(terms(e.question)) for e in held_out}, defaultdict(set)
    for example in (e for e in held_out if e.answers):
        facts[example.answers[0].text].add(_around(example))

    def repeats(row: Example) -> bool:
        around = (text for a in row.answers for text in facts.get(a.text, ()))
        same = any(text in " ".join(row.context.split()) for text in around)
        return same or tuple(terms(row.question)) in questions

    kept = [row for row in rows if not repeats(row)]
    if len(kept) < len(rows):
        note(
            f"{len(rows) - len(kept):,} of {len(rows):,} questions to adapt to repeat a held-out "
            "one, and are left out."
        )
    return kept


def _around(example: Example) -> str:
    """An answer with a few words on each side, which places it however a document is cut."""
    span = example.answers[0].span
    return " ".join(example.context[max(0, span.start - AROUND) : span.end + AROUND].split())


def _read(data: DataSettings) -> tuple[list[Example], list[Passage]]:
    """A folder holds documents, or else nothing but tables of questions."""
    questions: dict[str, Example] = {}
    passages: dict[str, Passage] = {}
    for location in data.adapt:
        path, files = Path(location).expanduser(), data_files([location])
        if path.is_dir():
            tables = (file.lower().removesuffix(".gz").endswith(TABLES) for file in files)
            documents = not files or not all(tables)
        else:
            documents = path.suffix.lower() in PAGES.keys() - {".txt"}
        if documents:
            passages |= {passage.id: passage for passage in read_documents(path)}
        else:
            questions |= {
                e.id: e
                for file in files
                for e in read_questions(file, **data.reading | {"documents": None})
            }
    return list(questions.values()), list(passages.values())


def _retrieved(
    questions: Sequence[Example], passages: Sequence[Passage], note: Note
) -> list[Example]:
    retriever, found = Retriever([passage.text for passage in passages], stems), []
    for example in questions:
        best = islice(retriever.search(example.question), RETRIEVED)
        if texts := [text for text in best if retriever.coverage(example.question, text)]:
            row = Example.from_passages(example.id, example.question, texts)
            found.append(replace(row, language=example.language))
    if lost := len(questions) - len(found):
        note(
            f"{lost:,} of {len(questions):,} questions to adapt to have no word in common with the "
            "documents, and are left out."
        )
    return found
