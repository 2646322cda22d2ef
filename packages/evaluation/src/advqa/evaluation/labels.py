"""What a result must say where a model labelled its questions."""

from collections.abc import Iterable, Mapping

from advqa.core import Example
from advqa.core.attack_set import originals


def label_caveat(examples: Iterable[Example]) -> str:
    """Empty where people labelled all the clean questions."""
    marks = [example.model_labelled for example in originals(examples)]
    if not any(marks):
        return ""
    return (
        f"{sum(marks):,} of the {len(marks):,} questions are model-labelled: their scores show "
        "agreement with a model, and flatter the reader that checked them."
    )


def label_caveats(sets: Mapping[str, Iterable[Example]]) -> list[str]:
    """A sentence for each of the named sets that has model-labelled questions."""
    found = {name: label_caveat(examples) for name, examples in sets.items()}
    return [f"In {name}, {caveat}" for name, caveat in found.items() if caveat]


def label_summary(examples: Iterable[Example]) -> dict[str, int | str]:
    """The count and the caveat as keys of a result's JSON, or no keys."""
    clean = originals(examples)
    count = sum(example.model_labelled for example in clean)
    return {"model_labelled": count, "caveat": label_caveat(clean)} if count else {}
