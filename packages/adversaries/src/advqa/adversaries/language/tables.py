"""Reading the word lists in the package's folder `data`."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

Table = dict[str, tuple[str, ...]]


def rows(name: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Lines of `key: item, item`; an indented line continues the one above."""
    text = (files("advqa.adversaries") / "data" / name).read_text("utf-8")
    for line in text.replace("\n  ", " ").splitlines():
        if line and not line.startswith("#"):
            key, _, items = line.partition(": ")
            yield key, tuple(items.split(", "))


@cache
def table(name: str) -> Table:
    return dict(rows(name))


@cache
def word_class(name: str) -> frozenset[str]:
    """Words that a rule looks for."""
    return frozenset(table("word_classes.txt")[name])


def shuffled(members: Sequence[str], rng: random.Random) -> list[str]:
    """Up to a dozen of them: more are never needed."""
    return rng.sample(members, min(len(members), 12))


def stock(name: str) -> tuple[str, ...]:
    """Words or phrases that an adversary may write."""
    return table("stock.txt")[name]
