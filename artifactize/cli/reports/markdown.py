"""A summary for a job's page or a comment. Others' words stand in code, where nothing is markup."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from artifactize.cli.output import harmless, one_line
from artifactize.cli.reports.cases import Case, Outcome, Report

LONGEST = 60_000
"""A comment on GitHub holds 65,536 characters."""
MOST_ROWS = 50
MOST_NOTES = 20
GROUNDS_LINES = 25
_LONGEST_CELL = 300


def render(report: Report) -> str:
    ranked = sorted(report.cases, key=lambda case: list(Outcome).index(case.outcome))
    unmet = [case for case in ranked if case.outcome is not Outcome.PASSED]
    text = "\n\n".join([f"## artifactize: {report.status}", *_overview(report)])
    if unmet:
        rows = ["| Status | Eval | Why |", "|---|---|---|", *map(_row, unmet[:MOST_ROWS])]
        text += "\n\n" + "\n".join(rows)
    if len(unmet) > MOST_ROWS:
        text += f"\n\n{len(unmet) - MOST_ROWS:,} more have not passed. The Run's page lists them."
    for case in ranked:
        if case.grounds or case.notes:
            if len(text) + len(details := _details(case)) > LONGEST:
                return f"{text}\n\nThe Run's page has further details.\n"
            text += f"\n\n{details}"
    return text + "\n"


def _overview(report: Report) -> Iterator[str]:
    counts = [f"{count:,} {each}" for each in Outcome if (count := report.count(each))]
    if not (run := report.run):
        yield "Nothing was judged."
        return
    reused = f"{sum(case.reused for case in report.cases):,} reused"
    yield f"{', '.join(counts) or 'No Evals'} · {reused} · {_link(_code(run['run']), run['url'])}"
    options = run["options"]
    if selectors := options["selectors"]:
        assert isinstance(selectors, list)
        yield f"**It selected only** {_code(', '.join(selectors))}."
    if profile := options["profile"]:
        yield f"**It used the profile** {_code(str(profile))}."


def _row(case: Case) -> str:
    cells = case.status, _link(_code(case.id), case.url), _code(case.reason)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _details(case: Case) -> str:
    blocks = [f"### {_link(_code(case.id), case.url)}"]
    if case.grounds:
        lines = harmless(case.grounds).splitlines()
        shown = lines[-GROUNDS_LINES:] if case.is_command else lines[:GROUNDS_LINES]
        body = "\n".join(shown)
        fence = "`" * max(3, _longest_run(body) + 1)
        blocks.append(f"{fence}text\n{body}\n{fence}")
    notes = [
        f"- {_code(note.place)} {note.severity} {_code(note.text)}"
        for note in case.notes[:MOST_NOTES]
    ]
    if len(case.notes) > MOST_NOTES:
        notes.append(f"- And {len(case.notes) - MOST_NOTES:,} more.")
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))


def _link(label: str, url: str) -> str:
    return f"[{label}]({quote(url, safe=':/%[]')})" if url else label


def _code(text: str) -> str:
    text = one_line(text).strip()
    text = text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL)
    ticks = "`" * (_longest_run(text) + 1)
    return f"{ticks} {text} {ticks}" if text else ""


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
