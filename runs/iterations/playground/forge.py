"""A forge in memory, for a merge captain to work in. It touches no disk, git or network."""

from collections.abc import Iterable
from typing import Any

from runs.artifacts.problems import quote, suggest
from runs.errors import NotFound
from runs.iterations.audit.documents import json_file
from runs.iterations.playground.actions import Action, parse_action
from runs.iterations.playground.effects import add_pull_request, take_effect
from runs.iterations.playground.scenario import Scenario
from runs.iterations.playground.state import START_MS, State, read_state


class Forge:
    def __init__(self, state: State, scenario: Scenario | None = None) -> None:
        self.state = state
        self.scenario = scenario

    @classmethod
    def from_scenario(cls, scenario: Scenario) -> "Forge":
        state = State(scenario.name, scenario.owner, dict(scenario.repos))
        for pull_request in scenario.pull_requests.values():
            add_pull_request(state, pull_request)
        return cls(state, scenario)

    @classmethod
    def from_state(cls, name: str, content: bytes) -> "Forge":
        """From a playground folder's state.json. It has no steps."""
        return cls(read_state(name, content))

    @property
    def name(self) -> str:
        return self.state.scenario

    def apply(self, action: dict[str, Any]) -> None:
        """`action` is written as in a scenario's step."""
        parsed = parse_action(action)
        self._play([parsed], f"action:{action['kind']}")

    def step(self, name: str) -> None:
        """If one of the step's actions is refused, none has happened."""
        steps = self.scenario.steps if self.scenario else {}
        if name not in steps:
            raise NotFound(f"There is no step {quote(name)}.{suggest(name, steps)}")
        self._play(steps[name], f"step:{name}")

    def files(self) -> dict[str, bytes]:
        """A playground folder, by file name."""
        marker = {
            "_type": "merge_captain_playground",
            "version": 1,
            "scenario": self.name,
            "created_at_ms": START_MS,
        }
        documents = {"playground.json": marker, "state.json": self.state.as_json()}
        if self.scenario:
            documents["manifest.json"] = self.scenario.written
        return {name: json_file(document) for name, document in documents.items()}

    def _play(self, actions: Iterable[Action], source: str) -> None:
        state = self.state.copy()
        for written, effect in actions:
            take_effect(state, effect)
            number = len(state.history) + 1
            entry = {"seq": number, "source": source, "detail": written, "at_ms": state.now_ms}
            state.history.append(entry)
        self.state = state
