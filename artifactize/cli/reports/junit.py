"""JUnit XML. A test case without a child counts as passed, so every other outcome has one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from artifactize.cli.reports.cases import Case, Outcome, Report

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {
    Outcome.FAILED: "failure",
    Outcome.UNJUDGED: "error",
    Outcome.BLOCKED: "skipped",
    Outcome.WAITING: "skipped",
    Outcome.WAIVED: "skipped",
}


def render(report: Report) -> str:
    by_artifact = defaultdict(list)
    for case in report.cases:
        by_artifact[case.id.partition("/")[0]].append(case)
    root = Element("testsuites", _totals("artifactize", report.cases))
    for artifact, cases in by_artifact.items():
        suite = SubElement(root, "testsuite", _totals(artifact, cases))
        suite.extend(_test_case(artifact, case) for case in cases)
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _totals(name: str, cases: Sequence[Case]) -> dict[str, str]:
    tags = [_TAGS.get(case.outcome) for case in cases]
    return {
        "name": name,
        "tests": str(len(cases)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
        "skipped": str(tags.count("skipped")),
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }


def _test_case(artifact: str, case: Case) -> Element:
    element = Element("testcase", classname=artifact, name=case.id, time=f"{case.seconds:.3f}")
    if case.outcome is not Outcome.PASSED:
        notes = (f"{each.place}: {each.text}" for each in case.notes)
        child = SubElement(element, _TAGS[case.outcome], message=case.summary)
        # GitLab shows the text, and not the message.
        child.text = "\n\n".join(filter(None, [case.summary, case.grounds, *notes, case.url]))
    return element
