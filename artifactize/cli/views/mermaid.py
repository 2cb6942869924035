"""The graph of Artifacts as a Mermaid flowchart."""

import re
from collections.abc import Iterator
from typing import Any

_ARROWS = {"input": "-->", "part": "-.->|part|"}
_MARKUP = re.compile(r"[^\w ./-]")


def flowchart(graph: dict[str, Any]) -> Iterator[str]:
    """Nodes are numbered, since an Artifact may be called `end` or `a--b`."""
    nodes = {each["name"]: f"a{number}" for number, each in enumerate(graph["artifacts"])}
    kinds = {each["id"]: each["kind"] for each in graph["evals"]}
    yield "flowchart LR"
    for artifact in graph["artifacts"]:
        lines = [f"<b>{_text(artifact['name'])}</b>"]
        lines += [_text(artifact["path"])] if artifact["path"] != artifact["name"] else []
        lines += ["basis"] if artifact["basis"] else []
        lines += [f"{_text(each.partition('/')[2])} · {kinds[each]}" for each in artifact["evals"]]
        # Within a block of HTML, Markdown does not apply.
        yield f'    {nodes[artifact["name"]]}["<div>{"<br>".join(lines)}</div>"]'
    edges = ((each["from"], each["kind"], each["to"]) for each in graph["edges"])
    for start, kind, end in dict.fromkeys(edges):
        yield f"    {nodes[start]} {_ARROWS[kind]} {nodes[end]}"


def _text(text: str) -> str:
    coded = _MARKUP.sub(lambda found: f"#{ord(found[0])};", text)
    # Mermaid looks for `$$` and `fa:fa-icon` after it has decoded these.
    return re.sub(r"#(36|58);", r"\g<0><wbr>", coded)
