"""The user's own agent: a confined command that reads a scenario and prints transcript events."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from runs.agents.conversation import Failure, Json
from runs.agents.strict_json import storable
from runs.agents.tools.commands import ToolJob
from runs.agents.tools.replies import REPLY_BYTES
from runs.agents.tools.text import as_json
from runs.artifacts.commands import Command
from runs.artifacts.evals import RUNTIME_TIMEOUT_MS
from runs.artifacts.paths import is_within, relative
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.events import Event, kind_of, read_printed
from runs.iterations.cases.case import INPUT
from runs.iterations.cases.slots import fill
from runs.iterations.live.play import Played
from runs.iterations.live.playgrounds import stage_of, sweeps_of, values_of
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import OwnLimit, Take
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import PLAYGROUND, Program, Scenario, Variant
from runs.iterations.playground.deeds import carry_out
from runs.iterations.playground.watch import Watch
from runs.projects.secrets import reveal
from runs.states import ErrorCode
from runs.trees.limits import MIB
from runs.trees.tree import LINK, Entry, Tree, build, digest_of, join
from runs.workspaces.jobs import Ending

_LOG_TAIL = 1000


class _Installed(NamedTuple):
    """A tree of only the files that a program may read."""

    root: str
    trees: Mapping[str, Tree]
    identity: str
    """The same wherever its folder lies in the Snapshot."""


class CommandPlay:
    def __init__(
        self, setting: Setting, scenario: Scenario, fixture: Fixture, variant: Variant
    ) -> None:
        assert scenario.case
        assert variant.command
        self._kind, self._case, self._variant = scenario.kind, scenario.case, variant
        self._rights, self._program = setting.rights, variant.command
        self._installed = setting.once(_install, variant.command)
        self._stage = stage_of(setting, fixture) if scenario.kind == PLAYGROUND else None

    @property
    def determinants(self) -> object:
        stage = self._stage and (self._stage.identity, self._variant.max_sweeps)
        return "command", self._installed.identity, self._rights.trusted, self._scenario, stage

    @property
    def prompt_tokens(self) -> None:
        return None

    async def play(self, take: Take) -> Played:
        if not self._stage:
            return Played(take.events, _answer(await self._run(take, {})))
        watch, answers = self._stage.watch(self._variant), []
        with suppress(OwnLimit):
            for number in sweeps_of(watch, take):
                events = await self._run(take, {"sweep": number} | _forge_of(watch))
                carry_out(watch, events)
                answers.append(_answer(events))
        return Played(take.events, "\n\n".join(answers), self._stage.golden, watch.findings)

    @property
    def _scenario(self) -> Json:
        """It has no ids, so renaming loses no Answer, and no expectations."""
        case, variant = self._case, self._variant
        values = values_of(case) if self._stage else case.values
        return {
            "version": 1,
            "kind": self._kind,
            "input": case.input,
            "columns": case.columns,
            "system": variant.system and fill(variant.system, values),
            "prompt": fill(variant.prompt, values) if variant.prompt else values.get(INPUT),
            "model_route": variant.model_route,
            "reasoning": variant.reasoning,
            "metadata": variant.metadata,
        }

    async def _run(self, take: Take, more: Json) -> Sequence[Event]:
        """Adds the command's events to the take's, and returns them."""
        program, own_ms = self._program, take.timeout_ms
        timeout_ms = RUNTIME_TIMEOUT_MS if own_ms is None else max(own_ms - take.latency_ms, 1)
        argv = tuple((word, None) for word in program.argv)
        command = Command(argv, program.cwd, (), timeout_ms, secrets=program.secrets)
        stdin = f"{as_json(self._scenario | {'repeat': take.repeat} | more)}\n".encode()
        job = ToolJob(command, stdin, self._installed.root, self._installed.trees)
        ending = await take.board.run_tool(self._rights, job)
        take.latency_ms += ending.duration_ms
        if ending.error_code is ErrorCode.TIMEOUT and own_ms is not None:
            take.stopped_by = f"stopped at variant timeout {own_ms}ms"
            take.emit("budget_exhausted", max_iterations=0)
            _note_unknown_cost(take)
            raise OwnLimit(take.stopped_by)
        first = len(take.events)
        for event in await asyncio.to_thread(_events_of, ending, take.session):
            take.events.append(event | {"index": len(take.events)})
        if not any(kind_of(event) == "iteration_end" for event in take.events[first:]):
            _note_unknown_cost(take)
        return take.events[first:]


def _install(setting: Setting, program: Program) -> _Installed:
    try:
        reveal(setting.rights, program.secrets)
    except Refusal as refusal:
        raise Refusal(f"`{' '.join(program.argv)}` cannot run. {refusal.detail}") from None
    setting.files.look_ahead(program.paths)
    entries = {path: entry for path in program.paths if (entry := setting.files.entry(path))}
    files = {relative(path, program.cwd): entry for path, entry in entries.items()}
    if program.cwd and not any(is_within(path, program.cwd) for path in entries):
        # A command needs its folder, and no tree may be empty. A link needs no blob.
        entries[join(program.cwd, ".keep")] = Entry(LINK, "nothing")
    identity = digest_of(as_json([program.argv, program.secrets, files]).encode())
    return _Installed(*build(entries), identity)


def _forge_of(watch: Watch) -> Json:
    """As it is now. The steps to come are not for the captain to know."""
    state = watch.forge.state
    pull_requests = list(state.as_json()["pull_requests"].values())
    return {"owner": state.owner, "now": state.now, "pull_requests": pull_requests}


def _events_of(ending: Ending, session: str) -> list[Event]:
    if ending.exit_code != 0:
        cause = ending.message or f"The command exited with {ending.exit_code}."
        tail = ending.log[-_LOG_TAIL:].strip()
        raise Failure(ending.error_code or ErrorCode.ABNORMAL_EXIT, f"{cause}\n{tail}".strip())
    if len(ending.stdout) > REPLY_BYTES:
        raise LimitExceeded(f"The command printed more than {REPLY_BYTES // MIB} MiB of events.")
    defaults = {"index": 0, "emitted_at_ms": time.time_ns() // 1_000_000, "session_id": session}
    if not (events := read_printed("stdout", ending.stdout, defaults)):
        raise Refusal("The command printed no transcript event.")
    # Each start of the command begins anew, whatever it calls its sessions.
    return [each | {"session_id": _within(session, each["session_id"])} for each in events]


def _within(session: str, own: object) -> str:
    return session if own == session else f"{session}.{own}"


def _note_unknown_cost(take: Take) -> None:
    """Ends the transcript of a command that did not, which must not pass for a free one."""
    take.emit("iteration_end", iteration=0, iteration_info={"cost_usd": "unknown"})


def _answer(events: Sequence[Event]) -> str:
    """What it said after its last use of a tool."""
    said: list[str] = []
    for event in events:
        if event["type"] == "tool_call":
            said = []
        elif event["type"] == "agent_message_chunk":
            said.append(event["content"])
    return storable("".join(said))
