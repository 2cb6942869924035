"""`views.human_tools`: what a reviewer can look at besides the files."""

from typing import NamedTuple

from runs.actions.commands import run_tool
from runs.agents.tools.reading import section_span
from runs.agents.tools.results import ToolError
from runs.agents.tools.text import decoded, lines_of
from runs.artifacts.linking import AgentTool
from runs.artifacts.plan import Plan
from runs.artifacts.references import references
from runs.artifacts.views import OWN_NAME
from runs.errors import NotFound, Refusal
from runs.lookups import Located
from runs.models import Request, Run
from runs.planning import plan_of
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.snapshots.store import Store
from runs.states import Kind
from runs.trees.limits import MIB
from runs.trees.tree import FOLDER, find

LARGEST_FILE = MIB
MOST_CHARACTERS = 64 * 1024


class Output(NamedTuple):
    text: str = ""
    problem: str = ""


class Tool(NamedTuple):
    artifact: str
    name: str
    linked: AgentTool

    @property
    def description(self) -> str:
        return str(self.linked.declared.get("description", "")).replace(OWN_NAME, self.artifact)

    @property
    def kind(self) -> str:
        """`command`, `text`, `open` or `graph`; or `launch`, which a server cannot do."""
        builtin = self.linked.declared.get("builtin")
        if builtin in ("open", "graph"):
            return str(builtin)
        if not self.linked.command:
            return "text"
        return "launch" if self.linked.declared.get("kind") == "launch" else "command"

    @property
    def has_output(self) -> bool:
        return self.kind in ("command", "text")

    @property
    def path(self) -> str | None:
        """What a built-in points at in the Snapshot."""
        places = () if self.linked.command else self.linked.places
        return places[0].path if places else None

    @property
    def url(self) -> str | None:
        address = str(next(iter(self.linked.declared.get("args", ())), ""))
        is_url = self.kind == "open" and address.lower().startswith(("http://", "https://"))
        return address if is_url else None


def plan_for(run: Run) -> Plan | None:
    """None if the Snapshot no longer reads, as after an admin has lowered a limit."""
    try:
        return plan_of(run.snapshot)
    except Refusal:
        return None


def tools_of(plan: Plan, request: Request) -> list[Tool]:
    """Those of the target, and of each Artifact that the instruction names."""
    instruction = request.criteria.get("payload", {}).get("instruction", "")
    names = [request.eval.partition("/")[0], *(each.name for each in references(instruction))]
    return [
        Tool(artifact, name, linked)
        for artifact in dict.fromkeys(names)
        for name, linked in plan.human_tools.get(artifact, {}).items()
    ]


def tools_at(located: Located) -> list[Tool]:
    row = located.row
    plan = plan_for(located.run) if row and row.kind == Kind.HUMAN else None
    return tools_of(plan, row) if plan and row else []


def use_tool(actor: Actor, located: Located, artifact: str, name: str) -> Output:
    """Nothing is recorded."""
    run = located.run
    actor.require(run.project, Role.MEMBER, "use a tool")
    tool = next((t for t in tools_at(located) if (t.artifact, t.name) == (artifact, name)), None)
    if tool is None:
        raise NotFound(f"This sign-off has no tool {name!r} of {artifact!r}.")
    if tool.kind == "text":
        return _read(run, tool)
    if tool.kind != "command" or not tool.linked.command:
        raise Refusal(f"{name} has no output: it opens something on the reviewer's machine.")
    code, text, message = run_tool(run, tool.linked.command)
    return _bounded(text, message or (f"It exited with {code}." if code else ""))


def _read(run: Run, tool: Tool) -> Output:
    store, declared = Store(run.project_id), tool.linked.declared
    path = tool.path
    if path is None:
        path = plan_of(run.snapshot).artifacts[tool.artifact].folder
    entry = find(store, run.snapshot.digest, path)
    if entry is None:
        return Output(problem=f"The Snapshot has no {path}.")
    if declared["builtin"] == "list":
        tree = store.trees([entry.ref])[entry.ref] if entry.kind == FOLDER else {path: entry}
        return _bounded("\n".join(name + "/" * (e.kind == FOLDER) for name, e in tree.items()))
    is_small = entry.is_file and entry.size <= LARGEST_FILE
    text = decoded(store.blobs([entry.ref])[entry.ref]) if is_small else None
    if text is None:
        return Output(problem=f"{path} is not a text file of up to 1 MiB.")
    if declared["builtin"] == "read":
        return _bounded(text)
    try:
        span = section_span(text, declared["args"][1])
    except ToolError:
        return Output(problem=f"{path} has no heading {declared['args'][1]!r}.")
    return _bounded("\n".join(lines_of(text)[span.start : span.stop]))


def _bounded(text: str, problem: str = "") -> Output:
    if len(text) > MOST_CHARACTERS:
        problem = f"{problem} Only the first {MOST_CHARACTERS:,} characters are shown.".strip()
    return Output(text[:MOST_CHARACTERS], problem)
