"""Checkouts whose every verdict is known beforehand. A version always has the same content."""

import random
import re
import time
from hashlib import sha256
from typing import NamedTuple

from tests.support.declarations import artf, command, review, signoff
from tests.support.models import calls, verdict

MIB = 1024**2
_JUDGE = "grep -q GREEN truth"
_HOLD = "flock -n {0}/lock sleep 0.1 || date +%s >> {0}/clashes; " + _JUDGE


class Sample(NamedTuple):
    files: dict
    truth: dict
    """The right verdict of each Eval."""


def sample(chance, age, outside, *, with_people=True):
    """Versions follow `age`, so that Runs of one moment share Keys and later ones bring more."""
    evals = {
        "quick": command("sh", "-c", _JUDGE),
        "slow": command("sh", "-c", f"sleep 0.5; {_JUDGE}"),
        "later": command("sh", "-c", _JUDGE, needs=["quick"]),
        "left": command("sh", "-c", _HOLD.format(outside), mutex=["db"]),
        "right": command("sh", "-c", _HOLD.format(outside), mutex=["db:main"]),
        "prose": review(backend="openai"),
    }
    if chance.random() < 0.3:
        evals["scripted"] = command("sh", "-c", _JUDGE)
    if chance.random() < 0.15:
        evals["large"] = command("sha256sum", "--check", "sum")
    if with_people and chance.random() < 0.6:
        evals["tone"] = signoff()
        evals["release"] = signoff(profile={"kind": "human", "approvals": 2})
    found = Sample({}, {})
    for name, declared in evals.items():
        version = f"{name} {age + chance.randrange(3)}"
        truth = "RED" if random.Random(version).random() < 0.08 else "GREEN"
        keys = {"fingerprint": {"script": {"command": "cat", "args": ["truth"]}}}
        titled = {"check": declared | {"title": f"Rightly {truth}"}}
        if name == "prose":  # Not in a file: a model is shown the last version of those too.
            titled["check"]["payload"] = {"instruction": f"Say {truth}."}
        files = {
            "index.artf": artf(name, titled, **keys if name == "scripted" else {}),
            "truth": f"{truth}-{version.split()[1]}\n",
            **(_large(version, truth) if name == "large" else {}),
        }
        found.files.update({f"{name}/{path}": content for path, content in files.items()})
        found.truth[f"{name}/check"] = truth
    return found


def _large(version, truth):
    """One that lies in storage whole, or one of two pieces."""
    chance = random.Random(version)
    content = chance.randbytes(chance.choice([2, 2, 9]) * MIB)
    digest = sha256(content if truth == "GREEN" else b"").hexdigest()
    return {"data": content, "sum": f"{digest}  data\n"}


def truthful(request):
    """The fake provider: it reads the truth that it is shown, after thinking for a moment."""
    time.sleep(0.2)
    if "cast_vote" in request.tool_names:
        vote = "refute" if '"NOISE' in request.text else "uphold"
        return calls("cast_vote", {"vote": vote, "reason": "I looked."})
    if "report_findings" in request.tool_names:
        usual = {"kind": "logic", "severity": "high", "detail": "It is wrong."}
        found = [usual | {"title": word} for word in re.findall(r"\| ?(BUG|NOISE)", request.text)]
        return calls("report_findings", {"findings": found})
    [truth] = [each for each in ("GREEN", "RED") if f"Say {each}." in request.text]
    return verdict(truth)
