"""The real lookout and sender, stepped by the test, and a receiver on loopback."""

import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from runs.lookout import look_out, stirred_watches
from runs.webhooks import outbox, tasks
from runs.webhooks.models import SECRET_OVERLAP, Delivery, Webhook
from tests.runs.views.pages import client_of, words
from tests.support import iterations
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, signoff
from tests.support.receivers import Receiver


@pytest.fixture
def receiver(settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"
    with Receiver() as listening:
        yield listening


@pytest.fixture
def api(team):
    return Api(team.maintainer, team.project, can_sign=True)


@pytest.fixture
def hook(api, receiver):
    made = answered(api.post("./webhooks", {"url": receiver.url}))
    receiver.secret = made["secret"]
    return f"./webhooks/{made['id']}"


@pytest.fixture
def work(monkeypatch):
    """What a worker would do now. Returns the Webhooks that it woke."""

    def do(*, later=timedelta()):
        Delivery.objects.update(due_at=F("due_at") - later)
        for watch in stirred_watches([tasks.SUBSCRIBER]):
            look_out(watch, [tasks.SUBSCRIBER], timezone.now())
        woken = []
        monkeypatch.setattr(tasks, "deliver", woken.append)
        tasks.wake_senders(timezone.now())
        for webhook_id in (wanted := set(woken)):
            outbox.send_all(webhook_id, outbox.take(webhook_id, timezone.now()))
        return wanted

    return do


def pending(event="run.ended", **columns):
    now = timezone.now()
    columns |= {"event": event, "body": f'{{"type": "{event}"}}', "created_at": now, "due_at": now}
    return Webhook.objects.get().deliveries.create(**columns)


def test_a_review_is_told_once_in_order_and_an_answer_stays_blind(
    team, engine, api, hook, receiver, work
):
    files = {
        "index.artf": artf("guide", {"tone": signoff(profile={"kind": "human", "approvals": 2})})
    }
    run = Api(team.member, team.project).verify(engine, files)
    [request] = run["requests"]
    work()
    assert receiver.wait_for("run.ended")["run"]["status"] == "YELLOW"
    assert receiver.wait_for("gate.changed")["gate"]["blocking_count"] == 1
    asked = receiver.wait_for("signoff.requested")
    assert (asked["project"], asked["signoff"]["url"]) == ("handbook", request["url"])

    colleague = Api(team.colleague, team.project, can_sign=True)
    answered(colleague.sign(request, "GREEN", comment="Blind ☕"))
    engine.settle()
    work()
    assert len(receiver.received) == 3

    answered(api.sign(request, "GREEN"))
    engine.settle()
    work()
    [receipt] = receiver.wait_for("signoff.decided")["signoff"]["receipts"]
    assert [each["comment"] for each in receipt["signers"]] == ["Blind ☕", ""]
    answered(api.post(f"receipts/{receipt['id']}/revoke", {"reason": "Unread."}))
    engine.settle()
    iteration = iterations.played(team.member, team.project, iterations.matrix(iterations.CLEAN))
    work()
    gates = [each["data"] for each in receiver.messages("gate.changed")]
    assert [each["gate"]["status"] for each in gates] == ["YELLOW", "GREEN", "INCOMPLETE"]
    assert [each["previous_status"] for each in gates] == [None, "YELLOW", "GREEN"]
    assert receiver.wait_for("iteration.ended")["iteration"]["iteration"] == iteration.pk
    assert len({each.headers["webhook-id"] for each in receiver.received}) == 7
    assert len(receiver.received) == 7
    assert not work()


def test_only_chosen_events_of_its_own_project_since_it_was_on(team, api, hook, receiver, work):
    def iterate(project=team.project):
        ended = iterations.played(team.owner, project, iterations.matrix(iterations.CLEAN))
        work()
        return ended.pk

    iterate(type(team.project).objects.create(name="other"))
    answered(api.call("PATCH", hook, {"active": False}))
    iterate()
    answered(api.call("PATCH", hook, {"active": True}))
    told = iterate()
    answered(api.call("PATCH", hook, {"events": ["signoff.decided"]}))
    iterate()
    assert [each["data"]["iteration"]["iteration"] for each in receiver.messages()] == [told]


def test_a_failure_is_retried_logged_and_sent_again_on_request(api, hook, receiver, work):
    receiver.replies += [(500, {}, b"Oops \xff\0"), (429, {"Retry-After": 600}, b"")]
    address = f"{hook}/deliveries/{pending().pk}"
    assert work()
    assert not work(later=timedelta(seconds=1))
    assert work(later=timedelta(seconds=5))
    assert not work(later=timedelta(minutes=9))
    assert work(later=timedelta(minutes=1))
    logged = answered(api.get(address))
    assert logged["state"] == "delivered"
    assert [each["status"] for each in logged["attempts"]] == [500, 429, 200]
    assert logged["attempts"][0]["reply"].startswith("Oops")

    assert answered(api.post(f"{address}/redeliver"))["state"] == "pending"
    work()
    assert len(receiver.messages()) == 4
    assert {each.headers["webhook-id"] for each in receiver.received} == {logged["message_id"]}


def test_an_old_gate_never_arrives_after_a_newer_one(api, hook, receiver, work):
    receiver.replies.append((503, {}, b""))
    old, new = (pending("gate.changed", subject="run-1") for _ in range(2))
    work()
    work(later=timedelta(minutes=1))
    sent = [each.headers["webhook-id"] for each in receiver.received]
    assert sent == [old.message_id, new.message_id]
    assert answered(api.get(f"{hook}/deliveries/{old.pk}"))["state"] == "superseded"
    refused(api.post(f"{hook}/deliveries/{old.pk}/redeliver"), 409, "outdated")


@pytest.mark.parametrize(("status", "tries", "cause"), [(410, 0, "410"), (500, 8, "a day")])
def test_a_receiver_that_is_gone_pauses_its_webhook(
    api, hook, receiver, work, status, tries, cause
):
    receiver.replies.append((status, {}, b""))
    pending(tries=tries), pending()
    work()
    assert cause in answered(api.get(hook))["stopped_because"]
    assert [each.state for each in Delivery.objects.all()] == ["failed", "failed"]
    assert len(receiver.received) == 1


def test_a_dead_senders_work_is_taken_over_when_its_lease_ends(hook, receiver, work):
    webhook_id = pending().webhook_id
    lease = outbox.take(webhook_id, timezone.now())
    assert not outbox.take(webhook_id, timezone.now())
    assert not work()
    Webhook.objects.update(attended_until=timezone.now())
    outbox.send_all(webhook_id, lease)
    assert not receiver.received
    work()
    assert len(receiver.received) == 1


def test_an_old_secret_signs_for_one_more_day(api, hook, receiver, work):
    old, receiver.secret = receiver.secret, answered(api.post(f"{hook}/secret"))["secret"]
    for _ in range(2):
        answered(api.post(f"{hook}/ping"))
        work()
        Webhook.objects.update(secret_made_at=F("secret_made_at") - SECRET_OVERLAP)
    assert len(receiver.messages("ping")) == 2
    receiver.received[0].verified(old)
    with pytest.raises(WebhookVerificationError):
        receiver.received[1].verified(old)
    assert "whsec_" not in api.get("./webhooks").text + repr(list(Webhook.objects.values()))


def test_a_target_is_checked_when_it_is_saved_and_when_it_is_sent_to(
    api, hook, receiver, work, settings
):
    refused(api.post("./webhooks", {"url": receiver.url}), 409)
    settings.ALLOWED_TARGETS = ""
    for method, address in (("POST", "./webhooks"), ("PATCH", hook)):
        refused(api.call(method, address, {"url": receiver.url + "2"}), 422, "target_refused")
    answered(api.post(f"{hook}/ping"))
    work()
    [ping] = answered(api.get(f"{hook}/deliveries"))["items"]
    assert ping["state"] == "failed"
    assert "not at a public address" in ping["attempts"][0]["error"]
    assert not receiver.received


def test_a_maintainer_sets_one_up_on_its_pages(team, receiver, work):
    client, form = client_of(team.maintainer), {"url": receiver.url, "events": ["run.ended"]}
    added = client.post("/projects/handbook/webhooks", form, follow=True)
    receiver.secret, page = re.search(r"whsec_[^<]+", added.text)[0], added.request["PATH_INFO"]
    assert "whsec_" not in client.get(page).text
    assert receiver.url not in client_of(team.member).get("/projects/handbook/webhooks").text

    receiver.replies.append((500, {}, b"<b>Down</b>"))
    client.post(f"{page}/ping")
    work()
    assert receiver.wait_for("ping")["events"] == ["run.ended"]
    assert "HTTP 500 failed" in words(client.get(page))
    delivery = Delivery.objects.get()
    assert "&lt;b&gt;Down" in client.get(f"{page}/deliveries/{delivery.pk}").text

    assert "paused" in words(client.post(page, form, follow=True))
    Delivery.objects.update(created_at=F("created_at") - tasks.LOG_LIFE)
    tasks.prune_deliveries.func.__wrapped__()
    assert not Delivery.objects.exists()
    assert "No webhooks" in client.post(f"{page}/delete", follow=True).text
