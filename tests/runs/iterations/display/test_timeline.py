import random

import pytest

from runs.iterations.audit.events import read_transcript
from runs.iterations.display import timeline
from runs.iterations.display.timeline import Timeline, align, line_of
from tests.support.matrices import transcript


def events(*tools):
    return read_transcript([("log.jsonl", transcript(*tools).encode())])


def test_a_finding_is_at_the_last_event_that_it_names_by_index():
    spaced = [event | {"index": 10 * event["index"]} for event in events("read", "read")]
    repeat, whole = {"event_indices": [10, 20]}, {"category": "missing_state_step"}
    shown = Timeline(spaced, [repeat, whole])
    moments = [shown.at(place) for place in range(4)]
    assert [list(each.findings) for each in moments] == [[], [], [repeat], []]
    assert [each.cited for each in moments] == [False, True, True, False]
    assert shown.place_of(whole) is None


def test_an_added_step_leaves_the_others_beside_their_like():
    assert align(events("read", "merge"), events("read", "wait", "merge")) == [
        (0, 0, True),
        (1, 1, True),
        (None, 2, False),
        (2, 3, True),
        (3, 4, True),
    ]


@pytest.mark.parametrize("most", [0, 400])
def test_aligning_shows_every_event_once_and_in_order(monkeypatch, most):
    monkeypatch.setattr(timeline, "MOST_ALIGNED", most)
    chance = random.Random(5)
    for _ in range(50):
        sides = [events(*chance.choices("abc", k=chance.randrange(8))) for _ in range(2)]
        for side, places in zip(sides, zip(*align(*sides), strict=True), strict=False):
            assert [each for each in places if each is not None] == list(range(len(side)))


def test_an_event_of_an_unknown_type_shows_its_own_fields():
    line = line_of({"index": 0, "emitted_at_ms": 0, "type": "novel", "note": "half \ud800"})
    assert (line.name, line.gist) == ("novel", "note: half \N{REPLACEMENT CHARACTER}")


def test_a_playgrounds_tools_are_folded_and_its_steps_are_not_shown_as_prompts():
    told = {"type": "feedback_injected", "content": "text"}
    tools, step = (
        line_of(told | {"kind": "tools"}),
        line_of(told | {"kind": "opening", "step": True}),
    )
    assert (tools.said, tools.data, step.speaker) == ("", "text", "Step")
