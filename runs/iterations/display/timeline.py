"""A transcript as something to read: a line for each event, with the findings about it."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from runs.agents.strict_json import storable
from runs.iterations.audit.events import Event, info_of, kind_of, plan_of
from runs.iterations.audit.types import Finding

MOST_ALIGNED = 400
"""Aligning takes more than linear time, so longer transcripts are paired by place."""
LONGEST_GIST = 200

_TOLD = {"system": "System", "opening": "Prompt"}
_TELLING = {"summary", "reason"}
_ENVELOPE = {"index", "emitted_at_ms", "frame_depth", "type", "session_id"}


class Line(NamedTuple):
    speaker: str
    name: str = ""
    said: str = ""
    """Words, which show in full."""
    data: object = None
    """JSON, which is folded."""
    failed: bool = False

    @property
    def gist(self) -> str:
        if isinstance(self.data, dict):
            keys = sorted(self.data, key=lambda key: key not in _TELLING)
            members = (f"{key}: {_text(self.data[key])}" for key in keys)
            return storable(", ".join(members)[:LONGEST_GIST])
        return _text(self.data)[:LONGEST_GIST]

    @property
    def detail(self) -> str:
        return _text(self.data, indent=2)


class Moment(NamedTuple):
    place: int
    event_index: int
    elapsed_ms: int
    line: Line
    findings: Sequence[Finding]
    """Those whose last event this is."""
    cited: bool


class Pair(NamedTuple):
    before: int | None
    after: int | None
    same: bool


class Timeline:
    def __init__(self, events: Sequence[Event], findings: Sequence[Finding]) -> None:
        self._events = events
        self._places = {event["index"]: place for place, event in enumerate(events)}
        self._cited = {index for each in findings for index in each.get("event_indices", ())}
        self._findings: defaultdict[int | None, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._findings[self.place_of(finding)].append(finding)

    def __len__(self) -> int:
        return len(self._events)

    def place_of(self, finding: Finding) -> int | None:
        """None if it is about the whole transcript."""
        indices = finding.get("event_indices")
        return self._places.get(indices[-1]) if indices else None

    def at(self, place: int) -> Moment:
        event = self._events[place]
        return Moment(
            place=place,
            event_index=event["index"],
            elapsed_ms=max(event["emitted_at_ms"] - self._events[0]["emitted_at_ms"], 0),
            line=line_of(event),
            findings=self._findings.get(place, ()),
            cited=event["index"] in self._cited,
        )


def line_of(event: Event) -> Line:
    rest = {key: value for key, value in event.items() if key not in _ENVELOPE}
    match kind_of(event):
        case "iteration_start":
            return Line("Turn", said=f"Model call {_text(event.get('iteration'))} begins.")
        case "iteration_end":
            return Line("Turn", "ends", data=info_of(event))
        case "agent_thought_chunk":
            return Line("Thinks", said=_text(event.get("content")))
        case "agent_message_chunk":
            return Line("Says", said=_text(event.get("content")))
        case "feedback_injected" if event.get("step") is True:
            return Line("Step", said=_text(event.get("content")))
        case "feedback_injected" if event.get("kind") == "tools":
            return Line("Tools", "offered", data=event.get("content"))
        case "feedback_injected" if _text(event.get("kind")) in _TOLD:
            return Line(_TOLD[event["kind"]], said=_text(event.get("content")))
        case "feedback_injected":
            return Line("Feedback", _text(event.get("kind")), _text(event.get("content")))
        case "tool_call":
            return Line("Calls", _text(event.get("tool_name")), data=event.get("raw_input"))
        case "tool_call_update":
            return Line(
                "Result",
                _text(event.get("tool_name")),
                data=event.get("error") or event.get("raw_output", event.get("status")),
                failed=event.get("status") == "failed",
            )
        case "orchestration_decision":
            return Line("Plans", data=plan_of(event))
        case "handoff":
            return Line("Hands off", data=event.get("handoff"))
    return Line("Event", _text(event["type"]), data=rest)


def align(before: Sequence[Event], after: Sequence[Event]) -> list[Pair]:
    """The places of two transcripts' events, with each step beside its like."""
    old, new = list(map(line_of, before)), list(map(line_of, after))
    return [
        Pair(left, right, left is not None and right is not None and _agree(old[left], new[right]))
        for lefts, rights in _stretches(old, new)
        for left, right in zip_longest(lefts, rights)
    ]


def _agree(old: Line, new: Line) -> bool:
    """Token counts always differ, and marking them would hide the steps that do."""
    return old == new or old[:2] == new[:2] == ("Turn", "ends")


def _stretches(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[range, range]]:
    if max(len(old), len(new)) > MOST_ALIGNED:
        yield range(len(old)), range(len(new))
        return
    steps = [[(line.speaker, line.name) for line in side] for side in (old, new)]
    for _, *ends in SequenceMatcher(None, steps[0], steps[1], autojunk=False).get_opcodes():
        yield range(*ends[:2]), range(*ends[2:])


def _text(value: object, indent: int | None = None) -> str:
    """A transcript's JSON can hold half a surrogate pair, which no page can."""
    return storable(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)
    )
