"""A copy of the answer's sentence that speaks of something else, and gives another answer.

The copy is valid only if the question does not fit it. So it must change what the question names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spacy.tokens import Doc, Span, Token

from advqa.adversaries.distractors.renaming import Texts, proper_names
from advqa.adversaries.distractors.substitutes import (
    DECISIVE,
    HALF,
    Change,
    Substitutes,
    is_free,
    is_numeral,
    weight_of,
)
from advqa.adversaries.language import lexicon
from advqa.adversaries.language.grammar import WH, article, capitalise, match_case
from advqa.adversaries.language.tables import shuffled, stock, table, word_class
from advqa.adversaries.language.tokens import Scores, fluent, has_child, in_brackets
from advqa.adversaries.language.vectors import Vectors
from advqa.adversaries.skip import Skip
from advqa.core.words import whole_words

MAX_STEPS = 5  # In the parse, from the answer: a word further off is about something else.
MIN_SIMILARITY = 0.42
MAX_SURPRISE = 5.0  # In nats, beyond that of the word which is replaced.
LIKENESS = 15.0  # The nats that a similarity of 1 is worth.
_THEY = {"i": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themselves"}
_THEY |= {"we": "they", "us": "them", "our": "their", "ours": "theirs", "ourselves": "themselves"}
_AFTER_THEY = {"am": "are", "was": "were", "'m": " are", "'re": " are", "'ve": " have"}
_ADDRESS = re.compile(r"[A-Za-z][@_][A-Za-z]|^[/~.]+[A-Za-z]|^--[a-z]|[a-z]/[a-z]+/")
_OWN_PART = re.compile(r"[A-Za-z]+(?=@)|[A-Za-z]+(?=(?:\.\w+)?\W*$)")
_MARKS = re.compile(r"[*`|<>\[\]]")
_ASIDE = re.compile(r" \([^()]*\)|(?<=[.,;:])\[[\w ]{1,20}\]")
_CONNECTIVE = re.compile(r"^(?:However|Thus|Therefore|Also|Moreover|Instead|And|But|So|Yet),? ")
_EARLIER = re.compile(r"(?i)\b(?:old|older|previous|earlier|former|other|before|last|first)")
_SHOPPING = re.compile(r"(?i)\b(?:bought|buy|purchas|order|product|price|brand|quality|item|works)")
# In a statement: a help page has "How do I…" in its headings.
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b[^.!?\n]*(?:[.!]|\Z)")


@dataclass(frozen=True, slots=True)
class Mirror:
    """For one copy. `gold` is the answer in its sentence."""

    gold: Span
    question: Doc
    new: Substitutes
    vectors: Vectors
    scores: Scores

    def copy(self, original: str) -> str:
        """`original` is the sentence with its markup."""
        doc, around, texts = self.gold.doc, self.new.around, self._other_answer()
        asides = {t.i for t in doc if in_brackets(t)}
        options = (c for c in self._changes() if (asides | texts.keys()).isdisjoint(c.texts))
        change = self.new.choose(options)
        copy = _rewritten(original, doc, texts | (change.texts if change else {}))
        if not around.marked and asides.isdisjoint(texts):
            copy = _ASIDE.sub("", copy)
        copy = _CONNECTIVE.sub("", copy)
        if change is None:
            if not (opening := self._opening()) or "|" in original:
                raise Skip("too little in the sentence can be changed")
            common = doc[0].pos_ != "PROPN" and re.match(r"(?!I\b)[A-Z](?![A-Z])", copy)
            copy = f"{opening}, {copy[0].lower() + copy[1:] if common else copy}"
        if around.marked and _MARKS.findall(copy) != _MARKS.findall(original):
            raise Skip("the copy would break the sentence's markup")
        if whole_words((gold.strip(" .,") for gold in around.golds), copy):
            raise Skip("the copy would still hold the answer")
        return capitalise(copy) if original[:1].isupper() else copy

    def _other_answer(self) -> Texts:
        """The shortest accepted answers change first, as each longer one changes with them."""
        doc, texts = self.gold.doc, Texts()
        inner = [(doc.text.find(g), g) for g in sorted(self.new.around.golds) if g in doc.text]
        spans = (doc.char_span(at, at + len(g), alignment_mode="expand") for at, g in inner)
        for span in sorted([*filter(None, spans), self.gold], key=len):
            if not any(token.i in texts for token in span):
                texts |= self._other_words(span)
        if not any(token.i in texts for token in self.gold):
            raise Skip("no other answer fits the sentence")
        self.new.written = " ".join(texts.values()).lower()
        return texts

    def _other_words(self, span: Span) -> Texts:
        """Its numbers, addresses and names change. If that is too little, so do other words."""
        new, texts = self.new, Texts()
        shift = -new.rng.randint(3, 24)  # Of all years, so that a range keeps its order.
        for token in span:
            if _ADDRESS.search(token.text):
                other = new.rng.choice(stock("part of an address"))
                texts[token.i] = _OWN_PART.sub(other, token.text, 1)
            elif is_numeral(token):
                texts |= new.number(token, shift)
        # A short name after a number is its unit.
        units = {t.i for t in span if t.is_currency or (t.i - 1 in texts and len(t) < 4)}
        free = {token.i for token in span} - units - texts.keys()
        for name in proper_names(span.doc, free, new.around.near):
            texts |= new.name(name).texts
            new.written += f" {' '.join(texts.values()).lower()}"
        content = [t for t in span if t.pos_ in ("NOUN", "ADJ", "VERB") and not t.is_stop]
        if texts and (span.root.i in texts or 3 * len(texts) >= len(content)):
            return texts
        # Each new word fits only by luck, so few change. Those of the question tell nothing.
        wanted = len(texts) + max(1 + len(span.root.conjuncts), 1 if len(content) < 4 else 2)
        content.sort(key=lambda t: (bool(self._weight(t)), t.pos_ == "VERB", t != span.root))
        for token in (t for t in content if t.i not in texts):
            if len(texts) < wanted and (word := self._neighbour(token)):
                again = (t for t in span.doc if t.lower_ == token.lower_)
                texts |= {t.i: match_case(word, t.text) for t in again}
                new.written += f" {word}"
        return texts

    def _neighbour(self, token: Token) -> str | None:
        """The most fluent word of the same field, give or take a nat, so that variants differ."""
        new, lemma, similar = self.new, token.lemma_.lower(), self.vectors.similarity
        governs = token.pos_ != "NOUN" and has_child(token, "prt", "xcomp", "ccomp", "prep")
        if governs or not token.is_alpha or not is_free(token):
            return None
        everyday, key = new.around.everyday, f"{token.pos_} {lemma}"
        lemmas = [*lexicon.contrasts().get(key, ()), *table("wordnet/antonyms.txt").get(key, ())]
        sisters = table("wordnet/sisters.txt").get(lemma, ()) if token.pos_ == "NOUN" else ()
        lemmas += [sister for sister in sisters if similar(lemma, sister) >= MIN_SIMILARITY]
        if everyday and token.pos_ == "ADJ":  # No technical sense is at stake.
            lemmas += shuffled(table("answers.txt")["quality"], new.rng)
        forms = list(new.forms(token, dict.fromkeys(lemmas), token.tag_))
        nearby = new.around.nouns_like(token, any_kind=everyday) if token.pos_ == "NOUN" else []
        forms += [noun for noun in nearby if noun not in new.written]
        fitting = fluent(token.doc[token.i : token.i + 1], forms, self.scores, MAX_SURPRISE)
        for form in fitting:
            fitting[form] += LIKENESS * similar(form, token.text) + new.rng.random()
        return max(fitting, key=fitting.__getitem__, default=None)

    def _weight(self, token: Token) -> float:
        """That of the same word in the question. The kind of answer ("which *plan*") has none."""
        weight, asking = 0.0, False
        for t in self.question:
            asking = t.lower_ in WH or (asking and t.pos_ not in ("AUX", "VERB", "ADP"))
            same = t.lower_ == token.lower_ or t.lemma_.lower() == token.lemma_.lower()
            if same and not asking and (not t.is_stop or t.dep_ == "amod"):
                weight = max(weight, weight_of(self.question[t.i : t.i + 1]))
        return weight

    def _changes(self) -> Iterator[Change]:
        """To the names and the words that the question has too, best near the answer."""
        doc, new = self.gold.doc, self.new
        yield from self._other_writers()
        outside = [token.i for token in doc if token not in self.gold]
        names = proper_names(doc, outside, new.around.near)
        for name in (name for name in names if any(map(self._weight, name))):
            texts = new.name(name).texts
            weight = max((self._weight(doc[at]) for at in texts), default=0)
            yield Change(texts, weight, 0.05 * len(self._path(name.root)))
        for token in (doc[at] for at in outside if not any(doc[at] in name for name in names)):
            path, weight = self._path(token), self._weight(token)
            other_clause = any(t.dep_ == "conj" and t.tag_[0] == "V" for t in path)
            if weight and is_free(token) and len(path) <= MAX_STEPS and not other_clause:
                # Another date for a named event, or a word on a name, only contradicts the passage.
                doubtful = token.like_num or token.head.pos_ == "PROPN"
                yield from new.word(token, min(weight, HALF) if doubtful else weight)

    def _path(self, token: Token) -> set[Token]:
        """The words between this one and the answer in the parse."""
        return {token, *token.ancestors} ^ {self.gold.root, *self.gold.root.ancestors}

    def _other_writers(self) -> Iterator[Change]:
        """ "I" gives way to "my cousins" where the question is about the writer."""
        doc = self.gold.doc
        clause = (c for t in (self.gold.root, *self.gold.root.ancestors) for c in t.children)
        subject = next((t for t in clause if t.dep_[:5] == "nsubj" and t not in self.gold), doc[-1])
        own = [token for token in doc if token.lower_ in _THEY]
        asked = any(t.lower_ in word_class("word for the writer") for t in self.question)
        if asked and subject.lower_ in ("i", "we") and own[0].lower_ in ("i", "we"):
            texts = {token.i: _THEY[token.lower_] for token in own}
            for verb in (t for t in doc[1:] if t.nbor(-1).lower_ in ("i", "we")):
                texts[verb.i] = _AFTER_THEY.get(verb.lower_.replace("’", "'"), verb.text)
            texts[own[0].i] = self.new.rng.choice(stock("other people"))
            yield Change(texts, DECISIVE, 0)

    def _opening(self) -> str | None:
        """A phrase that sets the copy elsewhere, where it leaves unsaid what it is about."""
        around = self.new.around
        if not (around.everyday or around.marked) or _EARLIER.search(self.question.text):
            return None
        kind = "other edition" if around.software else "other policy"
        if _FIRST_PERSON.search(around.near):
            kind = "other model" if _SHOPPING.search(around.near) else "other occasion"
        return self.new.rng.choice(stock(kind))


def _rewritten(original: str, doc: Doc, texts: Texts) -> str:
    """`original` has the tokens at their offsets, and its markup between them."""
    copy, cursor = "", 0
    for index, text in sorted(texts.items()):
        copy += original[cursor : doc[index].idx]
        cursor = doc[index].idx + len(doc[index])
        if not text:
            copy = copy.removesuffix(" ")
        elif old := re.search(r"\b([Aa])n?( \W*)$", copy):
            copy = copy[: old.start()] + old[1] + article(text.split()[0])[1:] + old[2]
        copy += text if re.search(r"\w", copy) else match_case(text, doc[index].text)
    return (copy + original[cursor:]).strip()
