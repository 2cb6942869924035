"""Models for a FakeProvider that sit on a panel, and converge Evals that call them.

A producer reports each line that holds BUG or NOISE. An adversary upholds BUG and refutes NOISE.
"""

import re

from tests.support.declarations import artf
from tests.support.models import calls

_FILE = re.compile(r"^File: (.*)$", re.MULTILINE)
_MARKED = re.compile(r"^(\d+)\|.*?((?:BUG|NOISE)\w*)", re.MULTILINE)


def is_vote(request):
    return "cast_vote" in request.tool_names


def finding(title, file="a.py", line=1, severity="high", **members):
    words = {"kind": "logic", "severity": severity, "title": title, "detail": "It is wrong."}
    return words | {"location": {"file": file, "line": line}} | members


def reports(*findings):
    return calls("report_findings", {"findings": list(findings)})


def votes(choice, reason="I looked."):
    return calls("cast_vote", {"vote": choice, "reason": reason})


def attentive(request):
    if is_vote(request):
        return votes("refute", "It is harmless.") if '"NOISE' in request.text else votes("uphold")
    file = _FILE.search(request.text)[1]
    return reports(
        *(
            finding(word, file, int(line), "low" if word.endswith("_LOW") else "high")
            for line, word in _MARKED.findall(request.text)
        )
    )


def sitting(producer=attentive, adversary=attentive):
    """Each is a function of the request, or a Step."""

    def respond(request):
        role = adversary if is_vote(request) else producer
        return role(request) if callable(role) else role

    return respond


def app(files, *, folder="app", payload=None, **profile):
    """An Artifact with the Eval app/panel, of one round unless it is told otherwise."""
    usual = {"kind": "converge", "backend": "fake", "model": "fake-1", "max_rounds": 1}
    declared = {"profile": usual | profile, "payload": payload or {}}
    files = files | {"index.artf": artf("app", {"panel": declared})}
    return {f"{folder}/{path}": content for path, content in files.items()}


def newest(api):
    listed = api.get("./convergences").json()["items"]
    return api.get(f"convergences/{listed[0]['convergence']}").json()


def fates(convergence):
    return {each["title"]: each["fate"] for each in convergence["findings"]}


def dismiss(api, convergence, title, deed="dismiss"):
    [found] = [each["id"] for each in convergence["findings"] if each["title"] == title]
    path = f"convergences/{convergence['convergence']}/findings/{found}/{deed}"
    return api.post(path, {"reason": "It is meant."})
