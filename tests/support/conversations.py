"""The smallest Task and Witness with which the loop can be run."""

import asyncio
from dataclasses import dataclass, field

from runs.agents.conversation import Budget, Failure, Image, Objections, Tool, ToolOutput
from runs.agents.loop import converse
from runs.agents.throttle import Throttle

PICTURE = Image("image/png", b"\x89PNG pixels")
READ = Tool(
    "read",
    "Read a file",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
SUBMIT = Tool(
    "submit_verdict",
    "Give the verdict",
    {
        "type": "object",
        "properties": {"verdict": {"type": "string", "enum": ["GREEN", "RED"]}},
        "required": ["verdict"],
    },
)


@dataclass
class Review:
    system: str = "You review files."
    opening: tuple = ("Review notes.txt.",)
    tools: tuple = (READ,)
    answer_tool: Tool = SUBMIT
    files: dict = field(default_factory=lambda: {"notes.txt": "Buy milk.", "logo.png": PICTURE})
    calls: list = field(default_factory=list)

    async def call(self, tool, arguments):
        self.calls.append(arguments)
        if (content := self.files.get(str(arguments.get("path")))) is None:
            return ToolOutput(["No such file."], is_error=True)
        return ToolOutput([content])

    def accept(self, answer):
        if answer.get("verdict") not in ("GREEN", "RED"):
            raise Objections(["The verdict must be GREEN or RED."])
        return answer


@dataclass
class Notebook:
    events: list = field(default_factory=list)
    charges: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    permits: int = 0

    async def permit_call(self):
        self.permits += 1

    async def record(self, event):
        self.events.append(event)

    async def charge(self, usage):
        self.charges.append(usage)

    async def waiting(self, note):
        self.notes.append(note)


async def outcome_of(
    model, task=None, witness=None, throttle=None, timeout_ms=20_000, clients=None, **budget
):
    """The answer, or the Failure."""
    try:
        return await converse(
            model,
            task or Review(),
            Budget(timeout_ms, **budget),
            witness or Notebook(),
            throttle or Throttle(first_backoff=0.001),
            session="review-1",
            clients=clients,
        )
    except Failure as failure:
        return failure


def talk(model, task=None, witness=None, **settings):
    return asyncio.run(outcome_of(model, task, witness, **settings))
