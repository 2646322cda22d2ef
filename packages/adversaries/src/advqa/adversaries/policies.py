"""The policies that Maharana & Bansal (2020) learned, from their Table 8.

The paper picks one of n entries uniformly and applies it with probability p: a rate of p/n.
"""

import tomllib
from importlib.resources import files

from advqa.core import Policy, PolicyEntry
from advqa.core.errors import unknown

_PROBABILITIES = tomllib.loads((files("advqa.adversaries") / "data/policies.toml").read_text())


def policy_names() -> tuple[str, ...]:
    return tuple(_PROBABILITIES)


def named_policy(name: str) -> Policy:
    """One of the paper's learned policies."""
    if name not in _PROBABILITIES:
        raise unknown("policy", name, policy_names())
    entries = _PROBABILITIES[name]
    return Policy(tuple(PolicyEntry(adversary, p / len(entries)) for adversary, p in entries if p))
