"""Whether to ship a hardened model: its decision, in words."""

from advqa.hardening import HardenResult


def headline(result: HardenResult) -> str:
    if result.decision.comparison is None:
        return "Compare it with the champion before you ship"
    return f"{'Ship' if result.decision.passed else 'Do not ship'} the hardened model"


def reasons(result: HardenResult) -> list[str]:
    faults = result.decision.reasons if result.decision.comparison else ()
    return [f"{fault[0].upper()}{fault[1:]}." for fault in faults]


def basis(result: HardenResult) -> str:
    decision = result.decision
    if decision.comparison is None:
        return (
            f"advqa promote would refuse it, as {decision.rival} was scored on other test data "
            "or attacks. With --data it scores both now."
        )
    outcome = "accept" if decision.passed else "refuse"
    text = f"advqa promote would {outcome} it. Against {decision.rival}: {decision.comparison}."
    if result.champions is None:
        text += " The registry was not read: if it has a champion, that is the model to beat."
    return text
