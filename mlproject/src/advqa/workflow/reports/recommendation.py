"""Whether to ship a hardened model: what `promote` would do with it, in words."""

from dataclasses import dataclass

from advqa.workflow.registry.rule import Finding


@dataclass(frozen=True)
class Recommendation:
    """`registry_read` says whether a champion, if there is one, is among the finding's rivals."""

    finding: Finding
    registry_read: bool

    @property
    def headline(self) -> str:
        if self.finding.change is None:
            return "Compare it with the champion before you ship"
        return f"{'Ship' if self.finding.passed else 'Do not ship'} the hardened model"

    @property
    def reasons(self) -> list[str]:
        return [f"{fault[0].upper()}{fault[1:]}." for fault in self.finding.faults]

    @property
    def basis(self) -> str:
        finding = self.finding
        if finding.change is None:
            return (
                f"advqa promote would refuse it, as {finding.rival} was scored on other test data "
                "or attacks. With --data it scores both now."
            )
        outcome = "accept" if finding.passed else "refuse"
        text = f"advqa promote would {outcome} it. Against {finding.rival}: {finding.change}."
        unread = " The registry was not read: if it has a champion, that is the model to beat."
        return text + unread * (not self.registry_read)

    def __str__(self) -> str:
        return " ".join([f"{self.headline}.", *self.reasons, self.basis])
