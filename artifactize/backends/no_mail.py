from collections.abc import Sequence

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend

from runs.errors import Refusal


class EmailBackend(BaseEmailBackend):
    """Django's default would try port 25 of this machine."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        raise Refusal("No mail is sent until ARTIFACTIZE_EMAIL_URL is set.")
