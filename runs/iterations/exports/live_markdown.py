"""The Markdown of a live report, and of a diff's noise."""

from collections.abc import Iterable, Iterator, Sequence

from runs.iterations.exports.escaping import lines, text
from runs.iterations.exports.grid import answer_of, grid_of
from runs.iterations.reports.diff import Entry
from runs.iterations.reports.figures import Board, Figures, Noise, Rate, Standing
from runs.iterations.reports.headline import headline
from runs.iterations.reports.report import Overview, passes_unchecked
from runs.iterations.reports.samples import faults_of, worst_of
from runs.iterations.reports.scoring import Row, is_judged
from runs.iterations.reports.words import (
    counted,
    duration,
    interval,
    left_out,
    mean_cost,
    percent,
    rate_in_words,
    spent,
    telling_boards,
)

_BAND = 6
"""Variants side by side in one table."""


def live_lines(report: Overview, figures: Figures, rows: Iterable[Row]) -> Iterator[str]:
    yield f"# Iteration: {text(report['name'] or report['id'])}\n"
    passed = "Passed, but nothing was checked" if passes_unchecked(report) else "Passed"
    yield f"**{passed if report['pass'] else 'Failed'}.** {text(headline(report))}\n"
    yield f"- judged: {figures['judged']:,} of {counted(figures['samples'], 'sample')}"
    for key in ("broken", "skipped", "reused"):
        if figures[key]:
            yield f"- {key}: {figures[key]:,}"
    yield f"- repeats: {figures['repeats']}"
    yield f"- spent: {spent(figures)}"
    for noun, board in telling_boards(figures):
        yield from _board(noun, board)
    yield "\nA likely range is a 95% interval. Cost and latency are means of a judged sample."
    yield from _answers(rows, [each["variant_id"] for each in report["rankings"]])


def noise_lines(noise: Noise, entries: Sequence[Entry]) -> Iterator[str]:
    yield "## Noise\n"
    yield f"**Result:** {text(noise['summary'])}\n"
    if not noise["repeated"]:
        yield "Without `repeats`, any pair that regressed fails the diff.\n"
    yield from _table(
        ["variant", "scenarios", "baseline", "candidate", "change (points)", "noise", "result"],
        (
            [
                text(each["variant_id"]),
                f"{each['scenarios']:,}",
                percent(each["baseline_pass_rate"]),
                percent(each["candidate_pass_rate"]),
                f"{each['change'] * 100:+.1f}",
                f"±{each['margin'] * 100:.1f}",
                each["movement"].replace("_", " "),
            ]
            for each in noise["variants"]
        ),
    )
    pairs = [(entry, entry["noise"]) for entry in entries if "noise" in entry]
    sections = {
        "Cells that changed beyond noise": [p for p in pairs if p[1]["movement"] != "within_noise"],
        "Flaky cells": [p for p in pairs if p[1]["flaky"]],
    }
    for title, those in sections.items():
        if those:
            yield f"\n## {title}\n"
            yield from _table(
                ["scenario", "variant", "baseline passed", "candidate passed"],
                (
                    [
                        text(entry["scenario_id"]),
                        text(entry["variant_id"]),
                        f"{pair['baseline_passed']} of {pair['baseline_samples']}",
                        f"{pair['candidate_passed']} of {pair['candidate_samples']}",
                    ]
                    for entry, pair in those
                ),
            )
    yield "\n## Pairs\n"


def _board(noun: str, board: Board) -> Iterator[str]:
    yield f"\n## By {noun}\n"
    if noun != "variant":
        yield f"**Result:** {text(board['summary'])}\n"
    labels = ["prompt", "model"] if noun == "variant" else []
    yield from _table(
        [noun, *labels, "pass rate", "likely range", "passed", "cost", "latency", "left out"],
        (
            [text(each["name"]), *(_labels(each) if labels else []), *_figures(each)]
            for each in board["standings"]
        ),
    )
    reviewers = [(each, found) for each in board["standings"] if (found := each["calibration"])]
    if reviewers:
        yield ""
        yield from _table(
            [noun, "agrees with people", "passes what they failed", "fails what they passed"],
            (
                [
                    text(each["name"]),
                    _share(found["agreed"], found["reviews"], found["agreement"]),
                    _share(found["false_passes"], found["expected_red"], found["false_pass_rate"]),
                    _share(found["false_fails"], found["expected_green"], found["false_fail_rate"]),
                ]
                for each, found in reviewers
            ),
        )


def _labels(standing: Standing) -> list[str]:
    return [text(standing["prompt"]), text(standing["model"])]


def _figures(standing: Standing) -> list[str]:
    rate = standing["pass_rate"]
    return [
        percent(rate["rate"]) if rate else "-",
        interval(rate) if rate else "-",
        f"{standing['passed']:,} of {standing['passed'] + standing['failed']:,}",
        mean_cost(standing),
        duration(standing["mean_latency_ms"]),
        left_out(standing) or "-",
    ]


def _share(count: int, of: int, rate: Rate | None) -> str:
    return f"{count:,} of {of:,}: {rate_in_words(rate)}" if rate else "-"


def _answers(rows: Iterable[Row], variants: Sequence[str]) -> Iterator[str]:
    yield "\n## Answers"
    for start in range(0, len(variants), _BAND):
        band = variants[start : start + _BAND]
        yield ""
        yield from _table(
            ["scenario", "input", *map(text, band)],
            (
                [
                    text(line.scenario_id),
                    lines(line.input),
                    *map(_answer, map(line.cells.get, band)),
                ]
                for line in grid_of(rows)
            ),
        )


def _answer(row: Row | None) -> str:
    """Of several samples, the worst."""
    if row is None:
        return "-"
    if not is_judged(row):
        word, why = ("Skipped", row["skip_reason"]) if row["skipped"] else ("Broken", row["error"])
        return f"**{word}**: {text(why)}"
    samples = row["samples"]
    shown = worst_of(samples)
    if not shown["checked"] and row["pass"]:
        word = "Not checked"
    elif len(samples) > 1:
        word = f"Passed {sum(each['outcome'] == 'passed' for each in samples)} of {len(samples)}"
    else:
        word = shown["outcome"].capitalize()
    faults = f": {text(why)}" if (why := "; ".join(faults_of(shown))) else ""
    return "<br>".join(filter(None, [f"**{word}**{faults}", lines(answer_of(shown))]))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield "|---" * len(headings) + "|"
    for row in rows:
        yield f"| {' | '.join(row)} |"
