import json
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents.conversation import Model, Wire
from runs.agents.wire.faults import LONGEST_WAIT, classify, retry_after

MODEL = Model("acme", Wire.CHAT, "http://127.0.0.1/v1", "m", "sk-secret-0123456789")
NOW = 1_800_000_000
quick = settings(derandomize=True, deadline=None, database=None)


def fault_for(status, error, **headers):
    return classify(MODEL, status, headers, json.dumps({"error": error}).encode())


@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        (429, {"code": "slow_down"}, "RATE_LIMIT"),
        (429, "Too many requests", "RATE_LIMIT"),
        (429, {"type": "insufficient_quota"}, "QUOTA"),
        (429, {"code": "credit_balance_exhausted"}, "QUOTA"),
        (429, {"code": "organization_spend_limit_exceeded"}, "QUOTA"),
        (429, {"code": "project_spend_limit_exceeded"}, "QUOTA"),
        (429, {"code": "organization_usage_limit_exceeded"}, "QUOTA"),
        (429, {"details": {"error_code": "contract_spend_limit_reached"}}, "QUOTA"),
        (402, {}, "QUOTA"),
        (400, {"message": "You have reached your specified API usage limits."}, "QUOTA"),
        (400, {"message": "Your credit balance is too low to access the API."}, "QUOTA"),
        (401, {}, "AUTHENTICATION"),
        (403, {}, "AUTHENTICATION"),
        (400, {"message": "API key not valid. Please pass a valid API key."}, "AUTHENTICATION"),
        (408, {}, "TRANSIENT"),
        (409, {}, "TRANSIENT"),
        (529, {"type": "overloaded_error"}, "TRANSIENT"),
        (400, {"code": 400, "type": "exceed_context_size_error"}, "PROVIDER_ERROR"),
        (404, {"code": ["odd"]}, "PROVIDER_ERROR"),
        (200, {"code": "server_error"}, "TRANSIENT"),
        (200, {"code": 429}, "RATE_LIMIT"),
        (200, {"code": "invalid_prompt"}, "PROVIDER_ERROR"),
    ],
)
def test_only_throttling_and_transient_faults_are_retried(status, error, code):
    fault = fault_for(status, error)

    assert (fault.code, fault.retry) == (code, code in ("RATE_LIMIT", "TRANSIENT"))


@pytest.mark.parametrize(
    ("status", "advice", "retry"),
    [(500, "false", False), (400, "true", True), (401, "true", False), (402, "true", False)],
)
def test_the_provider_may_overrule_the_status_but_not_for_keys_or_quota(status, advice, retry):
    assert fault_for(status, {}, **{"x-should-retry": advice}).retry is retry


def test_a_message_names_the_request_and_hides_the_key():
    said = f"Bad key {MODEL.key},\nor sk-secre****6789.\0"

    assert fault_for(401, {"message": said}, **{"request-id": "req_1"}).message == (
        "acme refused the key (HTTP 401, request req_1): Bad key [key], or [key].\ufffd"
    )


def test_shortening_a_message_leaves_no_part_of_the_key():
    message = fault_for(401, {"message": "x " * 245 + MODEL.key + " x" * 5000}).message

    assert "sk-" not in message
    assert len(message) < 600


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "1.5"}, 1.5),
        ({"retry-after": "3600"}, 3600),
        ({"retry-after": "1e300"}, LONGEST_WAIT),
        ({"retry-after": formatdate(NOW + 90, usegmt=True)}, 90),
        ({"retry-after": formatdate(NOW + 90)}, 90),
        ({"retry-after": formatdate(NOW - 90, usegmt=True)}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "nan"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_all_its_forms(headers, seconds):
    assert retry_after(headers, now=NOW) == seconds


numbers = st.integers(-1, 40) | st.integers()
dates = st.builds("Mon, {} Jan {} {}:00:00 +{}".format, numbers, numbers, numbers, numbers)
hints = st.text() | st.floats().map(str) | dates


@quick
@given(st.dictionaries(st.sampled_from(["retry-after", "retry-after-ms"]), hints))
def test_any_retry_after_is_a_usable_wait_or_none(headers):
    seconds = retry_after(headers, now=NOW)

    assert seconds is None or 0 <= seconds <= LONGEST_WAIT
