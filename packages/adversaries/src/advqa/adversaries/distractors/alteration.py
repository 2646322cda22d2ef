"""Changing a question until it is about something else."""

from collections.abc import Iterator
from dataclasses import dataclass

from spacy.tokens import Span, Token

from advqa.adversaries.distractors.renaming import names_like, proper_names
from advqa.adversaries.distractors.substitutes import (
    DECISIVE,
    EXTREMES,
    HALF,
    Change,
    Substitutes,
    is_free,
    is_numeral,
    modified_noun,
    weight_of,
)
from advqa.adversaries.distractors.surroundings import EMPTY, VAGUE
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import words
from advqa.adversaries.language.tables import shuffled, table, word_class
from advqa.adversaries.language.tokens import has_child
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import SORTS
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import Skip

STRAINED = 0.9  # From here on, the poorer sources are tried too.
MIN_SISTER_SIMILARITY = 0.4
MAX_SIMILARITY = 0.7  # Above it, an unrelated word may be a synonym.
_GENERIC = EMPTY | words("device equipment implement container")  # True of too many things.
_SORTING = ("al", "ic", "ar", "ary", "ive")  # The endings of adjectives such as "coastal".


@dataclass(frozen=True, slots=True)
class Alterer:
    """For a change `beyond_doubt`, only names and the main nouns have their full weight."""

    frame: Frame
    new: Substitutes
    vectors: Vectors
    beyond_doubt: bool

    def alter(self, kept: set[int], at_least: int) -> tuple[Change, str]:
        """Changes among the `kept` tokens as one, or else a phrase that opens the sentence."""
        frame, new = self.frame, self.new
        names = proper_names(frame.doc, kept, new.around.near)
        named = {token.i for name in names for token in name}
        tokens = [frame.doc[i] for i in sorted(kept - named) if self._may_change(frame.doc[i])]
        options = [new.name(name, self._weight(name)) for name in names]
        options += [change for token in tokens for change in self._words(token, bool(names))]
        if (chosen := new.choose(options, at_least)) and chosen.strain < STRAINED:
            return chosen, ""
        # Help pages say the same again of another product: "In the partner portal, ...".
        helps = new.around.everyday and (new.around.marked or frame.asks_how_to)
        if helps and not self.beyond_doubt and not frame.past:
            for scope in shuffled(table("answers.txt")["scope"], new.rng):
                if new.is_new(scope.split()[-1]):
                    return Change({}, DECISIVE, STRAINED), f"{scope},"
        options += [change for token in tokens for change in self._far_words(token)]
        if chosen := new.choose(options, at_least):
            return chosen, ""
        raise Skip("too little in the question can be changed")

    def _may_change(self, token: Token) -> bool:
        """Not what says the kind of answer: "which *river* port", "what kind of *rock*"."""
        frame, head = self.frame, self.frame.head
        sort = head is not None and head.lemma_ in SORTS
        if sort and token.i in frame.phrase and token.head.head == head:
            return False
        if token == head or (token.head == head and token.dep_ in ("compound", "nummod")):
            return False
        return is_free(token) and not (token.i in frame.phrase[:2] and frame.kind == "degree")

    def _weight(self, phrase: Span) -> float:
        """A lead-in counts half, and so does the setting of what a named subject does."""
        frame, noun = self.frame, modified_noun(phrase.root)
        setting = noun.head.lower_ in word_class("preposition of setting")
        setting = setting and noun.head.head.pos_ == "VERB"
        named = any(frame.doc[i].pos_ == "PROPN" for i in frame.subject)
        slight = phrase.start in frame.lead or (setting and named)
        return min(weight_of(phrase), HALF if slight else DECISIVE)

    def _word_weight(self, token: Token) -> float:
        weight = self._weight(token.doc[token.i : token.i + 1])
        above = [t.dep_ for t in token.ancestors]
        remote = above.count("prep") > 1 or {"relcl", "acl", "advcl", "xcomp"} & set(above)
        slight = remote or (token.tag_ == "JJ" and token.lower_ not in EXTREMES)
        return min(weight, HALF) if self.beyond_doubt and slight else weight

    def _words(self, token: Token, named: bool) -> Iterator[Change]:
        frame, weight = self.frame, self._word_weight(token)
        if token.i == frame.verb or token.pos_ == "VERB":
            yield from self._verbs(token, weight)
            return
        # Another date for a named event only contradicts the passage.
        yearly = frame.kind == "count" and token.ent_type_ == "DATE"
        if is_numeral(token) and ((named and not yearly) or frame.kind == "reason"):
            weight = min(weight, HALF)
        # "What is the fee?" asks for the fee, so "another fee" would answer it.
        asked = frame.role == "complement" and token.dep_ != "poss"
        fixed = [i for i in frame.before[:1] if asked and i != token.i]
        yield from (c for c in self.new.word(token, weight) if c.texts.keys().isdisjoint(fixed))

    def _verbs(self, token: Token, weight: float) -> Iterator[Change]:
        """Another verb counts half, except that for what a user wants to do."""
        frame = self.frame
        follows = token.doc[token.i - 1].tag_ in ("TO", "PRP")
        sure = follows or token.i in (frame.verb, frame.finite)
        if not sure or has_child(token, "prt", "xcomp", "ccomp"):
            return
        tag = "VBN" if token.i == frame.verb and token.tag_ == "VBD" else token.tag_
        lemma, tag = (token.lower_, "VB") if token.i in frame.tenses else (token.lemma_, tag)
        others = lexicon.everyday().get(f"VERB {lemma}") if self.new.around.everyday else None
        wanted = others and frame.doc[frame.subject.start].lower_ == "you"
        others = others or lexicon.contrasts().get(f"VERB {lemma}", ())
        yield self.new.replaced(token, others, weight if wanted else weight * HALF, 0.55, tag)

    def _far_words(self, token: Token) -> Iterator[Change]:
        """For want of anything better: a named sort of a noun, or another noun of its kind."""
        new, lemma, similar = self.new, token.lemma_.lower(), self.vectors.similarity
        sorts = token.dep_ == "amod" and lemma.endswith(_SORTING) and lemma not in VAGUE
        noun = token.tag_ in ("NN", "NNS") and token.dep_ != "ROOT" and token.i != self.frame.verb
        if not (sorts or noun) or not token.is_alpha or len(token) < 3 or token.is_stop:
            return
        weight = self._word_weight(token)
        living = lexicon.category(modified_noun(token).lemma_) in ("animal", "plant", "person")
        names = names_like("", "town" if living else "surname", new.rng)
        name = next(filter(new.is_new, names), None)
        if name and (sorts or token.dep_ == "compound"):
            yield Change({token.i: name}, weight, 0.85)  # "marsh fever" becomes "Kessler fever".
        elif name and all(t.dep_ in ("det", "poss") for t in token.lefts):
            # A sort of a thing is still that thing, so alone it leaves a doubt.
            worth = min(weight, HALF) if self.beyond_doubt else weight
            strain = 1.25 if token.dep_ == "pobj" else 0.95
            yield Change({token.i: f"{name} {token.lower_}"}, worth, strain)
        if sorts:
            return
        nouns = () if self.beyond_doubt else new.around.nouns_like(token)
        if apart := [other for other in nouns if similar(token.text, other) < MAX_SIMILARITY]:
            yield Change({token.i: new.rng.choice(apart)}, weight, 0.85)
        sisters = (s for s in table("wordnet/sisters.txt").get(lemma, ()) if s not in _GENERIC)
        close = [s for s in sisters if MIN_SISTER_SIMILARITY <= similar(lemma, s) < MAX_SIMILARITY]
        yield new.replaced(token, close, weight, 1.1, token.tag_)
