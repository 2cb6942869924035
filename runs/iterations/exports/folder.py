"""The files of an Iteration's folder, in harn's layout."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from posixpath import basename
from typing import Any

from runs.iterations.audit.documents import json_file
from runs.iterations.audit.driver import Driven, drive, receipt_of, summary_of
from runs.iterations.audit.events import write_transcript
from runs.iterations.audit.sweeps import repeat
from runs.iterations.exports.markdown import report_markdown
from runs.iterations.manifests.files import Files
from runs.iterations.manifests.fixtures import Fixture, load
from runs.iterations.manifests.manifest import REPLAY, Manifest, Scenario, Variant
from runs.iterations.manifests.names import stem
from runs.iterations.manifests.planning import Plan
from runs.iterations.reports.report import Report
from runs.iterations.reports.scoring import Row, cell_folder, is_judged

TOP_FILES = "iteration.json", "summary.md", "summary.json"
File = tuple[str, bytes]


def folder_files(plan: Plan, files: Files, report: Report) -> Iterator[File]:
    """summary.json comes last, so a folder that has one is whole."""
    manifest, rows = plan.manifest, iter(report["runs"])
    yield "iteration.json", json_file(manifest._replace(id=report["id"]).as_json())
    for scenario, fixture in zip(manifest.scenarios, plan.fixtures, strict=True):
        cells = zip(manifest.variants, islice(rows, len(manifest.variants)), strict=True)
        started = [(variant, row) for variant, row in cells if not row["skipped"]]
        if started and fixture.backend == REPLAY:
            yield from _copies(scenario, fixture, files)
        for variant, row in started:
            yield f"{cell_folder(scenario, variant)}/run-report.json", json_file(row)
        judged = [(variant, row) for variant, row in started if is_judged(row)]
        if judged and not manifest.is_live:
            yield from _played(scenario, fixture, files, judged)
    yield "summary.md", report_markdown(report).encode()
    yield "summary.json", json_file(report)


def live_files(manifest: Manifest, cells: Iterable[Mapping[str, Any]]) -> Iterator[File]:
    """From the API's cells. Side by side, repeats would be replayed as parts of one transcript."""
    for cell in cells:
        row, column = divmod(cell["position"], len(manifest.variants))
        folder = cell_folder(manifest.scenarios[row], manifest.variants[column])
        for number, events in enumerate(cell["transcripts"], 1):
            if events:
                own = f"{folder}/repeat-{number}" if manifest.repeats > 1 else folder
                yield f"{own}/event_log.jsonl", write_transcript(events)


def _copies(scenario: Scenario, fixture: Fixture, files: Files) -> Iterator[File]:
    """Laid out so that replaying a copy finds its golden."""
    folder, name = f"fixtures/{scenario.folder}", stem(fixture.source).strip(".") or "event_log"
    for path in fixture.transcripts:
        copy = f"{name}.jsonl" if len(fixture.transcripts) == 1 else f"{name}/{basename(path)}"
        yield f"{folder}/transcripts/{copy}", files.read(path)
    if fixture.golden:
        yield f"{folder}/goldens/{name}.json", files.read(fixture.golden)


def _played(
    scenario: Scenario, fixture: Fixture, files: Files, cells: Sequence[tuple[Variant, Row]]
) -> Iterator[File]:
    """Playing is deterministic, so doing it again here spares downloading every transcript."""
    events, golden, label, forge = load(fixture, files)
    playground = forge.files() if forge else {}
    plays: dict[tuple[int, int], tuple[Driven, bytes]] = {}
    for variant, row in cells:
        sweeps, backoff_ms = way = variant.sweeps, variant.backoff_ms
        if way not in plays:
            plays[way] = (
                drive(events, golden, sweeps=sweeps, backoff_ms=backoff_ms, scenario=label),
                write_transcript(repeat(events, sweeps, backoff_ms)),
            )
        driven, transcript = plays[way]
        driven = driven._replace(cost_usd=row["cost_usd"])  # Only the server knows the prices.
        labels, folder = (row["model_route"], row["timeout_tier"]), cell_folder(scenario, variant)
        summary = summary_of(
            driven,
            *labels,
            backend=row["backend"],
            backend_source=row["backend_source"],
            transcript_path=row["transcript_path"],
            receipt_path=row["receipt_path"],
        )
        yield f"{folder}/event_log.jsonl", transcript
        yield f"{folder}/receipt.json", json_file(receipt_of(driven, *labels))
        yield f"{folder}/summary.json", json_file(summary)
        for name, content in playground.items():
            yield f"playgrounds/{scenario.folder}/{variant.folder}/{name}", content
