"""An Iteration on a terminal: its progress, then its ranking and what went wrong."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import shorten

from artifactize.cli.output import (
    GREEN,
    RED,
    YELLOW,
    Span,
    Styled,
    bold,
    dim,
    is_terminal,
    say,
    say_table,
    warn,
)
from artifactize.cli.views.words import count, dotted
from runs.iterations.reports import words
from runs.iterations.reports.figures import Board, Figures, Standing
from runs.iterations.reports.headline import headline
from runs.iterations.reports.ranking import Ranking
from runs.iterations.reports.report import Report, passes_unchecked
from runs.iterations.reports.samples import faults_of, worst_of
from runs.iterations.reports.scoring import Row
from runs.wording import cost

_MOST_ROWS = 20
_PLAIN_STEPS = 10
_WHY_WIDTH = 120


@contextmanager
def progress(total: int, *, quiet: bool) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal; in a log, a line for each tenth."""
    if quiet:
        yield lambda done: None
    elif is_terminal():
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn

        with Progress(SpinnerColumn(), BarColumn(24), MofNCompleteColumn(), transient=True) as bar:
            cells = bar.add_task("", total=total)
            yield lambda done: bar.update(cells, completed=done)
    else:
        told = {0}

        def tell(done: int) -> None:
            if (step := done * _PLAIN_STEPS // total) not in told:
                told.add(step)
                warn(f"{done:,} of {count(total, 'cell')}")

        yield tell


def show_report(report: Report, url: str) -> None:
    say(bold(headline(report)))
    faulty = [row for row in report["runs"] if row["drift_score"] and not row["skipped"]]
    faulty.sort(key=lambda row: -row["drift_score"])
    if figures := report.get("live"):
        for noun, board in words.telling_boards(figures):
            _show_board(noun, board)
        _table(["scenario", "variant", "passed", "why"], list(map(_live_fault, faulty)), "cell")
        totals = _live_totals(figures)
    else:
        ranked = [_ranked(rank, each) for rank, each in enumerate(report["rankings"], 1)]
        _table(["rank", "variant", "passed", "drift", "cost", "latency", ""], ranked, "variant")
        _table(["scenario", "variant", "drift", "why"], list(map(_fault, faulty)), "cell")
        totals = f"{report['completed']:,} of {count(report['total'], 'cell')} judged"
    say()
    verdict = Styled("PASSED", GREEN) if report["pass"] else Styled("FAILED", RED)
    if passes_unchecked(report):
        verdict = Styled("PASSED, BUT NOTHING WAS CHECKED", YELLOW)
    say(verdict, "  ", dotted(totals, url))
    if report["artifact_root"]:
        say(dim(f"Saved in {report['artifact_root']}"))


def _table(headings: list[str], rows: Sequence[Sequence[Span]], noun: str) -> None:
    if rows:
        say()
        say_table([list(map(dim, headings)), *rows[:_MOST_ROWS]], indent="  ")
    if len(rows) > _MOST_ROWS:
        say(dim(f"  and {count(len(rows) - _MOST_ROWS, f'more {noun}')}"))


def _ranked(rank: int, ranking: Ranking) -> list[Span]:
    skipped, broken, usd = ranking["skipped"], ranking["broken"], ranking["cost_usd"]
    return [
        str(rank),
        ranking["variant_id"],
        f"{ranking['scenarios_passed']:,}/{ranking['scenarios_completed'] + skipped + broken:,}",
        f"{ranking['drift_score']:,}",
        cost({"usd": usd if ranking["cost_known"] else None, "known_usd": usd}),
        f"{ranking['latency_ms']:,} ms",
        dotted(f"{skipped:,} skipped" if skipped else "", f"{broken:,} broken" if broken else ""),
    ]


def _fault(row: Row) -> list[Span]:
    if row["error"] is not None:
        return [row["scenario_id"], row["variant_id"], Styled("broken", RED), row["error"]]
    categories = ", ".join(dict.fromkeys(finding["category"] for finding in row["findings"]))
    why = dotted(*row["degradation_reasons"], categories)
    return [row["scenario_id"], row["variant_id"], f"{row['drift_score']:,}", why]


def _show_board(noun: str, board: Board) -> None:
    standings = board["standings"]
    headings = [noun, "pass rate", "likely range", "cost each", "latency"]
    if any(each["calibration"] for each in standings):
        headings += ["agrees with people", "passes what they failed"]
    rows = [[*_standing(each)[: len(headings)], words.left_out(each)] for each in standings]
    _table([*headings, ""], rows, noun)
    if noun != "variant":
        say(dim(f"  {board['summary']}"))


def _standing(standing: Standing) -> list[Span]:
    rate, found = standing["pass_rate"], standing["calibration"]
    return [
        standing["name"],
        words.percent(rate["rate"]) if rate else "-",
        words.interval(rate) if rate else "-",
        words.mean_cost(standing),
        words.duration(standing["mean_latency_ms"]),
        f"{found['agreed']:,} of {found['reviews']:,}" if found else "-",
        f"{found['false_passes']:,} of {found['expected_red']:,}" if found else "-",
    ]


def _live_fault(row: Row) -> list[Span]:
    if row["error"] is not None:
        return _fault(row)
    samples = row["samples"]
    passed, worst = sum(each["outcome"] == "passed" for each in samples), worst_of(samples)
    why = dotted(*(faults_of(worst) or [each["message"] for each in worst["findings"]]))
    brief = shorten(why, _WHY_WIDTH, placeholder=" …")
    return [row["scenario_id"], row["variant_id"], f"{passed}/{len(samples)}", brief]


def _live_totals(figures: Figures) -> str:
    return dotted(
        f"{figures['judged']:,} of {count(figures['samples'], 'sample')} judged",
        f"{figures['reused']:,} reused" if figures["reused"] else "",
        f"cost {words.spent(figures)}",
    )
