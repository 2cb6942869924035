"""A playground, with the variant's model as its merge captain."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from runs.agents.conversation import Budget
from runs.agents.meter import BYTES_PER_TOKEN
from runs.agents.transcript import Feedback
from runs.artifacts.evals import AGENT_TIMEOUT_MS
from runs.iterations.audit.documents import json_file
from runs.iterations.audit.events import Event
from runs.iterations.audit.golden import Golden
from runs.iterations.cases.case import INPUT, Case
from runs.iterations.cases.slots import fill
from runs.iterations.live.play import Played
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import OwnLimit, Take
from runs.iterations.manifests.fixtures import Fixture, load_forge, load_golden
from runs.iterations.manifests.manifest import PLAYGROUND, Scenario, Variant
from runs.iterations.playground.captain import PROMPT, SYSTEM, TOOLS, Captain, listing
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.watch import Watch
from runs.trees.tree import digest_of

CALLS_PER_PULL_REQUEST = 12
"""In one sweep. Twice what using every tool takes, so only a captain in a loop gets there."""
_USUAL_CALLS, _TOKENS_PER_CALL = 3, 100


class Stage(NamedTuple):
    """A playground as it starts."""

    forge: Forge
    golden: Golden | None
    identity: object

    def watch(self, variant: Variant) -> Watch:
        return Watch(self.forge, variant.max_sweeps)


def stage_of(setting: Setting, fixture: Fixture) -> Stage:
    return setting.once(_stage, fixture._replace(transcripts=()))


def values_of(case: Case) -> dict[str, str]:
    return {INPUT: PROMPT, **case.values}


def sweeps_of(watch: Watch, take: Take) -> Iterator[int]:
    """Each has a session of its own, or reading a pull request anew would be a repeated read."""
    session = take.session
    for number, news in watch.sweeps():
        take.session = f"{session}.{number}"
        if news:
            # As a prompt, or the oracle would let it pass for a gate.
            take.emit("feedback_injected", kind=Feedback.OPENING, step=True, content=news)
        yield number


class PlaygroundPlay:
    def __init__(
        self, setting: Setting, scenario: Scenario, fixture: Fixture, variant: Variant
    ) -> None:
        assert scenario.case
        self._stage, self._variant = stage_of(setting, fixture), variant
        values = values_of(scenario.case)
        self._system = fill(variant.system, values) if variant.system else SYSTEM
        self._prompt = fill(variant.prompt, values) if variant.prompt else values[INPUT]

    @property
    def determinants(self) -> object:
        told = self._system, self._prompt, TOOLS
        return PLAYGROUND, self._stage.identity, self._variant.max_sweeps, *told

    @property
    def prompt_tokens(self) -> int:
        """Each call of a tool sends the whole conversation again."""
        watch, total = self._stage.watch(self._variant), 0
        for _ in watch.sweeps():
            opening = f"{self._system}{self._prompt}{TOOLS}{listing(watch)}"
            turns = _USUAL_CALLS * len(watch.forge.state.open_pull_requests()) + 1
            total += turns * (
                len(opening.encode()) // BYTES_PER_TOKEN + turns * _TOKENS_PER_CALL // 2
            )
        return total

    async def play(self, take: Take) -> Played:
        watch, summaries = self._stage.watch(self._variant), []
        with suppress(OwnLimit):  # What it has done until then still counts against it.
            for _ in sweeps_of(watch, take):
                most = CALLS_PER_PULL_REQUEST * (len(watch.forge.state.open_pull_requests()) + 1)
                captain = Captain(watch, take, self._system, self._prompt)
                summaries.append(await take.converse(captain, Budget(AGENT_TIMEOUT_MS, None, most)))
        events = _without_outages(take.events)
        return Played(events, "\n\n".join(summaries), self._stage.golden, watch.findings)


def _without_outages(events: Sequence[Event]) -> list[Event]:
    """The oracle would count a provider's failed request as the captain's call and step."""
    kept: list[Event] = []
    for event in events:
        match event:
            case {"type": "feedback_injected", "kind": Feedback.RETRY | Feedback.WAIT}:
                pass
            case {"type": "iteration_end", "iteration_info": {"error": _}} if (
                kept[-1]["type"] == "iteration_start"
            ):
                kept.pop()
            case _:
                kept.append(event)
    return kept


def _stage(setting: Setting, fixture: Fixture) -> Stage:
    files = setting.files
    forge = load_forge(fixture, files)
    list(Watch(forge).sweeps())  # A step that can never be played is refused now.
    source = forge.scenario.written if forge.scenario else forge.state.as_json()
    identity = digest_of(json_file(source)), fixture.golden and files.digest(fixture.golden)
    return Stage(forge, load_golden(fixture, files), identity)
