"""Sending Letters. Each is taken by a conditional UPDATE, so that one worker alone sends it."""

import logging
from datetime import datetime, timedelta

from django.db.models import F

from reviews.mail.models import Letter
from runs.accounts.mail import send

logger = logging.getLogger(__name__)
RETRY_MINUTES = (2, 10, 60, 360)


def send_letters(at: datetime) -> None:
    due = Letter.objects.due(at)
    for letter in due.select_related("user").order_by("pk"):
        waits = RETRY_MINUTES[letter.tries :]
        again = at + timedelta(minutes=waits[0]) if waits else None
        if not due.filter(pk=letter.pk).update(due_at=again, tries=F("tries") + 1):
            continue
        row = Letter.objects.filter(pk=letter.pk)
        try:
            send(letter.user, letter.text)
        except (OSError, ValueError) as error:  # smtplib's errors are OSErrors.
            logger.warning("Mail to %s was not sent: %r", letter.user, error)
            row.update(error=repr(error)[:300])
            if isinstance(error, TimeoutError):
                return  # Each of the others would hold a worker's thread as long.
        else:
            row.update(due_at=None, sent_at=at, error="")
