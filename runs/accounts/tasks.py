from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode
from huey.contrib.djhuey import db_task

from runs.accounts.mail import compose, send
from runs.projects.models import User

BETWEEN_RESETS = timedelta(minutes=5)


@db_task(expires=3600)  # type: ignore[untyped-decorator]
def mail_password_reset(address: str) -> None:
    """Also to users who have no password yet, whom Django's own form would pass over."""
    now = timezone.now()
    due = User.objects.filter(email__iexact=address, is_active=True)
    due = due.exclude(reset_mailed_at__gt=now - BETWEEN_RESETS)
    for user in due:
        if due.filter(pk=user.pk).update(reset_mailed_at=now):
            name = urlsafe_base64_encode(str(user.pk).encode())
            path = reverse("reset-password", args=[name, default_token_generator.make_token(user)])
            send(user, compose("reset", user=user, path=path))
