"""A real SMTP server on loopback."""

import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self):
        self.messages = []
        self.reply = "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.reply.startswith("250"):
            self.messages.append(
                email.message_from_bytes(envelope.content, policy=email.policy.SMTP)
            )
        return self.reply

    def take(self):
        """What has come since the last call, by recipient."""
        taken, self.messages = self.messages, []
        assert len({each["To"] for each in taken}) == len(taken)
        return {each["To"].partition("@")[0]: each for each in taken}


@pytest.fixture
def mailbox(settings, team):
    """Mail is on, and everyone in `team` has an address."""
    from runs.projects.models import User

    for user in User.objects.all():
        User.objects.filter(pk=user.pk).update(email=f"{user}@example.com")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings.MAIL_IS_ON, settings.EMAIL_HOST, settings.EMAIL_PORT = True, "127.0.0.1", port
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    yield server.handler
    server.stop()
