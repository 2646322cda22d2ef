"""Other words in the sentence that holds the answer, above all for those that the question shares.

A word's neighbours in vector space include its opposites, so only those that a thesaurus also
gives as synonyms reach the language model.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from spacy.tokens import Doc

from advqa.adversaries.language.grammar import article, match_case
from advqa.adversaries.language.markup import layout
from advqa.adversaries.language.tables import table
from advqa.adversaries.language.tokens import in_quotation
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.rewordings import thesaurus
from advqa.adversaries.rewordings.thesaurus import Site
from advqa.adversaries.skip import IN_MARKUP, Skip
from advqa.core import Edit, Example, Span
from advqa.core.errors import require

Scores = Callable[[str, Sequence[str]], list[float]]

NEIGHBOURS = 20
MAX_CANDIDATES = 4
MAX_WORDS = 6  # Tried in one sentence: those that the question shares, then those near the answer.
KEPT = (0.15, 0.3)  # The chance that a later variant leaves a shared word, and another.
LEFT_WORDS, RIGHT_WORDS = 8, 2
# How much less likely than the original, in nats, a wording may be.
MAX_LOSS_LISTED, MAX_LOSS_WORDNET = 8.0, 2.5


class Reworder:
    def __init__(self, vectors: Vectors, scores: Scores) -> None:
        require(
            vectors.width,
            "perturb-answer needs word vectors, and the pipeline has none: "
            "use en_core_web_md, or set `vectors` to a GloVe file",
        )
        self._vectors = vectors
        self._scores = lru_cache(maxsize=50_000)(scores)
        self._vocabulary: dict[str, list[str]] = {}
        for key in table("wordnet/synonyms.txt"):
            pos, word = key.split()
            self._vocabulary.setdefault(pos, []).append(word)

    def reword(
        self, example: Example, sentence: Doc, offset: int, number: int, rng: random.Random
    ) -> list[Edit]:
        """Variant 0 takes the best word everywhere; later ones draw among the acceptable.

        Each word is judged in the original sentence, so all variants share the model's work.
        """
        page, answer = layout(example.context, example.passages), example.answers[0].span
        if page.marked and not any(map(answer.overlaps, page.blocks)):
            raise Skip(IN_MARKUP)
        fixed = [*(a.span for a in example.answers), *example.inserted, *page.whole, *page.lone]
        asked, found = example.question.lower(), []
        for site, loss in self._sites(sentence):
            span, options = _with_article(site, offset)
            if any(b.contains(span) for b in page.blocks) and not any(map(span.overlaps, fixed)):
                far = min(abs(span.start - answer.end), abs(answer.start - span.end))
                found.append((not thesaurus.is_shared(site, asked), far, span, options, loss))
        edits: list[Edit] = []
        for unshared, _, span, options, loss in sorted(found)[:MAX_WORDS]:
            fitting = self._fitting(example.context, offset, span, options, loss)
            kept = number and edits and rng.random() < KEPT[unshared]
            if fitting and not kept and not any(span.overlaps(Span(e.start, e.end)) for e in edits):
                word = rng.choice(fitting) if number else fitting[0]
                edits.append(Edit(span.start, span.end, word, rewording=True))
        if not edits:
            raise Skip("no word has a synonym that fits")
        return edits

    def _sites(self, sentence: Doc) -> Iterator[tuple[Site, float]]:
        """Each with how much fluency it may cost. WordNet serves where our lists say nothing."""
        listed, own = thesaurus.sites(sentence), table("synonyms.txt")
        yield from ((site, MAX_LOSS_LISTED) for site in listed)
        taken = {token.i for site in listed for token in site.span}
        for token in (t for t in sentence if t.i not in taken and not in_quotation(t)):
            lemma, uses = token.lemma_.lower(), thesaurus.uses(token)
            plain = uses and uses[-1] in ("OBJECT", "ADJ", "ADV")
            found = table("wordnet/synonyms.txt").get(f"{token.pos_} {lemma}")
            if plain and found and not any(f"{use} {lemma}" in own for use in uses):
                near = self._vectors.nearest(lemma, self._vocabulary[token.pos_], NEIGHBOURS)
                close = tuple(w for w in found if w in near and len(near) <= NEIGHBOURS)
                if options := thesaurus.inflected(token, close):
                    yield Site(sentence[token.i : token.i + 1], options), MAX_LOSS_WORDNET

    def _fitting(
        self, text: str, start: int, span: Span, words: tuple[str, ...], loss: float
    ) -> list[str]:
        """The words that the language model accepts, the best first."""
        left = text[start : span.start]
        blank = " " if left[-1:].isspace() else ""
        left = " ".join(left.split()[-LEFT_WORDS:])
        ahead = re.match(rf"\S*(?:\s+\S+){{0,{RIGHT_WORDS}}}", text[span.end : span.end + 60])
        right = ahead[0] if ahead else ""
        options = (text[span.start : span.end], *words)
        original, *scores = self._scores(left, tuple(blank + word + right for word in options))
        ranked = sorted(zip(scores, words, strict=True), reverse=True)
        return [word for score, word in ranked if score >= original - loss]


def _with_article(site: Site, offset: int) -> tuple[Span, tuple[str, ...]]:
    """Its place in the passage, with an "a" or "an" before it that may have to change too."""
    tokens, options = site.span, site.options[:MAX_CANDIDATES]
    start, before = tokens.start_char, tokens.doc[tokens.start - 1]
    if tokens.start and before.lower_ in ("a", "an"):
        start = before.idx
        options = tuple(match_case(f"{article(word)} {word}", before.text) for word in options)
    return Span(offset + start, offset + tokens.end_char), options
