"""Reports and diffs as Markdown, with harn's headings and tables. Ids and errors stay text."""

from collections.abc import Iterable, Iterator

from runs.iterations.exports.escaping import text
from runs.iterations.exports.live_markdown import live_lines, noise_lines
from runs.iterations.reports.diff import Diff, Entry
from runs.iterations.reports.headline import headline
from runs.iterations.reports.ranking import Ranking
from runs.iterations.reports.report import Overview, Report
from runs.iterations.reports.scoring import Row, is_judged


def report_markdown(report: Report) -> str:
    return "".join(report_lines(report, report["runs"]))


def diff_markdown(diff: Diff) -> str:
    return "".join(diff_lines(diff))


def report_lines(report: Overview, rows: Iterable[Row]) -> Iterator[str]:
    """It passes over `rows` several times."""
    live = report.get("live")
    lines = live_lines(report, live, rows) if live else _report_lines(report, rows)
    return (f"{line}\n" for line in lines)


def diff_lines(diff: Diff) -> Iterator[str]:
    return (f"{line}\n" for line in _diff_lines(diff))


def _report_lines(report: Overview, rows: Iterable[Row]) -> Iterator[str]:
    yield f"# Merge Captain iteration: {text(report['name'] or report['id'])}\n"
    yield f"- pass: {_flag(report['pass'])}"
    yield f"- completed: {report['completed']}/{report['total']}"
    yield f"- skipped: {report['skipped']}"
    if report["broken"]:
        yield f"- broken: {report['broken']}"
    yield f"- budget_exhausted: {_flag(report['budget_exhausted'])}\n"
    yield "## Variant ranking\n"
    yield f"**Result:** {text(headline(report))}\n"
    yield "| rank | variant | package | prompt assets | passed | drift | cost | latency ms |"
    yield "|---:|---|---|---|---:|---:|---:|---:|"
    for rank, each in enumerate(report["rankings"], 1):
        yield (
            f"| {rank} | {text(each['variant_id'])} | {text(each['package_revision'])} "
            f"| {text(each['prompt_asset_revision'])} "
            f"| {each['scenarios_passed']}/{each['scenarios_completed']} | {each['drift_score']} "
            f"| {_cost(each)} | {each['latency_ms']} |"
        )
    yield "\n## Scenario runs\n"
    yield "| scenario | variant | pass | drift | errors | warnings | tools | models | artifact |"
    yield "|---|---|---:|---:|---:|---:|---:|---:|---|"
    errors = []
    for row in rows:
        yield _cell_line(row)
        if row["error"] is not None:
            errors.append(f"{_pair(row)} {text(row['error'])} |")
    yield from _section("Broken cells", errors)


def _cost(ranking: Ranking) -> str:
    usd = f"{ranking['cost_usd']:.6f}"
    if ranking["cost_known"]:
        return usd
    return f"at least {usd}" if ranking["cost_usd"] else "unknown"


def _cell_line(row: Row) -> str:
    verdict = _flag(row["pass"]) if is_judged(row) else "skipped" if row["skipped"] else "broken"
    return (
        f"| {text(row['scenario_id'])} | {text(row['variant_id'])} | {verdict} "
        f"| {row['drift_score']} | {row['oracle_error_findings']} | {row['oracle_warn_findings']} "
        f"| {row['tool_calls']} | {row['model_calls']} | {text(row['summary_path'])} |"
    )


def _diff_lines(diff: Diff) -> Iterator[str]:
    baseline = _side(diff["baseline_id"], diff["baseline_variant"])
    candidate = _side(diff["candidate_id"], diff["candidate_variant"])
    yield f"# Merge Captain iteration diff: {baseline} -> {candidate}\n"
    yield f"- improved: {diff['improved']}"
    yield f"- regressed: {diff['regressed']}"
    yield f"- unchanged: {diff['unchanged']}"
    yield f"- missing: {diff['missing']}\n"
    if "noise" in diff:
        yield from noise_lines(diff["noise"], diff["entries"])
    yield "| scenario | variant | baseline | candidate | delta | status | prompt assets |"
    yield "|---|---|---:|---:|---:|---|---|"
    entries = diff["entries"]
    for entry in entries:
        yield (
            f"{_pair(entry)} {_number(entry['baseline_drift_score'])} "
            f"| {_number(entry['candidate_drift_score'])} | {_number(entry['delta'])} "
            f"| {entry['status']} | {text(entry['baseline_prompt_asset_revision'])} "
            f"-> {text(entry['candidate_prompt_asset_revision'])} |"
        )
    missing = (f"{_pair(each)} {text(each['reason'])} |" for each in entries if each["reason"])
    yield from _section("Missing pairs", missing)
    yield from _section("Findings that came and went", _changes(entries))


def _changes(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        for finding in entry["findings_came"]:
            yield f"{_pair(entry)} came: {text(finding['message'])} |"
        for finding in entry["findings_went"]:
            yield f"{_pair(entry)} went: {text(finding['message'])} |"


def _section(title: str, rows: Iterable[str]) -> list[str]:
    lines = list(rows)
    return lines and [f"\n## {title}\n", "| scenario | variant | detail |", "|---|---|---|", *lines]


def _pair(cell: Row | Entry) -> str:
    return f"| {text(cell['scenario_id'])} | {text(cell['variant_id'])} |"


def _side(name: str, variant: str | None) -> str:
    return text(name if variant is None else f"{name} ({variant})")


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _number(value: int | None) -> int | str:
    return "-" if value is None else value
