"""Mail is plain text whose first paragraph is the subject."""

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from runs.projects.models import User


def compose(template: str, **context: object) -> str:
    text = render_to_string(f"mail/{template}.txt", context | {"site": settings.PUBLIC_URL})
    return text.strip()


def send(user: User, text: str) -> None:
    subject, _, body = text.partition("\n\n")
    headers = {"Auto-Submitted": "auto-generated"}  # So that no vacation notice answers it.
    EmailMessage(" ".join(subject.split()), f"{body}\n", to=[user.email], headers=headers).send()
