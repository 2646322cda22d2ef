"""Changing a question into a near one, about something else.

A distractor is valid only if its change makes it speak of another thing. A new name for the
subject does that alone; a new adjective in a side remark does not. So each possible change has a
weight, and changes are taken until the weights reach `DECISIVE`.

Each also has a strain: how likely its source is to give nonsense. Another name nearly always reads
well, and a sister term from WordNet seldom does. The least strained go first.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spacy.tokens import Token

from advqa.adversaries.distractors.coining import coined
from advqa.adversaries.distractors.pool import Pool, shuffled
from advqa.adversaries.distractors.renaming import Texts, proper_names, rename
from advqa.adversaries.distractors.surroundings import EMPTY, Surroundings, classifies, is_technical
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import NOUNS, article, inflect, match_case, same_stem, words
from advqa.adversaries.language.numbers import another, is_number
from advqa.adversaries.language.tables import Table, stock, table, word_class
from advqa.adversaries.language.tokens import has_child, in_brackets, in_set_phrase, text_at
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.questions.analysis import SORTS
from advqa.adversaries.questions.frame import Frame
from advqa.adversaries.skip import Skip

DECISIVE = 1.0
HALF = 0.5
MIN_SISTER_SIMILARITY = 0.4
MAX_SIMILARITY = 0.7  # Above it, an unrelated word may be a synonym.
CHANCE = 0.3  # Changes whose strains differ by less take turns.
_ASIDES = words("besides unlike like including despite except aside apart according addition")
_OWNERS = {"they": "their", "he": "his", "she": "her", "we": "our"}
_EXTREMES = words("first last best worst most least")
_GENERIC = words("device equipment implement container")  # True of too many things.
_COUNTABLE = words("artifact animal plant communication event person possession")
_IDENTIFYING = words("of for between to")
_LIVING = words("animal plant person")


@dataclass(frozen=True, slots=True)
class Change:
    """One that is not `enough` by itself only adds to another. A `scope` opens the sentence."""

    texts: Texts
    weight: float
    strain: float
    enough: bool = True
    scope: str = ""


@dataclass(frozen=True, slots=True)
class Alterer:
    """For one question. `is_new` tells what the passage lacks.

    For a change `beyond_doubt`, only names and the clause's main nouns have their full weight.
    """

    frame: Frame
    around: Surroundings
    pool: Pool
    vectors: Vectors
    antonyms: Table
    is_new: Callable[[str], bool]
    rng: random.Random
    beyond_doubt: bool

    def alter(self, kept: set[int], at_least: int = 1) -> Change:
        """Changes among the `kept` tokens, as one."""
        names = proper_names(self.frame.doc, kept, self.around.near)
        named = {i for name in names for i in range(name.start, name.end)}
        options = [
            Change(texts, _weight(self.frame, name.root, name.start), 0.1)
            for name in names
            if (texts := rename(name, self.pool, self.around, self.is_new, self.rng))
        ]
        options += _pronouns(self.frame, kept, self.is_new, self.rng)
        tokens = [self.frame.doc[i] for i in sorted(kept - named)]
        for token in filter(self._may_change, tokens):
            options += self._words(token, bool(named))
        if (chosen := self._choose(options, at_least)) and chosen.strain < 0.9:
            return chosen
        if scope := self._scope():
            return Change({}, DECISIVE, 0.9, scope=scope)
        for token in filter(self._may_change, tokens):
            options += self._far_words(token)
        if chosen := self._choose(options, at_least):
            return chosen
        raise Skip("too little in the question can be changed")

    def _choose(self, options: list[Change], at_least: int) -> Change | None:
        useful = [change for change in options if change.weight]
        useful.sort(key=lambda c: c.strain + 0.8 * (1 - c.weight) + CHANCE * self.rng.random())
        taken: list[Change] = []
        texts: Texts = {}
        for change in useful:
            repeated = any(text and text in texts.values() for text in change.texts.values())
            if texts.keys().isdisjoint(change.texts) and not repeated:
                texts |= change.texts
                taken.append(change)
                weight = sum(c.weight for c in taken)
                if weight >= DECISIVE and len(taken) >= at_least and any(c.enough for c in taken):
                    return Change(texts, weight, sum(c.strain for c in taken))
        return None

    def _scope(self) -> str | None:
        """Help pages say the same again of another product: "In the partner portal, ..."."""
        helps = self.around.everyday and (self.around.marked or self.frame.asks_how_to)
        if not helps or self.beyond_doubt or self.frame.past:
            return None
        scopes = shuffled(table("answers.txt")["scope"], self.rng)
        return next((scope for scope in scopes if self.is_new(scope.split()[-1])), None)

    def _weigh(self, token: Token) -> float:
        weight = _weight(self.frame, token, token.i)
        above = [t.dep_ for t in token.ancestors]
        remote = above.count("prep") > 1 or {"relcl", "acl", "advcl", "xcomp"} & set(above)
        slight = remote or (token.tag_ == "JJ" and token.lower_ not in _EXTREMES)
        return min(weight, HALF) if self.beyond_doubt and slight else weight

    def _may_change(self, token: Token) -> bool:
        frame = self.frame
        sort = frame.head is not None and frame.head.lemma_ in SORTS
        sorted_noun = token.i in frame.phrase and token.dep_ == "pobj"  # "What kind of *rock*".
        if sort and sorted_noun and token.head.head == frame.head:
            return False
        if token == frame.head or (token.i in frame.phrase[:2] and frame.kind == "degree"):
            return False
        return token.lemma_.lower() not in EMPTY and not _is_bound(token)

    def _words(self, token: Token, named: bool) -> Iterator[Change]:
        frame = self.frame
        weight = self._weigh(token)
        if is_number(token.text) and token.lower_ not in ("first", "second", "may"):
            if token.head == frame.head or token.head.lemma_ in EMPTY - {"percent", "year", "day"}:
                return  # "What two factors ...?" counts the answers.
            found = (another(token.text, self.rng) for _ in range(6))
            if new := next(filter(self.is_new, found), None):
                # Another date for a named event only contradicts the passage.
                doubtful = named and (frame.kind != "count" or token.ent_type_ != "DATE")
                dated = token.ent_type_ == "DATE"
                doubtful = doubtful or (dated and frame.kind == "reason")
                worth = min(weight, HALF) if doubtful else weight
                yield Change({token.i: new}, worth, 0.2 if dated else 0.5)
            return
        yield from self._qualified(token, weight)
        rare = token.pos_ == "NOUN" and is_technical(token) and token.text in self.around.near
        if rare and self.is_new(term := coined(token.text.title(), self.rng).lower()):
            yield Change({token.i: term}, weight, 0.6)
        for others, worth, strain in self._opposites(token):
            if change := self._replaced(token, others, weight * worth, strain):
                yield change
                return

    def _replaced(
        self, token: Token, others: Sequence[str], weight: float, strain: float
    ) -> Change | None:
        """By the first of some lemmas that is new to the passage."""
        doc = self.frame.doc
        for form in (inflect(o, _tag(token, self.frame)) for o in shuffled(others, self.rng)):
            if form and not same_stem(form, token.text) and (len(form) < 4 or self.is_new(form)):
                # Two nouns in a row are often one term, of which neither half can change.
                joined = token.dep_ == "compound" or any(c.dep_ == "compound" for c in token.lefts)
                again = (t.i for t in doc if t.lower_ == token.lower_ and t.pos_ == token.pos_)
                texts = {i: match_case(form, doc[i].text) if i else form for i in again}
                return Change(texts, weight, strain + 0.4 * joined)
        return None

    def _opposites(self, token: Token) -> Iterator[tuple[Sequence[str], float, float]]:
        """Lemmas that exclude this word, with how far each source is trusted, and its strain."""
        frame = self.frame
        pos = "VERB" if token.i == frame.verb else token.pos_
        pos = "NOUN" if pos == "PROPN" else pos
        plain = token.i in frame.tenses or token.lower_ == "data"
        lemma = token.lower_ if plain else token.lemma_.lower()
        key, contrasts = f"{pos} {lemma}", lexicon.contrasts()
        everyday = lexicon.everyday().get(key, ()) if self.around.everyday else ()
        if token.lower_ in _EXTREMES and pos != "VERB":
            attributive = token.i and token.nbor(-1).tag_ in ("DT", "POS", "PRP$")
            if attributive or token.lower_ in ("best", "worst", "least"):
                yield contrasts[f"ADJ {token.lower_}"], 1, 0.3
            return
        if pos == "VERB":
            follows = token.doc[token.i - 1].tag_ in ("TO", "PRP")
            sure = follows or token.i in (frame.verb, frame.finite)
            if sure and not has_child(token, "prt", "xcomp", "ccomp"):
                # What a user wants to do is what their question is about.
                asker = frame.doc[frame.subject.start].lower_ == "you"
                yield everyday, 1 if asker else HALF, 0.5
                yield contrasts.get(key, ()), HALF, 0.6
            return
        if pos == "NOUN" and token.lower_.endswith("ed"):
            return  # A participle that the tagger missed.
        if pos == "ADP":
            switched = token.i and token.nbor(-1).lower_ in ("turn", "switch", "sign", "log", "opt")
            yield everyday if switched else (), 1, 0.3
            return
        nominal = token.dep_ in ("dobj", "nsubj", "pobj")
        if pos == "ADJ" and (nominal or has_child(token, "prep", "xcomp")):
            return
        if lemma == "person" and has_child(token, "relcl", "acl"):
            return
        if token.dep_ == "compound" and token.head == frame.head:
            return
        yield everyday, 1, 0.3
        yield contrasts.get(key, ()), 1, 0.35 if pos == "ADJ" else 0.7
        if key not in contrasts and (pos == "NOUN" or token.dep_ in ("amod", "acomp")):
            yield table("wordnet/antonyms.txt").get(key, ()), 1, 0.75 if pos == "ADJ" else 1
            yield self.antonyms.get(key, ()), 1, 0.7

    def _qualified(self, token: Token, weight: float) -> Iterator[Change]:
        """ "the city", which only the passage identifies, becomes "a neighboring city"."""
        frame, lemma = self.frame, token.lemma_.lower()
        first = token.left_edge
        if token.tag_ not in ("NN", "NNS") or first.lower_ not in ("the", "this", "these"):
            return
        identified = any(
            c.dep_ in ("relcl", "acl", "appos") or c.text in _IDENTIFYING for c in token.rights
        )
        between = token.doc[first.i + 1 : token.i]
        identified = identified or any(t.tag_ not in ("NN", "HYPH") for t in between)
        asked = frame.role == "complement" and first.i == frame.before[0] and token.dep_ != "poss"
        if identified or asked or first.head != token or lemma in word_class("unique thing"):
            return
        listed = lexicon.qualifiers().get(lemma)
        plural = token.tag_ == "NNS"
        if listed:
            word = self.rng.choice(listed)
            text, strain = word if plural else f"{article(word)} {word}", 0.4
        elif lexicon.category(lemma) in _COUNTABLE or (plural and is_technical(token)):
            text, strain = "other" if plural else self.rng.choice(("another", "a different")), 0.6
        else:
            return
        if self.is_new(f"{text.split()[-1]} {token.text}"):
            yield Change({first.i: text}, weight, strain)

    def _far_words(self, token: Token) -> Iterator[Change]:
        """For want of anything better: another noun of its kind, or a named sort of it."""
        frame, lemma, similar = self.frame, token.lemma_.lower(), self.vectors.similarity
        weight = self._weigh(token)
        if not token.is_alpha or len(token) < 3 or token.is_stop or token.i == frame.verb:
            return
        if token.dep_ == "ROOT" or (token.dep_ == "compound" and token.head == frame.head):
            return
        sorts = classifies(token)
        if token.tag_ not in ("NN", "NNS") and not sorts:
            return
        living = lexicon.category(token.head.lemma_ if sorts else lemma) in _LIVING
        names = self.pool.names("", "town" if living else "surname", self.rng)
        name = next(filter(self.is_new, names), None)
        if name and (sorts or token.dep_ == "compound"):
            yield Change({token.i: name}, weight, 0.85)  # "marsh fever" becomes "Kessler fever".
        elif name and all(t.dep_ in ("det", "poss") for t in token.lefts):
            # A sort of a thing is still that thing, so alone it leaves a doubt.
            worth = min(weight, HALF) if self.beyond_doubt else weight
            strain = 0.95 + 0.3 * (token.dep_ == "pobj")
            yield Change({token.i: f"{name} {token.lower_}"}, worth, strain)
        if sorts:
            return
        asked = frame.doc.text.lower()
        nouns = () if self.beyond_doubt else self.around.nouns_like(token)
        apart = [n for n in nouns if n[:5] not in asked and similar(token.text, n) < MAX_SIMILARITY]
        if apart:
            yield Change({token.i: self.rng.choice(apart)}, weight, 0.85)
        sisters = table("wordnet/sisters.txt").get(lemma, ())
        close = [s for s in sisters if MIN_SISTER_SIMILARITY <= similar(lemma, s) < MAX_SIMILARITY]
        specific = [sister for sister in close if sister not in EMPTY | _GENERIC]
        if change := self._replaced(token, specific, weight, 1.1):
            yield change


def _tag(token: Token, frame: Frame) -> str:
    if token.i in frame.tenses or token.lower_ in _EXTREMES:
        return "VB"
    return "VBN" if token.i == frame.verb and token.tag_ == "VBD" else token.tag_


def _is_bound(token: Token) -> bool:
    """Part of a hyphenated word or a set phrase, which a change would break."""
    doc = token.doc
    if "-" in (doc[max(0, token.i - 1)].text, text_at(doc, token.i + 1)):
        return not token.text[0].isdigit()
    return in_set_phrase(token)


def _weight(frame: Frame, token: Token, start: int) -> float:
    """How surely a change at `token` changes what the question is about."""
    doc = frame.doc
    aside = start in frame.lead and doc[0].lower_ in _ASIDES | {"along", "other"}
    if aside or in_brackets(doc[start]):
        return 0
    for earlier in reversed(list(doc[max(0, start - 8) : start])):
        pair = doc[earlier.i : earlier.i + 2].text.lower()
        if earlier.lower_ in _ASIDES or pair in ("other than", "along with", "such as"):
            return 0
        if earlier.text == "," or earlier.i == frame.wh or earlier.pos_ in ("VERB", "AUX"):
            break
    following = next((t for t in doc[token.i + 1 :] if not t.is_punct), token)
    if token.pos_ == "NOUN" and following != token and following.is_title:
        return 0  # The name in "the book Emma" says which thing is meant.
    if has_child(token, "conj"):
        return HALF
    chain = [token, *token.ancestors]
    # "What happens if ...?" is about nothing but its condition.
    loose = ("appos", "conj") if frame.kind in ("action", "event") else ("appos", "advcl", "conj")
    if start in frame.lead or any(t.dep_ in loose for t in chain[:3]):
        return HALF
    noun = next((t for t in chain if t.dep_ not in ("compound", "amod", "nummod", "nmod")), token)
    if noun != token and noun.pos_ == "PROPN" and token.pos_ != "PROPN":
        return HALF  # "the young Mozart" is still Mozart.
    setting = noun.dep_ == "pobj" and noun.head.lower_ in word_class("preposition of setting")
    return HALF if setting and noun.head.head.pos_ == "VERB" and _has_named_subject(frame) else 1


def _has_named_subject(frame: Frame) -> bool:
    return any(frame.doc[i].pos_ == "PROPN" for i in frame.subject)


def _pronouns(
    frame: Frame, kept: set[int], is_new: Callable[[str], bool], rng: random.Random
) -> Iterator[Change]:
    """Someone else for a pronoun: "they" becomes "their neighbors".

    A reader may not know whom the pronoun meant, so something else must change too.
    """
    doc = frame.doc
    relation = next(filter(is_new, rng.sample(stock("relation"), len(stock("relation")))), None)
    for token in (doc[i] for i in sorted(kept)):
        word = token.lower_
        if relation is None or token.i in frame.lead:
            continue
        if word in ("he", "she", "they", "we") and token.i in frame.subject:
            noun = relation if word in ("he", "she") else inflect(relation, "NNS")
            yield Change({token.i: f"{_OWNERS[word]} {noun}"}, HALF, 0.8, enough=False)
        elif word in _OWNERS.values() and token.tag_ == "PRP$" and not _has_named_subject(frame):
            following = doc[token.i + 1 : token.i + 2]
            if any(t.tag_ in NOUNS | {"JJ"} for t in following):
                yield Change({token.i: f"{word} {relation}'s"}, HALF, 0.9, enough=False)
