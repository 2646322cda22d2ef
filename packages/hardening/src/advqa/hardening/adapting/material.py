"""What `--adapt` names: the user's unlabelled questions and documents, less what is held out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from advqa.adversaries.distractors.retrieval import Retriever, terms
from advqa.core import Example, sample
from advqa.core.documents import PAGES, Passage, read_documents
from advqa.core.errors import require
from advqa.core.example import data_digest
from advqa.core.question_logs import is_table, read_questions
from advqa.core.seeding import digest
from advqa.core.sources import data_files
from advqa.core.splits import without_overlap
from advqa.hardening.settings import DataSettings

Note = Callable[[str], None]
RETRIEVED = 3  # Passages that the teacher reads for a question that came without one.
WRITTEN = 3  # Questions for each passage, where there is no limit.
RUN = 12  # Words in a row that show two passages to be cut from one text.
BOILERPLATE = 3  # Words that more passages than this share are a footer or the like.


@dataclass(frozen=True)
class Material:
    """It shares no text with the held-out data, so a teacher may read all of it.

    Attributes:
        questions: Unlabelled, each with its passage or with the best few of the documents.
        documents: The passages of the documents.
        to_write: How many questions to generate from them.
    """

    questions: list[Example]
    documents: list[Passage]
    to_write: int

    @property
    def digest(self) -> str:
        return digest(data_digest(self.questions), sorted(p.id for p in self.documents))


def read_material(
    data: DataSettings, held_out: Sequence[Example], limit: int | None, seed: int, note: Note
) -> Material:
    """`limit` is that of the given and the generated questions together."""
    given, passages = _read(data)
    bare = [example for example in given if not example.context.strip()]
    own = [example for example in given if example.context.strip()]
    require(
        passages or own,
        "the questions of --adapt have no passages: add a folder of documents to find them in",
    )
    questions = _apart(own, held_out, "questions to adapt to", note)
    as_rows = [Example(p.id, "", p.text, labelled=False, title=p.title) for p in passages]
    free = {row.id for row in _apart(as_rows, held_out, "passages of the documents", note)}
    documents = [passage for passage in passages if passage.id in free]
    if bare and not documents:
        note(f"{len(bare):,} questions to adapt to are left out: they have no passage.")
    elif bare:
        # Retrieval is slow on a long log, of which the limit wants little.
        asked = sample(bare, limit and 4 * limit, seed)
        questions += _retrieved(asked, passages, free, held_out, note)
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
    return Material(questions, documents, to_write)


def _read(data: DataSettings) -> tuple[list[Example], list[Passage]]:
    """A folder holds documents, or else nothing but tables of questions."""
    questions: dict[str, Example] = {}
    passages: dict[str, Passage] = {}
    for location in data.adapt:
        path, files = Path(location).expanduser(), data_files([location])
        if path.is_dir():
            documents = not files or not all(map(is_table, files))
        else:
            documents = path.suffix.lower() in PAGES.keys() - {".txt"}
        if documents:
            passages |= {passage.id: passage for passage in read_documents(path)}
        else:
            questions |= {e.id: e for file in files for e in read_questions(file, **data.reading)}
    return list(questions.values()), list(passages.values())


def _apart(
    rows: list[Example], held_out: Sequence[Example], what: str, note: Note
) -> list[Example]:
    """Documents are not cut as labelled passages were, so shared runs of words count too."""
    kept = without_overlap(rows, held_out) if rows else []
    held = {run for text in {e.context for e in held_out} for run in _runs(text)} if kept else set()
    shared = {text: held.intersection(_runs(text)) for text in {row.context for row in kept}}
    holders = Counter(run for runs in shared.values() for run in runs)
    # Several versions of an article repeat its words as often as a footer does.
    footers = {run for run, count in holders.items() if count > BOILERPLATE}
    footers -= {_run_at(e.context, a.start) for e in held_out if footers for a in e.answers[:1]}
    kept = [row for row in kept if shared[row.context] <= footers]
    if len(kept) < len(rows):
        note(
            f"{len(rows) - len(kept):,} of {len(rows):,} {what} share a passage or an article "
            "with held-out data, and are left out."
        )
    return kept


def _runs(text: str) -> Iterable[tuple[str, ...]]:
    words = terms(text)
    return zip(*(words[start:] for start in range(RUN)), strict=False)


def _run_at(text: str, position: int) -> tuple[str, ...]:
    words = terms(text)
    start = max(0, min(len(terms(text[:position])) - RUN // 2, len(words) - RUN))
    return tuple(words[start : start + RUN])


def _retrieved(
    questions: Sequence[Example],
    passages: Sequence[Passage],
    free: set[str],
    held_out: Sequence[Example],
    note: Note,
) -> list[Example]:
    """Held-out passages are searched too: a question about one would get a wrong one otherwise."""
    retriever, ids = Retriever([p.text for p in passages]), {p.text: p.id for p in passages}
    tested = {tuple(terms(example.question)) for example in held_out}
    found: list[Example] = []
    left_out: Counter[str] = Counter()
    for example in questions:
        best = islice(retriever.search(example.question), RETRIEVED)
        texts = [text for text in best if retriever.coverage(example.question, text)]
        if not texts:
            left_out["have no word in common with the documents"] += 1
        elif ids[texts[0]] not in free or tuple(terms(example.question)) in tested:
            left_out["are held-out questions, or about held-out passages"] += 1
        else:
            texts = [text for text in texts if ids[text] in free]
            row = Example.from_passages(example.id, example.question, texts)
            found.append(replace(row, language=example.language))
    for reason, count in left_out.items():
        note(f"{count:,} of {len(questions):,} questions to adapt to {reason}, and are left out.")
    return found
