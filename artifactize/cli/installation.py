"""For the commands that use the server's database instead of its API."""

from django.db import connection

from artifactize import state
from artifactize.cli.arguments import Options
from artifactize.cli.output import warn
from artifactize.server.setup import learn_public_url, migrate, unmigrated


def open_installation(options: Options, *, may_create: bool = False) -> None:
    """Call it before importing any model. Links use the public URL of the last `serve`."""
    folder = state.state_folder(options.state_dir)
    if not may_create:
        state.check_installation(folder)
    with unmigrated(folder):
        is_new = "django_migrations" not in connection.introspection.table_names()
        place = folder if connection.vendor == "sqlite" else "the database of DATABASE_URL"
        if is_new and not may_create:
            raise state.NoInstallation(place)
        migrate()
        learn_public_url()
    if is_new:
        warn(f"Made a new installation in {place}.")
