"""What the scripted models say in the demo's comparison. They look answers up, and count words."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from artifactize.demo.script import Move

SMALL, LARGE, JUDGE = MODELS = "scripted-small", "scripted-large", "scripted-judge"
QUESTIONS = Path(__file__).with_name("iterations_sample") / "questions.csv"
MOST_WORDS = 25
_PADDING = (
    "That said, every bean is different, and so is every palate. Change one thing at a time, "
    "write down what you did, and taste again."
)
_ANSWER = re.compile(r"<(answer-\w+)>(.*)</\1>", re.DOTALL)


def reply(prompt: str, model: str, tools: Sequence[str]) -> Move:
    if tools and (answer := _ANSWER.search(prompt)):
        words = len(answer[2].split())
        reason = f"Scripted check: the answer has {words} words, and {MOST_WORDS} are allowed."
        return Move("", tools[0], {"reason": reason, "pass": words <= MOST_WORDS})
    rows = csv.DictReader(QUESTIONS.read_text(encoding="utf-8").splitlines())
    for number, row in enumerate(rows):
        if row["Question"] in prompt:
            return Move(_answer(row["Notes"], prompt, number % (4 if model == LARGE else 2)))
    return Move("I am a script, not an AI. I know only the demo's questions about coffee.")


def _answer(note: str, prompt: str, luck: int) -> str:
    """Without luck, a model neither knows the answer nor keeps it short by itself."""
    if luck:
        return note
    if note not in prompt:
        return "That depends on your beans and your taste."
    return note if "one sentence" in prompt else f"{note} {_PADDING}"
