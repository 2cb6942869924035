"""Reports and diffs as CSV. No id or message can be taken for a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from runs.iterations.audit.types import Finding
from runs.iterations.exports.grid import answer_of, grid_of
from runs.iterations.reports.diff import Diff, Entry
from runs.iterations.reports.figures import PairNoise
from runs.iterations.reports.samples import JUDGED, faults_of, unjudged_sample
from runs.iterations.reports.scoring import Row, Sample, is_judged

_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_LABELS = "backend", "model_route", "timeout_tier", "package_revision", "prompt_asset_revision"
_MEASURES = (
    "drift_score",
    "oracle_error_findings",
    "oracle_warn_findings",
    "cost_usd",
    "cost_known",
    "latency_ms",
    "tool_calls",
    "model_calls",
    "event_count",
)
_LINES_AT_ONCE = 200
_OF_A_SAMPLE = "outcome", "answer", "reasons", "cost_usd", "latency_ms"


def report_csv(rows: Iterable[Row]) -> bytes:
    return "".join(report_records(rows)).encode()


def diff_csv(diff: Diff) -> bytes:
    return "".join(diff_records(diff)).encode()


def report_records(rows: Iterable[Row]) -> Iterator[str]:
    """It passes over `rows` several times. An unjudged cell has no numbers, so it is in no sum."""
    if any("samples" in row for row in rows):
        return _csv(_side_by_side(rows))
    columns = "scenario_id", "variant_id", "outcome", *_MEASURES, "reasons", "findings", *_LABELS
    return _csv(_picked(columns, map(_record, rows)))


def diff_records(diff: Diff) -> Iterator[str]:
    columns = [key for key in Entry.__annotations__ if key != "noise"]
    if "noise" in diff:
        columns += PairNoise.__annotations__
    return _csv(_picked(columns, map(_change, diff["entries"])))


def _side_by_side(rows: Iterable[Row]) -> Iterator[Sequence[object]]:
    """A line for each repeat of each scenario, with columns for each variant."""
    variants: dict[str, None] = {}
    repeats, reviews = 0, False
    for line in grid_of(rows):
        variants |= dict.fromkeys(line.cells)
        repeats = max(repeats, *(len(row.get("samples", [])) for row in line.cells.values()))
        reviews = reviews or bool(line.expected_verdict)
    columns = [*(["verdict"] if reviews else []), *_OF_A_SAMPLE]
    yield [
        *("scenario_id", "repeat", "input", *(["expected_verdict"] if reviews else [])),
        *(f"{variant}: {column}" for variant in variants for column in columns),
    ]
    for line in grid_of(rows):
        given = [line.input, line.expected_verdict] if reviews else [line.input]
        for index in range(repeats):
            samples = (_sample(_nth(line.cells.get(variant), index)) for variant in variants)
            answers = (each[column] for each in samples for column in columns)
            yield [line.scenario_id, index + 1, *given, *answers]


def _nth(row: Row | None, index: int) -> Sample:
    if row and (samples := row.get("samples", [])[index:]):
        return samples[0]
    if row and row["error"] is not None:
        return unjudged_sample(index + 1, "broken", row["error"])
    return unjudged_sample(index + 1, "skipped", (row["skip_reason"] if row else None) or "")


def _sample(sample: Sample) -> Mapping[str, object]:
    judged, is_free_pass = sample["outcome"] in JUDGED, not (sample["checked"] or sample["reasons"])
    return {
        "verdict": sample["verdict"],
        "outcome": "not checked" if is_free_pass else sample["outcome"],
        "answer": answer_of(sample),
        "reasons": "; ".join(faults_of(sample)),
        "cost_usd": sample["cost_usd"] if judged and sample["cost_known"] else None,
        "latency_ms": sample["latency_ms"] if judged else None,
    }


def _record(row: Row) -> Mapping[str, object]:
    if not is_judged(row):
        outcome, reason = (
            ("skipped", row["skip_reason"]) if row["skipped"] else ("broken", row["error"])
        )
        return {
            **row,
            **dict.fromkeys(_MEASURES),
            "outcome": outcome,
            "reasons": reason,
            "findings": None,
        }
    return {
        **row,
        "outcome": "passed" if row["pass"] else "failed",
        "reasons": "; ".join(row["degradation_reasons"]),
        "findings": _listed(row["findings"]),
    }


def _change(entry: Entry) -> Mapping[str, object]:
    came, went = _listed(entry["findings_came"]), _listed(entry["findings_went"])
    noise = entry.get("noise") or dict.fromkeys(PairNoise.__annotations__)
    return {**entry, **noise, "findings_came": came, "findings_went": went}


def _listed(findings: Iterable[Finding]) -> str:
    return "; ".join(f"{each['category']}: {each['message']}" for each in findings)


def _picked(
    columns: Sequence[str], records: Iterable[Mapping[str, object]]
) -> Iterator[Sequence[object]]:
    yield columns
    for record in records:
        yield [record[column] for column in columns]


def _csv(lines: Iterable[Sequence[object]]) -> Iterator[str]:
    yield "\N{BYTE ORDER MARK}"  # Without it, Excel assumes a code page.
    lines = iter(lines)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        text = io.StringIO()
        # Quoted, text also stays in one cell where a spreadsheet splits at semicolons.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_inert, line) for line in some)
        yield text.getvalue()


def _inert(value: object) -> object:
    is_risky = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    )
    return f"'{value}" if is_risky else value
