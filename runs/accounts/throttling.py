"""Slowing guesses down. Each limit is on an origin, so failing elsewhere locks nobody out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from runs.accounts.models import Failure
from runs.accounts.origins import address_of, browser_of
from runs.errors import Refusal

WINDOW = timedelta(minutes=15)
PASSWORDS_PER_ACCOUNT = 5
PASSWORDS_PER_ORIGIN = 50
BESIEGED_AFTER = 30
"""Once an account has this many failures from anywhere, each address gets one try at it."""
TOKENS_PER_ORIGIN = 20


class Throttled(Refusal):
    status = 429
    code = "throttled"

    def __init__(self, cause: str, wait: timedelta) -> None:
        seconds = math.ceil(wait.total_seconds())
        minutes = math.ceil(seconds / 60)
        super().__init__(f"{cause} Try again in {minutes} minute{'s' * (minutes > 1)}.")
        self.headers = {"Retry-After": str(seconds)}


@contextmanager
def trying_password(request: HttpRequest, username: str) -> Iterator[None]:
    """The try is a failure unless the block ends well. A name that nobody has counts alike."""
    now, browser = timezone.now(), browser_of(request, username)
    # People type their password into the wrong field.
    account = salted_hmac("artifactize.throttling", username, algorithm="sha256").hexdigest()
    failure = Failure(origin=browser or address_of(request), account=account, at=now)
    is_besieged = not browser and _recent(now).filter(account=account).count() >= BESIEGED_AFTER
    of_origin = _recent(now).filter(origin=failure.origin).exclude(account="")

    def check() -> None:
        others = of_origin.exclude(pk=failure.pk)
        allowed = 1 if is_besieged else PASSWORDS_PER_ACCOUNT
        wait = max(
            _wait(others.filter(account=account), allowed, now),
            _wait(others, PASSWORDS_PER_ORIGIN, now),
        )
        if wait:
            Failure.objects.filter(pk=failure.pk).delete()
            raise Throttled("Too many wrong passwords have come from here.", wait)

    check()
    # Stored before the password is looked at, so that tries at the same moment see each other.
    _store(failure)
    check()
    yield
    of_origin.filter(account=account).delete()


def count_bad_secret(request: HttpRequest, cause: str) -> None:
    """For a token or a link that was looked up in vain. A valid one never comes here."""
    now, origin = timezone.now(), address_of(request)
    if wait := _wait(_recent(now).filter(origin=origin, account=""), TOKENS_PER_ORIGIN, now):
        raise Throttled(f"{cause} Too many such have come from here.", wait)
    _store(Failure(origin=origin, at=now))


def _recent(now: datetime) -> QuerySet[Failure]:
    return Failure.objects.filter(at__gt=now - WINDOW)


def _wait(failures: QuerySet[Failure], allowed: int, now: datetime) -> timedelta:
    """Until fewer than `allowed` of them are recent."""
    last_allowed = failures.order_by("-at").values_list("at", flat=True)[allowed - 1 : allowed]
    return next((at + WINDOW - now for at in last_allowed), timedelta())


def _store(failure: Failure) -> None:
    Failure.objects.filter(at__lte=failure.at - WINDOW).delete()
    failure.save()
