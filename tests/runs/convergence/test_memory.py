"""What one Convergence of an Eval tells the next, and what a maintainer's dismissal changes."""

import threading

import pytest

from runs.models import Receipt
from runs.projects.actions import ensure_project
from tests.support.api import Api, answered, refused
from tests.support.models import calls, http_error
from tests.support.panel_models import (
    app,
    attentive,
    dismiss,
    fates,
    finding,
    is_vote,
    newest,
    reports,
    sitting,
    votes,
)
from tests.support.servers import PATIENCE

BLIND = sitting(producer=reports())


@pytest.fixture
def api(team, provider):
    provider.respond = attentive
    return Api(team.maintainer, team.project)


@pytest.fixture
def verify(api, engine):
    """The status of a Run on a.py and b.py, and its Findings' fates."""

    def verify(a, b="One.", *, by=api, profile=None, **options):
        run = by.verify(engine, app({"a.py": a, "b.py": b}, **profile or {}), **options)
        return run["status"], fates(newest(by))

    return verify


def test_a_refuted_finding_stays_down_until_its_file_changes(verify, provider):
    assert verify("NOISE") == ("GREEN", {"NOISE": "refuted"})
    provider.respond = sitting(adversary=votes("uphold"))

    assert verify("NOISE", "Two.") == ("GREEN", {"NOISE": "remembered"})
    assert sum(map(is_vote, provider.requests)) == 1
    assert verify("NOISE\nAnother line.") == ("RED", {"NOISE": "survived"})


def test_a_refutation_binds_no_other_panel_or_project(verify, provider, team):
    verify("NOISE")
    provider.respond = sitting(adversary=votes("uphold"))

    assert verify("NOISE", profile={"model": "fake-2"})[0] == "RED"
    assert verify("NOISE", by=Api(team.owner, ensure_project("elsewhere")))[0] == "RED"


def test_force_asks_the_panel_again_and_its_answer_is_the_one_kept(verify, provider):
    verify("NOISE")
    provider.respond = sitting(adversary=votes("uphold"))

    assert verify("NOISE", force=True)[0] == "RED"
    assert verify("NOISE", "Two.")[0] == "RED"


def test_the_refutations_of_a_revoked_receipt_are_forgotten(verify, api, provider):
    verify("NOISE")
    answered(api.post(f"receipts/{Receipt.objects.get().pk}/revoke", {"reason": "Too lax."}))
    provider.respond = sitting(adversary=votes("uphold"))

    assert verify("NOISE")[0] == "RED"


def test_a_refutation_lapses_with_a_file_that_its_adversary_read(verify, provider):
    def reading(request):
        if request.turn == 1:
            return calls("read_app", {"path": "b.py"})
        return votes("refute" if "Guarded" in request.text else "uphold")

    provider.respond = sitting(adversary=reading)

    assert verify("BUG", "Guarded.")[0] == "GREEN"
    assert verify("BUG", "Open.")[0] == "RED"


def test_a_refutation_lapses_with_another_file_that_the_finding_points_at(verify, provider):
    def pointing(request):
        return reports(finding("Far", "b.py")) if "File: a.py" in request.text else reports()

    provider.respond = sitting(pointing, votes("refute"))
    verify("Fine.")
    provider.respond = sitting(pointing, votes("uphold"))

    assert verify("Fine.", "Two.")[0] == "RED"


def test_a_producers_miss_clears_no_red(verify, api, provider, team):
    member = Api(team.member, team.project)
    verify("BUG")
    provider.respond = BLIND

    assert verify("BUG", "Two.") == ("RED", {"BUG": "survived"})
    assert newest(api)["fixed"] == []
    assert verify("BUG", "Three.", by=member, force=True)[0] == "RED"
    assert verify("BUG", "Three.", force=True) == ("GREEN", {})
    assert verify("BUG", "Four.") == ("GREEN", {})


def test_an_error_is_no_way_to_lose_a_survivor(verify, provider):
    provider.respond = sitting(
        lambda asked: http_error(400) if "File: b.py" in asked.text else attentive(asked)
    )
    assert verify("BUG") == ("ERROR", {"BUG": "survived"})
    provider.respond = BLIND

    assert verify("BUG")[0] == "RED"


def test_a_finding_is_fixed_once_its_file_has_changed_and_nobody_raises_it(verify, api):
    verify("BUG_A\nBUG_B")

    assert verify("BUG_B") == ("RED", {"BUG_B": "survived"})
    assert [each["title"] for each in newest(api)["fixed"]] == ["BUG_A"]


def test_a_red_is_judged_again_once_all_its_causes_are_dismissed(verify, api):
    content = "BUG_A\nBUG_B\nBUG_LOW\nNOISE"
    verify(content)
    red = newest(api)

    answered(dismiss(api, red, "BUG_A"))
    assert verify(content)[0] == "RED"
    answered(dismiss(api, red, "BUG_B"))
    assert api.gate(red)["status"] == "INCOMPLETE"

    down = {"BUG_A": "dismissed", "BUG_B": "dismissed", "NOISE": "remembered"}
    assert verify(content) == ("GREEN", down | {"BUG_LOW": "survived"})
    assert verify(content, force=True)[0] == "GREEN"
    assert verify(f"{content}\nAnother line.")[0] == "RED"


def test_a_dismissal_does_not_cover_a_graver_severity(verify, api, provider):
    provider.respond = sitting(reports(finding("Leak", severity="medium")))
    verify("Fine.", "Fine.")
    for each in newest(api)["findings"]:
        answered(dismiss(api, newest(api) | {"findings": [each]}, "Leak"))
    assert verify("Fine.", "Fine.")[0] == "GREEN"
    provider.respond = sitting(reports(finding("Leak", severity="critical")))

    assert verify("Fine.", "Fine.", force=True)[0] == "RED"


def test_a_dismissal_covers_the_finding_that_a_survivor_refined(verify, api, provider):
    def refining(request):
        _, found, rest = request.text.partition('"refines": "')
        return reports(finding("Exact", refines=rest[:20])) if found else attentive(request)

    provider.respond = sitting(refining)
    rounds = {"max_rounds": 2}
    assert verify("BUG", profile=rounds) == ("RED", {"BUG": "replaced", "Exact": "survived"})

    answered(dismiss(api, newest(api), "Exact"))

    assert verify("BUG", profile=rounds)[0] == "GREEN"


def test_undoing_a_dismissal_revokes_every_green_that_rested_on_it(verify, api, provider):
    verify("BUG")
    red = newest(api)
    answered(dismiss(api, red, "BUG"))
    provider.respond = BLIND
    greens = [verify("BUG", other) and newest(api) for other in ("One.", "Two.")]
    assert [api.gate(each)["status"] for each in greens] == ["GREEN", "GREEN"]

    restored = answered(dismiss(api, red, "BUG", "restore"))

    assert restored["findings"][0]["dismissal"] is None
    assert [api.gate(each)["status"] for each in greens] == ["INCOMPLETE", "INCOMPLETE"]
    assert verify("BUG")[0] == "RED"


def test_a_dismissal_that_is_undone_while_a_panel_sits_gives_no_green(
    verify, api, provider, engine
):
    verify("BUG")
    red, undone = newest(api), threading.Event()
    answered(dismiss(api, red, "BUG"))
    provider.requests.clear()
    provider.respond = lambda request: undone.wait(PATIENCE) and BLIND(request)
    answered(api.submit(app({"a.py": "BUG", "b.py": "Two."})))
    engine.step_until(lambda: provider.requests)

    answered(dismiss(api, red, "BUG", "restore"))
    undone.set()
    engine.settle()

    assert Receipt.objects.latest("pk").verdict == "RED"
    assert list(map(is_vote, provider.requests)) == [False, False, True]


def test_only_a_maintainer_dismisses_and_only_a_survivor_and_only_once(verify, api, team):
    verify("BUG\nNOISE")
    red = newest(api)

    for deed in ("dismiss", "restore"):
        refused(dismiss(Api(team.member, team.project), red, "BUG", deed), 403)
    assert "is refuted" in refused(dismiss(api, red, "NOISE"), 409)
    assert "not dismissed" in refused(dismiss(api, red, "BUG", "restore"), 409)
    path = f"convergences/{red['convergence']}/findings/{red['findings'][0]['id']}/dismiss"
    assert "Say why" in refused(api.post(path, {"reason": " "}), 422)
    dismissal = answered(dismiss(api, red, "BUG"))["surviving_findings"][0]["dismissal"]
    assert (dismissal["author"], dismissal["reason"]) == ("maintainer", "It is meant.")
    assert "already" in refused(dismiss(api, red, "BUG"), 409)

    answered(dismiss(api, red, "BUG", "restore"))
    entries = answered(api.get("./audit-log?topic=finding"))["items"]
    assert [(each["event"], each["user"], each["details"].get("reason")) for each in entries] == [
        ("finding.restored", "maintainer", None),
        ("finding.dismissed", "maintainer", "It is meant."),
    ]
