"""Words that exclude one another, words that mean the same, and names by class."""

from functools import cache
from pathlib import Path

from advqa.adversaries.language.grammar import lemmas
from advqa.adversaries.language.tables import Table, rows, table
from advqa.core.errors import require
from advqa.core.storage import refusals


def contrasts() -> Table:
    """For `POS word`, the other members of the first set of contrasts that holds it."""
    return _sets("contrasts.txt")


def everyday() -> Table:
    """As `contrasts`, for help pages and manuals. A capitalised label is under `NAME Pro`."""
    return _sets("everyday.txt")


@cache
def name_heads() -> dict[str, tuple[str, tuple[str, ...]]]:
    """For a noun that ends names, in lower case, what they stand for and the nouns like it."""
    heads = _sets("heads.txt").items()
    return {key.split()[1].lower(): (key.split()[0], others) for key, others in heads}


@cache
def kinds() -> Table:
    """Answers to "which X", by X."""
    return {key: members for keys, members in rows("kinds.txt") for key in keys.split("|")}


@cache
def qualifiers() -> Table:
    """For a noun, words that make it another one: "a *rival* team"."""
    return {noun: tuple(key.split("|")) for key, nouns in rows("qualifiers.txt") for noun in nouns}


def category(noun: str) -> str | None:
    """WordNet's broad class of a lemma's usual sense, such as `artifact` or `person`."""
    return _categories().get(noun.lower())


@cache
def _categories() -> dict[str, str]:
    return {noun: key for key, nouns in rows("wordnet/categories.txt") for noun in nouns}


@cache
def _sets(name: str) -> Table:
    found: Table = {}
    for pos, members in rows(name):
        for member in members:
            others = tuple(o.split("|")[0] for o in members if o != member and o[0] != "|")
            for word in filter(None, member.split("|")):
                found.setdefault(f"{pos} {word}", others)
    return found


@cache
def names() -> Table:
    """The names to write for each class. Our own list of a class replaces WordNet's."""
    own = {k: tuple(name.split("|")[0] for name in v) for k, v in table("names.txt").items()}
    found = table("wordnet/names.txt") | own
    # "James" is a river and a surname, but a reader sees a first name.
    return {
        kind: tuple(n for n in members if kind in own or name_class(n) in (kind, None))
        for kind, members in found.items()
    }


@cache
def _classes() -> dict[str, tuple[str, frozenset[str]]]:
    found: dict[str, tuple[str, frozenset[str]]] = {}
    wordnet = table("wordnet/names.txt")
    order = ("state", "country", "city", "river", "island", "region", "lake", "mountain")
    for kind, members in [*table("names.txt").items(), *((k, wordnet[k]) for k in order)]:
        for member in members:
            for alias in member.split("|"):
                found.setdefault(alias, (kind, frozenset(member.split("|"))))
    return found


def name_class(name: str) -> str | None:
    return _classes().get(name, (None,))[0]


def class_asked_for(noun: str) -> str | None:
    """The class of the names that answer "which `noun`"."""
    found = (kind for kind, nouns in table("asked_names.txt").items() if noun in nouns)
    return next(found, noun if noun in names() else None)


def aliases(name: str) -> frozenset[str]:
    """The names that a reader could take for this one, itself included."""
    return _classes().get(name, ("", frozenset([name])))[1]


def neighbours(name: str, kind: str) -> list[str]:
    """The three names on each side of this one in our list of its class, if it is there."""
    members, own = names().get(kind, ()), aliases(name)
    if kind not in ("country", "city", "river", "nationality"):
        return []
    at = next((at for at, member in enumerate(members) if member in own), None)
    around = () if at is None else members[max(0, at - 3) : at + 4]
    return [member for member in around if member not in own]


def read_antonyms(path: Path) -> Table:
    """A user's pairs, both ways round, for each part of speech that both words can be."""
    with refusals(path):
        lines = path.read_text("utf-8-sig").splitlines()
    found: Table = {}
    for number, line in enumerate(lines, 1):
        pair = [word.strip().lower() for word in line.split("\t")]
        if not line.strip() or line.startswith("#"):
            continue
        require(
            len(pair) == 2 and all(pair),
            f"{path}, line {number}: expected two words with a tab between them",
        )
        for pos in ("NOUN", "ADJ"):
            if all(pos in lemmas(word) or not lemmas(word) for word in pair):
                for word, other in (pair, pair[::-1]):
                    found[f"{pos} {word}"] = (*found.get(f"{pos} {word}", ()), other)
    return found
