"""Reports and diffs as CSV. No id or message can be taken for a formula."""

import csv
import io
from collections.abc import Iterable, Mapping

from runs.iterations.audit.types import Finding
from runs.iterations.reports.diff import Diff, Entry
from runs.iterations.reports.scoring import Row, is_judged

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


def report_csv(rows: Iterable[Row]) -> bytes:
    """A cell that was not judged has no numbers, so it is in no sum or mean."""
    columns = "scenario_id", "variant_id", "outcome", *_MEASURES, "reasons", "findings", *_LABELS
    return _csv(columns, map(_record, rows))


def diff_csv(diff: Diff) -> bytes:
    return _csv(
        [key for key in Entry.__annotations__ if key != "noise"], map(_change, diff["entries"])
    )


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
    return {**entry, "findings_came": came, "findings_went": went}


def _listed(findings: Iterable[Finding]) -> str:
    return "; ".join(f"{each['category']}: {each['message']}" for each in findings)


def _csv(columns: Iterable[str], records: Iterable[Mapping[str, object]]) -> bytes:
    text = io.StringIO()
    # Quoted, text also stays in one cell where a spreadsheet splits at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_inert(record[column]) for column in columns] for record in records)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel assumes a code page.


def _inert(value: object) -> object:
    is_risky = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    )
    return f"'{value}" if is_risky else value
