"""Other words in the sentence that holds the answer, above all for those that the question shares.

A word's neighbours in vector space include its opposites, so only those that a thesaurus also
gives as synonyms reach the language model.
"""

import random
from collections.abc import Iterator
from functools import cache

from spacy.tokens import Doc

from advqa.adversaries.language.grammar import article, match_case
from advqa.adversaries.language.markup import layout
from advqa.adversaries.language.tables import table
from advqa.adversaries.language.tokens import Scores, fluent, in_quotation, text_at
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.rewordings import thesaurus
from advqa.adversaries.rewordings.thesaurus import Site
from advqa.adversaries.skip import IN_MARKUP, Skip
from advqa.core import Edit, Example, Span

NEIGHBOURS = 20
MAX_CANDIDATES = 4
MAX_WORDS = 6  # Tried in one sentence: those that the question shares, then those near the answer.
KEPT = (0.15, 0.3)  # The chance that a later variant leaves a shared word, and another.
# How much less likely than the original, in nats, a wording may be.
MAX_LOSS_LISTED, MAX_LOSS_WORDNET = 8.0, 2.5


def reword(
    example: Example,
    sentence: Doc,
    offset: int,
    vectors: Vectors,
    scores: Scores,
    rng: random.Random | None,
) -> list[Edit]:
    """Takes the best word everywhere, or with `rng` draws among the acceptable.

    Each word is judged in the original sentence, so all variants share the model's work.
    """
    page, answer = layout(example.context, example.passages), example.answers[0].span
    if page.marked and not any(map(answer.overlaps, page.blocks)):
        raise Skip(IN_MARKUP)
    fixed = [*(a.span for a in example.answers), *example.inserted, *page.whole, *page.lone]
    asked, found = example.question.lower(), []
    for site, loss in _sites(sentence, vectors):
        # An "a" or "an" before it may have to change too.
        indefinite = text_at(sentence, site.span.start - 1).lower() in ("a", "an")
        first = sentence[site.span.start - indefinite]
        span = Span(offset + first.idx, offset + site.span.end_char)
        if any(b.contains(span) for b in page.blocks) and not any(map(span.overlaps, fixed)):
            far = min(abs(span.start - answer.end), abs(answer.start - span.end))
            found.append((not thesaurus.is_shared(site, asked), far, span, indefinite, site, loss))
    edits: list[Edit] = []
    for unshared, _, span, indefinite, site, loss in sorted(found)[:MAX_WORDS]:
        fitting = fluent(site.span, site.options[:MAX_CANDIDATES], scores, loss)
        kept = rng and edits and rng.random() < KEPT[unshared]
        if fitting and not kept and not any(span.overlaps(Span(e.start, e.end)) for e in edits):
            word = rng.choice(list(fitting)) if rng else max(fitting, key=fitting.__getitem__)
            if indefinite:
                word = match_case(f"{article(word)} {word}", example.context[span.start])
            edits.append(Edit(span.start, span.end, word, rewording=True))
    if not edits:
        raise Skip("no word has a synonym that fits")
    return edits


def _sites(sentence: Doc, vectors: Vectors) -> Iterator[tuple[Site, float]]:
    """Each with how much fluency it may cost. WordNet serves where our lists say nothing."""
    listed, own = thesaurus.sites(sentence), table("synonyms.txt")
    yield from ((site, MAX_LOSS_LISTED) for site in listed)
    taken = {token.i for site in listed for token in site.span}
    for token in (t for t in sentence if t.i not in taken and not in_quotation(t)):
        lemma, uses = token.lemma_.lower(), thesaurus.uses(token)
        plain = uses and uses[-1] in ("OBJECT", "ADJ", "ADV")
        found = table("wordnet/synonyms.txt").get(f"{token.pos_} {lemma}")
        if plain and found and not any(f"{use} {lemma}" in own for use in uses):
            near = vectors.nearest(lemma, _vocabulary(token.pos_), NEIGHBOURS)
            close = tuple(w for w in found if w in near and len(near) <= NEIGHBOURS)
            if options := thesaurus.inflected(token, close):
                yield Site(sentence[token.i : token.i + 1], options), MAX_LOSS_WORDNET


@cache
def _vocabulary(pos: str) -> list[str]:
    return [key.split()[1] for key in table("wordnet/synonyms.txt") if key.startswith(pos)]
