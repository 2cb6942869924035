from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from runs.projects.models import User


def message_to(user: User, template: str, **context: object) -> EmailMessage:
    """Plain text. The template's first paragraph is the subject."""
    context |= {"user": user, "site": settings.PUBLIC_URL}
    subject, _, body = render_to_string(f"mail/{template}.txt", context).strip().partition("\n\n")
    headers = {"Auto-Submitted": "auto-generated"}  # So that no vacation notice answers it.
    return EmailMessage(" ".join(subject.split()), f"{body}\n", to=[user.email], headers=headers)
