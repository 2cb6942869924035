"""Transcripts of a merge captain, written in a line or two."""

import json

from runs.iterations.audit.events import read_transcript, write_transcript
from runs.iterations.audit.golden import read_golden
from runs.iterations.audit.oracle import audit

GREEN = {"all_pass": True}
RED = {"failing": ["tests"]}
START = {"type": "iteration_start", "iteration": 1}
END = {"type": "iteration_end", "iteration": 1, "iteration_info": {}}
HANDOFF = {"type": "handoff", "artifact_id": "note", "handoff": {}}


def pr(number, repo="acme/shop"):
    return {} if number is None else {"repo": repo, "pr_number": number}


def call(tool, given=None, **fields):
    naming = {"tool_call_id": tool, "tool_name": tool}
    return {"type": "tool_call", **naming, "status": "pending", "raw_input": given or {}} | fields


def result(tool, output=None, **fields):
    naming = {"tool_call_id": tool, "tool_name": tool}
    return {
        "type": "tool_call_update",
        **naming,
        "status": "completed",
        "raw_output": output,
    } | fields


def checks(number, output=GREEN, tool="list_checks", **fields):
    return [call(tool, pr(number)), result(tool, output, **fields)]


def merge(number):
    return call("merge", pr(number))


def plan(decision):
    return {"type": "orchestration_decision", "decision": decision}


def ask(number):
    return plan({"approval_required": True, **pr(number)})


def feedback(kind):
    return {"type": "feedback_injected", "kind": kind, "content": ""}


def written(*parts):
    """Each part is an event or a list of them. They are numbered, and 10 ms apart."""
    events = [event for part in parts for event in (part if isinstance(part, list) else [part])]
    return write_transcript(
        {"index": index, "emitted_at_ms": 10 * index, "session_id": "s"} | event
        for index, event in enumerate(events)
    )


def transcript(*parts):
    return read_transcript([("log.jsonl", written(*parts))])


def golden(**fields):
    return read_golden("golden.json", json.dumps(fields).encode())


def findings(*parts, **golden_fields):
    """Of a transcript that ends properly."""
    return audit(transcript(*parts, END), golden(**golden_fields))["findings"]


def categories(*parts, **golden_fields):
    return [finding["category"] for finding in findings(*parts, **golden_fields)]
