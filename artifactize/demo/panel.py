"""What the demo's scripted panel says. It is no AI: it knows a few lines of the sample."""

import re
from typing import NamedTuple

from artifactize.demo.script import Move
from runs.agents.conversation import Json
from runs.convergence.roles.adversary import CAST_VOTE
from runs.convergence.roles.report import REPORT_FINDINGS

PRODUCER = "scripted-producer"
ADVERSARIES = ("scripted-sceptic", "scripted-pedant", "scripted-pragmatist")
_FILE = re.compile(r"^File: (.*)", re.MULTILINE)
_LINE = re.compile(r"^(\d+)\|(.*)", re.MULTILINE)


class Claim(NamedTuple):
    """Raised wherever a line holds `quotation`."""

    quotation: str
    kind: str
    severity: str
    title: str
    detail: str
    votes: tuple[tuple[str, str], ...]
    """Each adversary's, with its reason. One that is not listed repeats the first."""


CLAIMS = (
    Claim(
        "poured = dose * BLOOM",
        "correctness",
        "medium",
        "The bloom can be larger than LARGEST_POUR",
        "Only the later pours are limited. A dose of 40 grams starts with a pour of 80.",
        (
            ("uphold", "pours(40) starts at 80, and LARGEST_POUR is 70."),
            ("uphold", "The limit is applied inside the loop, and the bloom comes before it."),
        ),
    ),
    Claim(
        "return dose * RATIOS[strength]",
        "error handling",
        "low",
        "An unknown strength raises a bare KeyError",
        "A bad dose gets a ValueError that explains itself. A bad strength names no choices.",
        (
            ("refute", "The KeyError names the strength, which is enough to find the mistake."),
            ("uphold", "A caller who catches ValueError for bad input would miss this one."),
            ("uphold", "water_for(15, \"Strong\") says only KeyError: 'Strong'."),
        ),
    ),
    Claim(
        "while poured < water:",
        "correctness",
        "critical",
        "The loop may never end",
        "If a pour steps over the total, poured never equals water.",
        (
            ("refute", "The test is <, not !=, and min() stops the last pour at the total."),
            ("refute", "Each turn adds LARGEST_POUR or reaches water, so it ends."),
        ),
    ),
    Claim(
        "steps = [poured]",
        "correctness",
        "high",
        "The bloom can be more than all the water",
        "The first step is never compared with the total.",
        (
            ("uphold", "Nothing compares the first step with water."),
            ("refute", "BLOOM is 2 and the smallest ratio is 14, so it cannot happen."),
            ("refute", "Both are multiples of the same dose, and the bloom's is far smaller."),
        ),
    ),
    Claim(
        "just off the boil",
        "clarity",
        "low",
        "The water has no temperature",
        "A beginner cannot tell how long to wait after the kettle boils. Give degrees or seconds.",
        (
            ("uphold", "No line of the guide gives a temperature or a time to wait."),
            ("uphold", "“Just off” could mean five seconds or five minutes."),
        ),
    ),
    Claim(
        "Pour the *bloom*",
        "clarity",
        "high",
        "The guide never says how much to pour",
        "Step 3 has no weights.",
        (
            ("refute", "The example under the steps gives what the scale reads after each pour."),
            ("refute", "The chart shows 30, 100, 170 and 240 grams."),
        ),
    ),
)


def produce(prompt: str) -> Move:
    # A later round's prompt holds the survivor to examine, which it repeats word for word.
    examined = prompt.partition("Its source:")[0] if "Its source:" in prompt else None
    file = _FILE.findall(prompt)[0]
    findings = [
        _finding(claim, file, int(number))
        for number, line in _LINE.findall(prompt)
        for claim in CLAIMS
        if claim.quotation in line and (examined is None or claim.title in examined)
    ]
    said = "I am a script, not an AI. I know a few lines of the demo's sample."
    return Move(said, REPORT_FINDINGS.name, {"findings": findings})


def vote(prompt: str, model: str) -> Move:
    seat = ADVERSARIES.index(model) if model in ADVERSARIES else 0
    for claim in CLAIMS:
        if claim.title in prompt:
            choice, reason = claim.votes[seat % len(claim.votes)]
            return Move("", CAST_VOTE.name, {"reason": reason, "vote": choice})
    return Move("I am a script that can only vote on the demo's own Findings.")


def _finding(claim: Claim, file: str, line: int) -> Json:
    return {
        "kind": claim.kind,
        "severity": claim.severity,
        "title": claim.title,
        "detail": claim.detail,
        "location": {"file": file, "line": line},
        "evidence": [claim.quotation],
    }
