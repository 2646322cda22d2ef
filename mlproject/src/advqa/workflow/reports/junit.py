"""The gate's checks as JUnit XML, for a CI system."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from advqa.core.storage import write_text
from advqa.evaluation.audits.gate import Check


def write_junit(checks: Sequence[Check], lines: Sequence[str], path: Path) -> None:
    """`lines` go to the first failure, or to the suite where there is none."""
    failed = sum(bool(reason) for _, reason in checks)
    suite = Element("testsuite", name="advqa audit", tests=str(len(checks)), failures=str(failed))
    for name, reason in checks:
        case = SubElement(suite, "testcase", classname="advqa.gate", name=name)
        if reason:
            SubElement(case, "failure", message=reason)
    failure = suite.find("testcase/failure")
    (SubElement(suite, "system-out") if failure is None else failure).text = "\n".join(lines)
    indent(suite)
    # XML 1.0 has no way to write most control characters.
    write_text(
        path, re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", tostring(suite, "unicode"))
    )
