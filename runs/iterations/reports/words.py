"""Rates, costs and times, in the words that pages, exports and the CLI share."""

from runs.iterations.reports.figures import Board, Figures, Rate, Standing
from runs.wording import cost, dollars


def percent(share: float) -> str:
    """Only all reads as 100%, and only none as 0%."""
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{max(share, 0.001):.1%}" if 0 < share <= 0.005 else f"{share:.0%}"


def interval(rate: Rate) -> str:
    return f"{percent(rate['low'])} to {percent(rate['high'])}"


def rate_in_words(rate: Rate | None) -> str:
    return "-" if rate is None else f"{percent(rate['rate'])} (likely {interval(rate)})"


def points(change: float) -> str:
    size = abs(change) * 100
    number = f"{size:.0f}" if size >= 1 else f"{size:.1g}"
    return f"{number} point{'s' * (number != '1')}"


def mean_cost(standing: Standing) -> str:
    if (usd := standing["mean_cost_usd"]) is None:
        return "-"
    if standing["cost_known"]:
        return dollars(usd)
    return f"at least {dollars(usd)}" if usd else "unknown"


def spent(figures: Figures) -> str:
    usd = figures["spent_usd"]
    return cost({"usd": usd if figures["spent_known"] else None, "known_usd": usd})


def telling_boards(figures: Figures) -> list[tuple[str, Board]]:
    """By variant; and by prompt and by model where that is not the same table, or one line."""
    variants = len(figures["by_variant"]["standings"])
    grouped = ("prompt", figures["by_prompt"]), ("model", figures["by_model"])
    return [
        ("variant", figures["by_variant"]),
        *(each for each in grouped if 1 < len(each[1]["standings"]) < variants),
    ]


def duration(ms: int | None) -> str:
    if ms is None:
        return "-"
    return f"{ms} ms" if ms < 1000 else f"{ms / 1000:,.1f} s"


def left_out(standing: Standing) -> str:
    """What its pass rate does not count. Empty if there is nothing."""
    counts = {
        "broken": standing["broken"],
        "skipped": standing["skipped"],
        "not checked": standing["unchecked"],
    }
    return ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
