"""A case: one prompt, and the model's answer in its own words."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.agents.conversation import Json, Part, Tool, ToolOutput
from runs.agents.meter import BYTES_PER_TOKEN
from runs.iterations.cases.case import Messages
from runs.iterations.live.play import Played
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import Take
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import CASE, Scenario, Variant


class Question(NamedTuple):
    system: str
    opening: Sequence[Part]
    tools: Sequence[Tool] = ()
    answer_tool: None = None

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        raise LookupError(tool)

    def accept(self, answer: Json) -> str:
        return str(answer["text"])


class CasePlay:
    def __init__(
        self, setting: Setting, scenario: Scenario, fixture: Fixture, variant: Variant
    ) -> None:
        assert scenario.case
        self._case, self._variant = scenario.case, variant

    @property
    def determinants(self) -> object:
        return CASE, *self._messages

    @property
    def prompt_tokens(self) -> int:
        return len("".join(self._messages).encode()) // BYTES_PER_TOKEN + 1

    async def play(self, take: Take) -> Played:
        system, prompt = self._messages
        answer = await take.converse(Question(system, [prompt]))
        return Played(take.events, answer)

    @property
    def _messages(self) -> Messages:
        """Not kept: a long prompt for each of 100,000 cells would fill the memory."""
        return self._case.messages(self._variant.system, self._variant.prompt)
