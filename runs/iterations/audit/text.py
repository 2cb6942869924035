"""An audit as plain text. A name in it cannot start a line of its own and pose as a verdict."""

from runs.iterations.audit.types import Audit, Finding

_MOST_INDICES = 10


def as_text(audit: Audit) -> str:
    errors = sum(finding["severity"] == "error" for finding in audit["findings"])
    figures = {
        "scenario": audit["scenario"] or "<none>",
        "events": audit["event_count"],
        "tool_calls": audit["tool_call_count"],
        "model_calls": audit["model_call_count"],
        "errors": errors,
        "warnings": len(audit["findings"]) - errors,
    }
    verdict = "PASS" if audit["pass"] else "FAIL"
    lines = [" ".join([verdict, *(f"{name}={value}" for name, value in figures.items())])]
    if audit["source_path"]:
        lines.append(f"Transcript: {audit['source_path']}")
    sections = {
        "Steps": [
            f"[{each['event_index']}] {each['step']} <- {each['triggered_by']}"
            for each in audit["state_transitions"]
        ],
        "Unknown events, passed over": [
            f"{kind}: {count:,}" for kind, count in audit["unknown_events"].items()
        ],
        "Findings": [_described(finding) for finding in audit["findings"]],
    }
    for heading, items in sections.items():
        if items:
            lines += [f"{heading}:", *(f"  {item}" for item in items)]
    return "".join(f"{line if line.isprintable() else repr(line)[1:-1]}\n" for line in lines)


def _described(finding: Finding) -> str:
    indices = finding.get("event_indices", [])
    shown = ", ".join(map(str, indices[:_MOST_INDICES])) + ", …" * (len(indices) > _MOST_INDICES)
    place = f" [{shown}]" if indices else ""
    return f"{finding['severity']} {finding['category']}{place}: {finding['message']}"
