"""The policies that Maharana & Bansal (2020) learned, from their Table 8.

The paper picks one of n entries uniformly and applies it with probability p: a rate of p/n.
"""

from advqa.core import Policy, PolicyEntry
from advqa.core.errors import unknown

S, K, A, IA = "add-sent", "add-k-sent", "add-answer-position", "invalidate-answer"
PA, PQ = "perturb-answer", "perturb-question"

_AUTO = {
    "squad": ((S, 0.2), (IA, 0.4), (A, 0.2)),
    "squad-to-newsqa": ((PA, 0.4), (PA, 0.6), (f"{S}+{PA}", 0.4)),
    "squad-to-triviaqa": ((S, 0.9), (f"{S}+{PA}", 0.7), (f"{K}+{PQ}", 0.9)),
    "newsqa": ((f"{A}+{PA}", 0.2), (K, 0.2), (f"{A}+{PA}", 0.4)),
}
_COLUMNS = (*(n + p for n in (S, K, A) for p in ("", f"+{PA}", f"+{PQ}")), PA, PQ, IA)
# The cross-lingual searches began from SQuAD 1.1, and so had no invalidate-answer.
_BAYES = {
    "squad": (0.29, 0, 0, 0, 0, 0, 0, 0, 0, 0.61, 0, 1),
    "squad-to-newsqa": (1, 1, 0, 0, 0, 0, 0, 1, 0, 0.48, 0, 0),
    "squad-to-triviaqa": (1, 0.12, 0.49, 0.86, 0.37, 0.25, 1, 0.21, 0.18, 0.91, 0.83, 0.26),
    "squad-to-mlqa-de": (
        0.042,
        0.869,
        0.72,
        0.173,
        0.567,
        0.219,
        0.514,
        0.174,
        0.565,
        0.903,
        0.278,
    ),
    "squad-to-xquad-ru": (0.147, 0.02, 0.59, 0.55, 0.97, 0.725, 0.77, 0.174, 0.79, 0.11, 0.95),
    "squad-to-xquad-tr": (0.091, 0.37, 0.43, 0.32, 0.86, 0.493, 0.34, 0.463, 0.64, 0.27, 0.81),
    "newsqa": (1, 0, 0.72, 0, 1, 0.156, 1, 1, 0, 0, 0, 1),
}
_PROBABILITIES: dict[str, tuple[tuple[str, float], ...]] = {
    **{f"autoaugment-{name}": entries for name, entries in _AUTO.items()},
    **{f"bayesaugment-{n}": tuple(zip(_COLUMNS, row, strict=False)) for n, row in _BAYES.items()},
}


def policy_names() -> tuple[str, ...]:
    return tuple(_PROBABILITIES)


def named_policy(name: str) -> Policy:
    """One of the paper's learned policies."""
    if name not in _PROBABILITIES:
        raise unknown("policy", name, policy_names())
    entries = _PROBABILITIES[name]
    return Policy(tuple(PolicyEntry(adversary, p / len(entries)) for adversary, p in entries if p))
