"""What a copy can do without. Each remark that it repeats is one more that may not fit."""

from collections.abc import Callable, Iterator

from spacy.tokens import Doc, Token

from advqa.adversaries.language.grammar import words
from advqa.adversaries.language.tables import word_class

_CONNECTIVES = word_class("connective")
_REMARKS = words("advcl conj relcl appos acl prep parataxis ccomp")
_BREAKS = words(", ; — – - -- :")


def needless(doc: Doc, needed: Callable[[Token], bool]) -> set[int]:
    """Brackets, a link to the sentence before, and remarks that punctuation sets off at an end."""
    found: set[int] = set()
    for run in (*brackets(doc), *_openings(doc), *_endings(doc)):
        if not any(needed(doc[at]) for at in run):
            found |= set(run)
    return found


def brackets(doc: Doc) -> Iterator[range]:
    opened = []
    for token in doc[1:]:
        if token.text == "(" and token.nbor(-1).whitespace_:
            opened.append(token.i)
        elif token.text == ")" and opened:
            yield range(opened.pop(), token.i + 1)


def _openings(doc: Doc) -> Iterator[range]:
    comma = doc[1:2].text == ","
    if len(doc) > 3 and doc[0].lower_ in _CONNECTIVES and (comma or doc[0].dep_ == "cc"):
        yield range(1 + comma)
    for child in (c for root in doc if root.dep_ == "ROOT" for c in root.lefts):
        end = child.right_edge.i + (child.right_edge.text != ",")
        opens = child.left_edge.i == 0 and child.dep_ in ("advcl", "prep", "ccomp")
        subject = any(c.dep_.startswith("nsubj") and c.i > end for c in child.head.lefts)
        if opens and subject and doc[end].text in _BREAKS:
            yield range(end + 1)


def _endings(doc: Doc) -> Iterator[range]:
    end = len(doc) - (doc[-1].text in ".!")
    for mark in (t for t in doc[3 : end - 1] if t.text in _BREAKS and t.whitespace_):
        tail, head = doc[mark.i + 1 : end], doc[: mark.i]
        tops = [t for t in tail if t.head.i < mark.i and not t.is_punct and t.dep_ != "cc"]
        clausal = all(t.dep_ in _REMARKS and t.pos_ in ("VERB", "AUX") for t in tops)
        whole = all(t.head.i < mark.i for t in head) and not any(t.dep_ == "ROOT" for t in tail)
        paired = head.text.count('"') % 2 == 0 and head.text.count("(") == head.text.count(")")
        if tops and clausal and whole and paired:
            yield range(mark.i, end)
