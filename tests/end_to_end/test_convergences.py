"""A Convergence on a real server, whose worker is killed half-way."""

import json

from tests.support.models import KEY, FakeProvider, stalls
from tests.support.panel_models import attentive, is_vote, sitting


def test_a_restart_repeats_no_finished_call_and_the_stream_misses_no_event(own_server):
    with FakeProvider(sitting(adversary=stalls())) as fake:
        own_server.env |= {"OPENAI_API_KEY": KEY, "ARTIFACTIZE_OPENAI_BASE_URL": fake.base_url()}
        with own_server.start().api() as api:
            api.post("projects", json={"name": "shop"}).raise_for_status()
            body = {"items": ["BUG", "Fine.", "Also fine."], "model": "openai/fake-1"}
            started = api.post("projects/shop/convergences", json=body).json()
            with api.stream("GET", f"convergences/{started['convergence']}/events") as stream:
                lines = (line for line in stream.iter_lines() if line.startswith("data: "))
                events = (json.loads(line.removeprefix("data: ")) for line in lines)
                assert next(events)["type"] == "started"
                fake.wait_for_requests(4)
                fake.respond = attentive
                own_server.worker().kill()
                *rounds, done = events

    assert [each["round"] for each in rounds] == [1, 2]
    assert (done["type"], done["outcome"], done["survivors"]) == ("done", "stable", 1)
    # The vote that was under way is asked for again. Then comes the second round.
    assert list(map(is_vote, fake.requests)) == [False] * 3 + [True, True, False, True]
    assert "Traceback" not in own_server.output.read_text()
