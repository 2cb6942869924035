"""Small manifests, transcripts and reports."""

import json

from runs.iterations.audit.driver import Driven
from runs.iterations.manifests.files import SnapshotFiles
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest_file import read_manifest
from runs.iterations.reports.report import build_report
from runs.iterations.reports.scoring import blank_row, broken_row, skipped_row
from runs.trees.tree import FILE, Entry, build, digest_of

FIXTURE = Fixture("replay", "log.jsonl", ["log.jsonl"])
SKIPPED, BROKEN = object(), object()


def transcript(*tools, session="session"):
    """One model call that uses these tools and then ends. Its events are 10 ms apart."""
    calls = [
        {"type": "tool_call", "tool_call_id": f"call_{number}", "tool_name": tool}
        | {"status": "pending", "raw_input": {"repo": "acme/shop", "pr_number": 7}}
        for number, tool in enumerate(tools)
    ]
    events = [
        {"type": "iteration_start", "iteration": 1},
        *calls,
        {"type": "iteration_end", "iteration": 1, "iteration_info": {}},
    ]
    return "".join(
        json.dumps({"index": index, "emitted_at_ms": 10 * index, "session_id": session} | event)
        + "\n"
        for index, event in enumerate(events)
    )


def replays(*paths, **more):
    """The text of a JSON manifest."""
    return json.dumps({"scenarios": [{"backend": {"path": path}} for path in paths], **more})


def cases(*inputs, expect=({"contains": "pong"},), variants=None, **manifest):
    """The files of a manifest with a case for each input, which is also its id."""
    scenarios = [{"id": each, "input": each, "expect": list(expect)} for each in inputs]
    variants = [{"model_route": "fake/fake-1"} | each for each in variants or [{"id": "plain"}]]
    data = {"id": "trial", "scenarios": scenarios, "variants": variants} | manifest
    return {"trial.json": json.dumps(data)}


def manifest_of(scenarios, variants, **more):
    data = {
        "id": "trial",
        "scenarios": [{"id": each, "backend": {"path": "log.jsonl"}} for each in scenarios],
        "variants": [{"id": each} for each in variants],
    }
    return read_manifest("trial.json", json.dumps(data | more).encode())


def driven(**measures):
    clean = dict.fromkeys(Driven._fields, 0) | {"findings": [], "passed": True, "cost_known": True}
    return Driven(**clean | measures)


def report_of(**columns):
    """Each variant with its cells: a drift, a row's fields, SKIPPED or BROKEN."""
    count = len(next(iter(columns.values())))
    manifest = manifest_of([f"s{number}" for number in range(count)], columns)
    rows = [
        _row(scenario, variant, columns[variant.id][position])
        for position, scenario in enumerate(manifest.scenarios)
        for variant in manifest.variants
    ]
    return build_report(manifest, rows, next(filter(None, (r["skip_reason"] for r in rows)), None))


def _row(scenario, variant, cell):
    if cell is SKIPPED:
        return skipped_row(scenario, variant, "completed run cap 1 reached")
    if cell is BROKEN:
        return broken_row(scenario, variant, FIXTURE, "log.jsonl:2: This is not JSON.")
    fields = {"drift_score": 0} | (cell if isinstance(cell, dict) else {"drift_score": cell})
    return blank_row(scenario, variant) | {"pass": fields["drift_score"] < 25} | fields


class CountingSource:
    """Files, given by path as text or as an Entry, in a Source that counts its calls."""

    def __init__(self, contents):
        self.calls, self._blobs, entries = 0, {}, {}
        for path, content in contents.items():
            if isinstance(content, str):
                blob = content.encode()
                content = Entry(FILE, digest_of(blob), len(blob))
                self._blobs[content.ref] = blob
            entries[path] = content
        root, self._trees = build(entries)
        self.files = SnapshotFiles(self, root)

    def trees(self, digests):
        self.calls += 1
        return {digest: self._trees[digest] for digest in digests}

    def blobs(self, digests):
        self.calls += 1
        return {digest: self._blobs[digest] for digest in digests}
