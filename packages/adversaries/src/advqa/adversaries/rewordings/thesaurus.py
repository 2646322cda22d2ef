"""Other words for the words of a sentence or a question, from our own lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.language.grammar import inflect, match_case, same_stem, words
from advqa.adversaries.language.tables import table
from advqa.adversaries.language.tokens import in_quotation, is_bound, text_at

_PARTICLES = words("up out down off away back")


@dataclass(frozen=True, slots=True)
class Site:
    """Tokens, and texts that can each take their place."""

    span: Span
    options: tuple[str, ...]


def sites(doc: Doc, verb: int | None = None) -> list[Site]:
    """In order, and none overlapping. The object of `verb` is a fronted wh-phrase."""
    found = [site for site in _phrases(doc) if not in_quotation(site.span[0])]
    taken = {token.i for site in found for token in site.span}
    for token in (t for t in doc if t.i not in taken and not in_quotation(t)):
        keys = [f"{use} {token.lemma_.lower()}" for use in uses(token, token.i == verb)]
        listed = table("synonyms.txt")
        lemmas = next((listed[key] for key in keys if key in listed), ())
        if options := inflected(token, lemmas):
            found.append(Site(doc[token.i : token.i + 1], options))
    return sorted(found, key=lambda site: site.span.start)


def is_shared(site: Site, text: str) -> bool:
    """Whether a reader could match one of its words in the other, lower-cased `text`."""
    return any(not t.is_stop and t.lemma_.lower()[:5] in text for t in site.span)


def inflected(token: Token, lemmas: tuple[str, ...]) -> tuple[str, ...]:
    """In the token's form, less those that the sentence has already."""
    used = {t.lower_ for t in token.doc}
    forms = (_form(token, lemma) for lemma in lemmas if not same_stem(lemma, token.lemma_))
    return tuple(match_case(form, token.text) for form in forms if form and form not in used)


def _form(token: Token, lemma: str) -> str | None:
    parts, tag = lemma.split(), token.tag_
    if tag in ("JJR", "JJS"):
        return inflect(lemma, tag) if len(lemma) < 6 or lemma.endswith("y") else None
    if token.pos_ == "VERB" and len(parts) > 1:
        # Not "set up it", nor "was come up with".
        pronoun = any(t.tag_ == "PRP" for t in token.doc[token.i + 1 : token.i + 2])
        if pronoun or (_is_passive(token) and (len(parts) > 2 or parts[1] not in _PARTICLES)):
            return None
    if token.pos_ == "ADP":
        return lemma
    if token.pos_ == "ADV" and len(parts) > 1 and token.head.pos_ != "VERB":
        return None
    at = 0 if token.pos_ == "VERB" or "of" in parts else len(parts) - 1
    form = inflect(parts[at], tag)
    return form and " ".join([*parts[:at], form, *parts[at + 1 :]])


def uses(token: Token, transitive: bool = False) -> list[str]:
    """How the word is used, most specific first: a synonym must take the same complements."""
    common = token.pos_ in ("VERB", "ADJ", "ADV", "NOUN", "ADP") and not token.ent_type_
    plain = token.is_alpha and (token.is_lower or token.i == 0)
    if not (common and plain) or is_bound(token):
        return []
    following = text_at(token.doc, token.i + 1).lower()
    children = {child.dep_ for child in token.children}
    if token.pos_ == "NOUN":
        # Half of a term, or what a name is an instance of.
        termed = token.dep_ in ("compound", "amod", "nmod") or "compound" in children
        titled = text_at(token.doc, token.i + 1).istitle()
        return [] if termed or titled else ["NOUN"]
    if token.pos_ == "ADV":
        return ["ADV"]
    if token.pos_ == "ADP":
        free = token.head.lemma_ not in ("name", "look", "take", "go", "pattern", "model", "bring")
        return ["ADP"] if free and "pobj" in children else []
    if token.pos_ == "ADJ":
        return [f"ADJ+{following}"] + ([] if children & {"prep", "xcomp", "ccomp"} else ["ADJ"])
    if "prt" in children or following in _PARTICLES or token.dep_ == "amod":
        return []
    governs = "xcomp" in children and token.lemma_ != "use"
    if following == "to" and governs:
        return ["INFINITIVE"]
    if "ccomp" in children and following == "that":
        return ["CLAUSE"]
    if governs or children & {"oprd", "dative", "ccomp", "acomp"}:
        return ["NAMING"] if "oprd" in children else []
    if token.lemma_ == "use" and following == "to" and not (transitive or _is_passive(token)):
        return []
    transitive = transitive or _is_passive(token) or "dobj" in children
    perfect = any(child.lemma_ == "have" for child in token.lefts)
    if token.tag_ == "VBN" and not (transitive or perfect):
        return [f"VERB+{following}"]  # A passive that the parser missed.
    return [f"VERB+{following}", "OBJECT" if transitive else "ALONE"]


def _is_passive(token: Token) -> bool:
    helped = any(child.dep_ == "auxpass" or child.lemma_ == "be" for child in token.lefts)
    return token.tag_ == "VBN" and (helped or token.dep_ in ("acl", "advcl"))


@cache
def _phrase_pattern() -> re.Pattern[str]:
    phrases = sorted(table("phrasings.txt"), key=len, reverse=True)
    either = (f"[{p[0].upper()}{p[0]}]{re.escape(p[1:])}" for p in phrases)
    return re.compile(rf"(?<![\w-])(?:{'|'.join(either)})(?![\w-])")


def _phrases(doc: Doc) -> Iterator[Site]:
    phrasings = table("phrasings.txt")
    for match in _phrase_pattern().finditer(doc.text):
        span, text = doc.char_span(*match.span()), match[0]
        key = text if text in phrasings else text[0].lower() + text[1:]
        if span is None or (key != text and span.start):
            continue
        # A name inside a longer phrase stays: "the US government".
        following = doc[span.end : span.end + 1]
        if key.islower() or not any(t.pos_ in ("NOUN", "PROPN", "ADJ") for t in following):
            opens = span.start == 0
            yield Site(span, tuple(match_case(o, text) if opens else o for o in phrasings[key]))
