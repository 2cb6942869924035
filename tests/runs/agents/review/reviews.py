"""Reviews of projects held in memory, made the way a worker makes them."""

import asyncio
import json
import re
from collections.abc import Iterator
from typing import Any

from runs.agents.conversation import Json, ToolOutput
from runs.agents.review.brief import brief_of
from runs.agents.review.task import Earlier, Review, ToolJob
from runs.artifacts.plan import Planner
from runs.trees.limits import Limits
from runs.workspaces.jobs import Control, Ending
from runs.workspaces.pool import Pool
from tests.runs.artifacts import projects
from tests.runs.artifacts.projects import Files, agent, artf

# As credulous as a model may be: a closing tag counts even in the middle of a line.
_BLOCK = re.compile(r"<(data-[0-9a-f]+)>\n(.*?)\n?</\1>", re.DOTALL)


class Store(projects.Store):
    def pieces(self, digest: str) -> Iterator[bytes]:
        yield self.all_blobs[digest]


def reviewed(name: str = "app", instruction: str = "Review.", **keys: Any) -> str:
    """An Artifact with one agent eval, `review`."""
    schemas = {key: keys.pop(key) for key in ("pass_schema", "fail_schema") if key in keys}
    return declared(name, evals={"review": agent(instruction) | schemas}, **keys)


def declared(name: str, tools: Json | None = None, **keys: Any) -> str:
    return artf(name, **keys, **({"views": {"agent_tools": tools}} if tools else {}))


def builtins(*names: str) -> Json:
    return {name: {"builtin": name} for name in names}


class Case:
    """One agent Eval on one Snapshot. Only tests that give a `pool` can run commands."""

    def __init__(
        self,
        files: Files,
        eval_id: str = "app/review",
        *,
        store: Store | None = None,
        pool: Pool | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self.store = store or Store()
        self.jobs: list[ToolJob] = []
        self._pool = pool
        plan = Planner(self.store, Limits()).plan(self.store.add(files))
        scope = plan.select([])
        [each] = [each for each in scope.evals if each.id == eval_id]
        covered = scope.covered(each, {})
        self.store.all_trees |= scope.own_trees(each.named)
        self.key = scope.keys({})[scope.evals.index(each)]
        self.brief, criteria, self.inputs = json.loads(
            json.dumps([brief_of(plan, scope, each, {}), scope.criteria(each), covered])
        )
        self.review = Review(self.brief, criteria, self.inputs, self.store, self._run, earlier)
        self.opening = "".join(map(str, self.review.opening))
        self.tools = {tool.name: tool for tool in self.review.tools}

    def call(self, tool: str, /, **arguments: Any) -> ToolOutput:
        return asyncio.run(self.review.call(tool, arguments))

    def text(self, tool: str, /, **arguments: Any) -> str:
        output = self.call(tool, **arguments)
        assert not output.is_error, output
        return "\n".join(map(str, output.parts))

    def data(self, tool: str, /, **arguments: Any) -> list[str]:
        """The lines within the delimiters."""
        return [
            line for block in blocks(self.text(tool, **arguments)) for line in block.split("\n")
        ]

    def error(self, tool: str, /, **arguments: Any) -> str:
        output = self.call(tool, **arguments)
        assert output.is_error, output
        return "\n".join(map(str, output.parts))

    async def _run(self, job: ToolJob) -> Ending:
        assert self._pool
        self.jobs.append(job)
        self.store.all_trees |= job.trees
        return self._pool.run(job.job("shop"), Control())


def blocks(text: str) -> list[str]:
    return [match[2] for match in _BLOCK.finditer(text)]


def outside_blocks(text: str) -> str:
    return _BLOCK.sub("", text)
