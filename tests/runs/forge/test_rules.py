import random
from datetime import UTC, datetime, timedelta

from runs.forge.rules import Entry, Reading, State, deciding, status_of
from runs.states import RunStatus


def entry(number, pull_request=None, pipeline=0, repeats=None):
    at = [
        datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=n) for n in (repeats or number, number)
    ]
    return Entry(f"run-{number}", pull_request, "", pipeline, *at)


def test_a_success_needs_the_newest_run_of_each_kind_to_be_green():
    dice, successes = random.Random(1), 0
    for _ in range(500):
        entries = [
            entry(number, dice.choice([None, 1, 2]), dice.randrange(3))
            for number in range(1, dice.randint(2, 6))
        ]
        gates = {each: dice.choice([*RunStatus, *[RunStatus.GREEN] * 9]) for each in entries}
        newest = {each.pull_request: each for each in entries}
        dice.shuffle(entries)
        if status_of([Reading(each, gates[each]) for each in deciding(entries)]).state == "success":
            successes += 1
            assert {gates[each] for each in newest.values()} == {RunStatus.GREEN}
    assert successes > 50


def test_a_repeat_replaces_its_original_and_nothing_later():
    assert deciding([entry(1), entry(3, repeats=1)]) == [entry(3, repeats=1)]
    assert deciding([entry(1), entry(2), entry(3, repeats=1)]) == [entry(2)]


def test_only_a_push_may_leave_its_signoffs_to_a_pull_request():
    def state(abandoned, green):
        readings = [Reading(abandoned, RunStatus.YELLOW, 1, True), Reading(green, RunStatus.GREEN)]
        return status_of(readings).state

    assert state(entry(1), entry(2, pull_request=1)) is State.SUCCESS
    assert state(entry(1, pull_request=1), entry(2)) is State.PENDING
    assert state(entry(1, pull_request=1), entry(2, pull_request=2)) is State.PENDING
