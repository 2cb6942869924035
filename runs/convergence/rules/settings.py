"""How a Convergence is run. The API, the form, the CLI and declarations are all read here."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import partial
from typing import Any

from runs.errors import Refusal

MOST_ROUNDS = 20
MOST_SEATS = 25
MOST_CALLS = 100_000
MOST_COST_USD = 1_000_000
LONGEST_PROMPT = 20_000
BUDGETS = ("max_calls", "max_cost_usd")
"""The settings that can stop a Convergence, but change no answer."""

_DECIMAL = r"(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:e-\d{1,2})?"
_AMOUNT = re.compile(_DECIMAL, re.ASCII)
_SHARE = re.compile(rf"{_DECIMAL}|\d{{1,128}}/[1-9]\d{{0,127}}", re.ASCII)
_MODEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}/\S(?:.{0,198}\S)?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class InvalidSettings(Refusal):
    code = "invalid_settings"

    def __init__(self, problems: Mapping[str, str]) -> None:
        self.problems = dict(problems)
        """What is wrong, by the name of the setting."""
        super().__init__("\n".join(f"{key}: {why}" for key, why in problems.items()))

    def extra(self) -> dict[str, object]:
        return {"problems": [{"key": key, "message": why} for key, why in self.problems.items()]}


@dataclass(frozen=True)
class Settings:
    adversarial: bool = True
    vote_threshold: Fraction = Fraction(7, 10)
    max_rounds: int = 3
    producers_per_item: int = 1
    adversaries_per_finding: int = 1
    model: str | None = None
    """PROVIDER/MODEL, for each role that has no list of its own."""
    producer_models: tuple[str, ...] = ()
    adversary_models: tuple[str, ...] = ()
    producer_prompt: str = "Examine this item, and report each real problem in it.\n\n{item}"
    adversary_prompt: str = "Try to refute this Finding. Uphold it if you cannot.\n\n{finding}"
    max_calls: int = 1000
    max_cost_usd: Decimal | None = None

    @property
    def producers(self) -> tuple[str, ...]:
        """The model in each producer's seat."""
        return self._seated(self.producer_models, self.producers_per_item)

    @property
    def adversaries(self) -> tuple[str, ...]:
        """The model in each adversary's seat. There is no seat if nobody votes."""
        seats = self.adversaries_per_finding if self.adversarial else 0
        return self._seated(self.adversary_models, seats)

    @property
    def models(self) -> tuple[str, ...]:
        """Each model that may be called, once."""
        return tuple(dict.fromkeys(self.producers + self.adversaries))

    def as_json(self) -> dict[str, Any]:
        """`read_settings` reads it back as it was."""
        share = self.vote_threshold
        return {name: getattr(self, name) for name in NAMES} | {
            "vote_threshold": float(share) if Fraction(str(float(share))) == share else str(share),
            "producer_models": list(self.producer_models),
            "adversary_models": list(self.adversary_models),
            "max_cost_usd": None if self.max_cost_usd is None else float(self.max_cost_usd),
        }

    def _seated(self, listed: tuple[str, ...], seats: int) -> tuple[str, ...]:
        models = listed or (self.model or "",)
        return tuple(models[seat % len(models)] for seat in range(seats))


NAMES = tuple(field.name for field in fields(Settings))


def read_settings(given: Mapping[str, Any]) -> Settings:
    """None, and an empty `model`, count as not given. Raises InvalidSettings with every problem."""
    values, problems = {}, {}
    for key, value in given.items():
        if key not in _READERS:
            problems[ascii(key[:80])[1:-1]] = _unknown(key)
        elif value is not None and (key, value) != ("model", ""):
            try:
                values[key] = _READERS[key](value)
            except ValueError as error:
                problems[key] = str(error)
    settings = Settings(**values)
    if problems := problems | _seating_problems(settings, problems):
        raise InvalidSettings(problems)
    return settings


def _seating_problems(settings: Settings, known: Mapping[str, str]) -> dict[str, str]:
    problems = {}
    for key, count_key, seats in (
        ("producer_models", "producers_per_item", settings.producers),
        ("adversary_models", "adversaries_per_finding", settings.adversaries),
    ):
        if "" in seats and not known.keys() & {"model", key}:
            problems["model"] = "Name a model, as PROVIDER/MODEL."
        if 0 < len(seats) < len(getattr(settings, key)) and count_key not in known:
            problems[key] = f"Some would never be asked, because {count_key} is {len(seats)}."
    return problems


def _unknown(key: str) -> str:
    longer = [name for name in NAMES if name.startswith(f"{key}_")]
    if near := longer or get_close_matches(key[:80], NAMES, n=1):
        return f'Unknown setting. Did you mean "{near[0]}"?'
    return f"Unknown setting. The settings are {', '.join(NAMES)}."


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("This must be true or false.")
    return value


def _count(most: int, value: Any) -> int:
    if type(value) not in (int, float) or not 1 <= value <= most or value % 1:
        raise ValueError(f"This must be a whole number from 1 to {most:,}.")
    return int(value)


def _share(value: object) -> Fraction:
    # By way of its spelling, so that 0.6 is three fifths and not the nearest binary number.
    if not _SHARE.fullmatch(spelling := str(value).strip()) or Fraction(spelling) > 1:
        raise ValueError('This must be a number from 0 to 1, such as 0.7 or "2/3".')
    return Fraction(spelling)


def _dollars(value: object) -> Decimal:
    spelling = str(value).strip()
    if not _AMOUNT.fullmatch(spelling) or not 0 < Decimal(spelling) <= MOST_COST_USD:
        raise ValueError(f"This must be a number of dollars above 0, up to {MOST_COST_USD:,}.")
    return Decimal(spelling)


def _model(value: object) -> str:
    if not (isinstance(value, str) and _MODEL.fullmatch(value) and value.isprintable()):
        raise ValueError("Write a model as PROVIDER/MODEL.")
    return value


def _models(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError("This must be a list of models, each as PROVIDER/MODEL.")
    if len(value) > MOST_SEATS:
        raise ValueError(f"List at most {MOST_SEATS} models.")
    return tuple(map(_model, value))


def _prompt(slot: str, value: object) -> str:
    if not isinstance(value, str) or slot not in value:
        raise ValueError(f"This must be a text that holds {slot}.")
    if len(value) > LONGEST_PROMPT:
        raise ValueError(f"This may have {LONGEST_PROMPT:,} characters at most.")
    if _UNSTORABLE.search(value):
        raise ValueError("This cannot hold NUL or half of a surrogate pair.")
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "adversarial": _flag,
    "vote_threshold": _share,
    "max_rounds": partial(_count, MOST_ROUNDS),
    "producers_per_item": partial(_count, MOST_SEATS),
    "adversaries_per_finding": partial(_count, MOST_SEATS),
    "model": _model,
    "producer_models": _models,
    "adversary_models": _models,
    "producer_prompt": partial(_prompt, "{item}"),
    "adversary_prompt": partial(_prompt, "{finding}"),
    "max_calls": partial(_count, MOST_CALLS),
    "max_cost_usd": _dollars,
}
