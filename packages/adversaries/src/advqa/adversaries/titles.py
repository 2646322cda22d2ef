"""Threats and adversaries in the words of someone who has not read the manual."""

from advqa.core.attack_set import CLEAN, WORST

_FAMILIES = {
    CLEAN: "Ordinary questions",
    WORST: "The worst attack on each question",
    "add-sent": "A misleading sentence",
    "add-k-sent": "Several misleading sentences",
    "add-answer-position": "The answer’s words in a decoy",
    "invalidate-answer": "The answer is missing",
    "mirror-sent": "A look-alike sentence",
    "rewording": "Other wording",
    "typing": "Typos and keyword queries",
    "speech": "Spoken questions",
    "retrieval": "Wrong passages retrieved",
    "given": "The data’s own attacks",
}
_ADVERSARIES = {
    CLEAN: "The questions and passages as they were given.",
    "add-sent": "A sentence is inserted that resembles the question, but is about something else.",
    "add-k-sent": "Several sentences are inserted that resemble the question, each with a fake "
    "answer.",
    "add-answer-position": "A sentence about something else repeats the right answer’s words. The "
    "answer’s place is scored, so the same words count as wrong when they come from that sentence.",
    "invalidate-answer": "The answer’s sentence is replaced, so the right reply is no answer.",
    "mirror-sent": "The answer’s sentence is copied with another subject and another answer.",
    "perturb-answer": "The answer’s sentence is put in other words, or split in two.",
    "perturb-question": "The question is asked in other words.",
    "typo": "The question has slips of typing.",
    "casual": "The question is typed as into a chat box.",
    "keywords": "The question is typed as into a search box.",
    "speech": "The question is written as a speech recogniser hears it.",
    "disfluent": "The speaker makes a false start, and corrects it.",
    "add-passages": "Similar passages are retrieved beside the right one, or in its place.",
    "given": "These variants came with the data.",
}


def threat_title(family: str) -> str:
    return _FAMILIES.get(family, family)


def explanation(adversary: str) -> str:
    """A sentence for each part of a combination."""
    own = "These variants are not from one of advqa’s adversaries."
    return " ".join(dict.fromkeys(_ADVERSARIES.get(part, own) for part in adversary.split("+")))
