import pytest
from django.utils import timezone

from runs.lookout import Subscriber, look_out, stirred_watches
from runs.models import GateWatch, KeyNews, Sighting
from tests.support.declarations import artf, command


def test_each_end_is_told_once_and_only_to_subscribers(engine, team):
    def hear(change):
        if failing:
            raise OSError("full")
        heard.append((change.run.id, change.ended, change.gate_changed and change.gate["status"]))

    def look():
        for watch in stirred_watches(subscribers):
            look_out(watch, subscribers, timezone.now())

    def verify(program):
        files = {"index.artf": artf("code", {"test": command(program)})}
        return engine.verify(team.member, team.project, files).id

    verify("true")
    assert not KeyNews.objects.exists()
    projects, heard, failing = {team.project.pk: timezone.now()}, [], True
    subscribers = [Subscriber(dict, pytest.fail), Subscriber(lambda: projects, hear)]
    reused, red = verify("true"), verify("false")
    with pytest.raises(OSError, match="full"):
        look()
    failing = False
    look()
    assert heard == [(reused, True, "GREEN"), (red, True, "RED")]
    assert stirred_watches(subscribers) == []
    projects.clear()
    look()
    assert (GateWatch.objects.count(), Sighting.objects.count()) == (0, 0)
