"""Questions that tell whether a model was trained to abstain, which its files do not record.

Each probe nearly matches the passage. A model that only knows answerable questions takes the
bait; one trained with unanswerable questions prefers the null position.
"""

from advqa.core import Example

_PASSAGE = (
    "The north bridge was built in 1874 by the engineer Clara Voss. It is 210 metres long and "
    "carries trains to the harbour."
)
PROBES = tuple(
    Example(f"probe{number}", question, _PASSAGE)
    for number, question in enumerate(
        (
            "When was the north bridge destroyed?",
            "Who built the south tunnel?",
            "How long is the east canal?",
            "Which engineer built the bridge in 1932?",
            "Where does the bridge never carry trains?",
        )
    )
)
