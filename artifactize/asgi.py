import os
from typing import Any

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import re_path

from artifactize.logs.access import logged

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "artifactize.settings")
django.setup(set_prefix=False)

# They need the models.
from artifactize.server.handler import Handler  # noqa: E402
from runs.consumers import LiveConsumer, NoSuchRoute  # noqa: E402

# Django's stubs know routes only to views.
_route: Any = re_path
sockets = URLRouter(
    [
        _route(r"^live\Z", LiveConsumer.as_asgi()),
        _route(r"^live/projects/(?P<name>[^/\x00]+)\Z", LiveConsumer.as_asgi()),
        _route(r"^live/runs/(?P<run_id>[\w-]+)\Z", LiveConsumer.as_asgi()),
        _route(r"^live/requests/(?P<request_id>[\w-]+)\Z", LiveConsumer.as_asgi()),
        _route(r"", NoSuchRoute.as_asgi()),
    ]
)
application = ProtocolTypeRouter({"http": logged(Handler()), "websocket": sockets})
