"""The passages that are kept from the discriminators, for the probe to read."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from advqa.core import Example
from advqa.core.seeding import digest

log = logging.getLogger(__name__)

WANTED = 256  # Over all domains.
FEWEST = 8  # Of one domain.
SHARE = 4  # A domain gives at most one passage in this many.


def hold_out(examples: Sequence[Example]) -> list[list[Example]]:
    """For each domain, an example of each held-out passage; nothing unless two have enough.

    They depend on the examples alone, so runs with other seeds and objectives compare.
    """
    passages: dict[str, Example] = {}
    for example in sorted(examples, key=lambda e: (bool(e.parent_id), digest(e.passage_id), e.id)):
        passages.setdefault(example.passage_id, example)
    domains = defaultdict(list)
    for example in passages.values():
        domains[example.domain].append(example)
    large = {name: part for name, part in sorted(domains.items()) if len(part) >= SHARE * FEWEST}
    if len(large) < 2:
        log.warning(
            "no probe is logged: it needs two domains of %d passages or more", SHARE * FEWEST
        )
        return []
    if small := sorted(domains.keys() - large.keys()):
        log.warning("the probe leaves out %s: under %d passages", ", ".join(small), SHARE * FEWEST)
    most = max(FEWEST, WANTED // len(large))
    return [part[: min(most, len(part) // SHARE)] for part in large.values()]
