"""What an Iteration would do and cost, and how to say so. Pure."""

from typing_extensions import TypedDict

from runs.wording import cost

ASSUMED_OUTPUT_TOKENS = 300


class Outlay(TypedDict):
    """Of one variant, or of the judge."""

    name: str
    reused: int
    new: int
    """Samples to play, or judgements to ask for."""
    usd: float | None
    """None if the price is unknown, or if there is nothing to go by."""


class Forecast(TypedDict):
    cells: int
    samples: int
    reused_cells: int
    """Those that need no call at all."""
    reused_samples: int
    new_samples: int
    judgements: int
    """Those that are still to be asked for."""
    usd: float | None
    known_usd: float
    unknown: list[str]
    """The names of the outlays whose cost is unknown."""
    assumed: bool
    """Some model has not answered in this Project yet, so the length of its answers is a guess."""
    by_variant: list[Outlay]
    judge: Outlay | None


def forecast_in_words(forecast: Forecast) -> str:
    cells, reused = forecast["cells"], forecast["reused_cells"]
    sentences = [f"{_count(cells, 'cell')}: {reused:,} reused, {cells - reused:,} to play."]
    if forecast["samples"] != cells or forecast["judgements"]:
        work = _count(forecast["new_samples"], "new sample")
        judged = f" and {_count(n, 'judgement')}" if (n := forecast["judgements"]) else ""
        sentences.append(f"That takes {work}{judged}.")
    if unknown := forecast["unknown"]:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        sentences.append(
            f"The cost is {cost(forecast)}: there is no price or earlier sample to go by for "
            f"{', '.join(unknown[:5])}{more}."
        )
    elif forecast["usd"]:
        guess = f", if answers take {ASSUMED_OUTPUT_TOKENS} tokens" if forecast["assumed"] else ""
        sentences.append(f"It would cost about {cost(forecast)}{guess}.")
    else:
        sentences.append("It would cost nothing.")
    return " ".join(sentences)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
