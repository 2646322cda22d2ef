"""Samples and splits in which no passage, and where titles tell no article, is on both sides."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from functools import cache

from advqa.core.errors import require
from advqa.core.example import Example
from advqa.core.seeding import digest

MIN_ARTICLES = 10
MAX_ARTICLE_PASSAGES = 200  # A title over more passages than this names a collection.


def sample(examples: Sequence[Example], n: int | None, seed: int = 0) -> list[Example]:
    """`n` original questions, each with its variants, in their order.

    A smaller sample with the same seed is part of a larger one.
    """
    if n is None:
        return list(examples)
    require(n > 0, f"a limit must be at least 1, not {n}")
    originals = {example.parent_id or example.id for example in examples}
    chosen = set(sorted(originals, key=lambda id: digest(seed, "sample", id))[:n])
    return [example for example in examples if (example.parent_id or example.id) in chosen]


def sample_evenly(examples: list[Example], limit: int | None, seed: int) -> list[Example]:
    """Equal shares for the domains, as far as their sizes allow, so that a small one survives."""
    if limit is None:
        return examples
    groups = defaultdict(list)
    for example in examples:
        groups[example.domain, example.labelled].append(example)
    chosen: set[str] = set()
    # The labelled come last among groups of one size, and so get what does not divide.
    order = sorted(groups, key=lambda key: (len(groups[key]), key[1], key[0]))
    for done, key in enumerate(order):
        if share := (limit - len(chosen)) // (len(order) - done):
            chosen |= {example.id for example in sample(groups[key], share, seed)}
    return [example for example in examples if example.id in chosen]


def split(
    examples: Sequence[Example], shares: Sequence[float], seed: int = 0
) -> list[list[Example]]:
    """Non-empty parts of about these shares: by article, or by passage with too few articles."""
    groups = _groups(examples, _article_titles(examples))
    if len(groups) < MIN_ARTICLES or max(map(len, groups)) > len(examples) / 2:
        groups = _groups(examples, set())
    require(
        len(groups) >= len(shares),
        f"cannot split {len(groups)} passages into {len(shares)} parts that share none",
    )
    groups.sort(key=lambda group: digest(seed, "split", min(examples[i].id for i in group)))
    parts: list[list[int]] = [[] for _ in shares]
    for group in groups:
        emptiest = min(range(len(shares)), key=lambda part: len(parts[part]) / shares[part])
        parts[emptiest] += group
    return [[examples[index] for index in sorted(part)] for part in parts]


def without_overlap(examples: Sequence[Example], held_out: Sequence[Example]) -> list[Example]:
    """The examples that share no passage and no article with `held_out`.

    Of several passages, those count that hold an answer, or all if none does; and so does the
    question itself. A few titles that would leave nothing are taken to name the data set.
    """
    return without_fingerprints(examples, fingerprints(held_out, examples))


def fingerprints(examples: Sequence[Example], others: Sequence[Example] = ()) -> set[str]:
    """Digests of what `without_overlap` compares, which can be stored as they hold no text.

    `others` help to tell which titles name an article, and which questions were retrieved for.
    """
    retrieved = {_folded(e.question) for e in (*examples, *others) if e.passages}
    titles = _article_titles([*examples, *others]) & set(map(_title, examples))
    keys = {f"title {title}" for title in titles}
    return set(map(digest, keys.union(*_keys(examples, _own_passages, retrieved))))


def without_fingerprints(examples: Sequence[Example], seen: Set[str]) -> list[Example]:
    """Like `without_overlap`, against the `fingerprints` of the other examples."""
    keys = _keys(examples, _own_passages, {_folded(e.question) for e in examples})
    apart = [e for e, own in zip(examples, keys, strict=True) if seen.isdisjoint(map(digest, own))]
    titles = {title for title in _article_titles(examples) if digest(f"title {title}") in seen}
    kept = [example for example in apart if _title(example) not in titles]
    return kept if kept or len(set(map(_title, apart))) >= MIN_ARTICLES else apart


def _title(example: Example) -> str:
    return example.title.replace("_", " ").strip().casefold()


def _article_titles(examples: Sequence[Example]) -> set[str]:
    passages = defaultdict(set)
    for example in examples:
        passages[_title(example)].add(example.passage_id)
    return {title for title, ids in passages.items() if title and len(ids) <= MAX_ARTICLE_PASSAGES}


def _folded(text: str) -> str:
    return "".join(text.casefold().split())


def _own_passages(example: Example) -> Sequence[str]:
    """The others are a retriever's mistakes, which all parts draw from one collection."""
    texts = example.passage_texts
    return [texts[example.passage_at(answer.start)] for answer in example.answers] or texts


def _likeliest_passage(example: Example) -> Sequence[str]:
    """One only: common answers occur in many passages, and would chain all questions together."""
    return _own_passages(example)[:1] if example.answers else [example.context]


def _keys(
    examples: Sequence[Example], passages: Callable[[Example], Sequence[str]], retrieved: set[str]
) -> list[list[str]]:
    """A passage is known by its id, and by its text whatever the spacing and case.

    A question in `retrieved` is known by its text too, as each retriever gives it other passages.
    """
    text_key = cache(lambda text: f"text {digest(_folded(text))}")
    keys = [[f"id {e.passage_id}", *map(text_key, passages(e))] for e in examples]
    for example, own in zip(examples, keys, strict=True):
        if retrieved and (question := _folded(example.question)) in retrieved:
            own.append(f"question {question}")
    return keys


def _groups(examples: Sequence[Example], titles: set[str]) -> list[list[int]]:
    """Indices of the examples that are connected by a passage or by one of `titles`."""
    leader: dict[str, str] = {}

    def find(key: str) -> str:
        while (above := leader.setdefault(key, key)) != key:
            leader[key] = key = leader[above]
        return key

    keys = _keys(
        examples, _likeliest_passage, {_folded(e.question) for e in examples if e.passages}
    )
    for example, (id, *others) in zip(examples, keys, strict=True):
        for other in others:
            leader[find(id)] = find(other)
        if _title(example) in titles:
            leader[find(id)] = find(f"title {_title(example)}")
    groups = defaultdict(list)
    for index, (id, *_) in enumerate(keys):
        groups[find(id)].append(index)
    return list(groups.values())
