"""Samples and splits in which no passage, and where titles tell no article, is on both sides."""

from collections import defaultdict
from collections.abc import Sequence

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

    A few titles that would leave nothing are taken to name the data set, not articles.
    """
    taken = set().union(*_passage_keys(held_out))
    pairs = zip(examples, _passage_keys(examples), strict=True)
    apart = [example for example, keys in pairs if taken.isdisjoint(keys)]
    titles = _article_titles([*examples, *held_out]) & {_title(e) for e in held_out}
    kept = [example for example in apart if _title(example) not in titles]
    return kept if kept or len(set(map(_title, apart))) >= MIN_ARTICLES else apart


def _title(example: Example) -> str:
    return example.title.replace("_", " ").strip().casefold()


def _article_titles(examples: Sequence[Example]) -> set[str]:
    passages = defaultdict(set)
    for example in examples:
        passages[_title(example)].add(example.passage_id)
    return {title for title, ids in passages.items() if title and len(ids) <= MAX_ARTICLE_PASSAGES}


def _passage_keys(examples: Sequence[Example]) -> list[tuple[str, str]]:
    """A passage is known by its id, and by its text whatever the spacing and case."""
    contexts = {example.context for example in examples}
    texts = {context: digest("".join(context.casefold().split())) for context in contexts}
    return [(f"id {e.passage_id}", f"text {texts[e.context]}") for e in examples]


def _groups(examples: Sequence[Example], titles: set[str]) -> list[list[int]]:
    """Indices of the examples that are connected by a passage or by one of `titles`."""
    leader: dict[str, str] = {}

    def find(key: str) -> str:
        while (above := leader.setdefault(key, key)) != key:
            leader[key] = key = leader[above]
        return key

    keys = _passage_keys(examples)
    for example, (id, text) in zip(examples, keys, strict=True):
        leader[find(id)] = find(text)
        if _title(example) in titles:
            leader[find(id)] = find(f"title {_title(example)}")
    groups = defaultdict(list)
    for index, (id, _) in enumerate(keys):
        groups[find(id)].append(index)
    return list(groups.values())
