"""What to send to someone who has one text and needs another. static/js/patches.js applies it."""

Patch = list[str | list[int]]
"""Each step is a new line, or the start and the end of some lines of the old text."""


def patch(old: str, new: str) -> Patch:
    """In one pass: it need not be the shortest, and difflib would be quadratic."""
    lines = old.split("\n")
    places = {line: place for place, line in enumerate(lines)}
    steps: Patch = []
    kept: list[int] = []
    for line in new.split("\n"):
        if kept and kept[1] < len(lines) and lines[kept[1]] == line:
            kept[1] += 1
        elif (place := places.get(line)) is None:
            kept = []
            steps.append(line)
        else:
            steps.append(kept := [place, place + 1])
    return steps
