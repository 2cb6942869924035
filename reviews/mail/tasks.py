from django.conf import settings
from django.utils import timezone
from huey import crontab
from huey.contrib.djhuey import db_periodic_task

from reviews.mail.occasions import write_letters
from reviews.mail.outbox import send_letters

_EVERY_MINUTE = crontab()


@db_periodic_task(lambda at: settings.MAIL_IS_ON and _EVERY_MINUTE(at), expires=60)  # type: ignore[untyped-decorator]
def post_letters() -> None:
    write_letters(timezone.now())
    send_letters(timezone.now())
