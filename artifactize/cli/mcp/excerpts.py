"""Answers that fit a model's context. What is left out is counted, and can be asked for."""

MOST_CHARACTERS = 10_000


def excerpt(text: str, part: int, *, from_end: bool = False) -> str:
    """The `part`th, counted from 1. A log's parts count from its end, where failures are."""
    count = max(-(-len(text) // MOST_CHARACTERS), 1)
    if part > count:
        return f"[There is no part {part}. The last is {count}.]"
    skipped = (part - 1) * MOST_CHARACTERS
    if from_end:
        shown = text[: len(text) - skipped][-MOST_CHARACTERS:]
    else:
        shown = text[skipped:][:MOST_CHARACTERS]
    if count == 1:
        return shown
    further = "what came before" if from_end else "what follows"
    more = f" Ask with part={part + 1} for {further}." if part < count else ""
    return f"[Part {part} of {count}.{more}]\n{shown}"
