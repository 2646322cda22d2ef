"""What was repaired, assumed or left out while a file was read."""

import logging
from dataclasses import dataclass, field

from advqa.core.errors import InputError

log = logging.getLogger(__name__)
SHOWN = 3


@dataclass
class Finding:
    """`repair` is true where the file is faulty, false where it only leaves something unsaid."""

    repair: bool
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class LoadReport:
    """Counts by reason, with the first few records of each. `strict` makes a repair an error."""

    source: str
    strict: bool = False
    findings: dict[str, Finding] = field(default_factory=dict)

    def note(self, reason: str, where: str, *, repair: bool = False, every: bool = False) -> None:
        """With `every`, all records are listed and not only the first few."""
        if repair and self.strict:
            raise InputError(f"{where}: {reason} (refused because of --strict)")
        finding = self.findings.setdefault(reason, Finding(repair))
        finding.count += 1
        if every or len(finding.examples) < SHOWN:
            finding.examples.append(where)

    def lines(self) -> list[str]:
        return [
            f"{self.source}: {found.count:,} × {reason} ({'; '.join(found.examples)})"
            for reason, found in self.findings.items()
        ]

    def warn(self) -> None:
        for line in self.lines():
            log.warning("%s", line)
