"""What this worker's commands may reach, and what its setups are given."""

import logging
import os
from pathlib import Path

from django.conf import settings
from django.db import connection

from runs.scheduling.driver.jobs import content_of
from runs.worker.indexes import cargo_settings_above, index_settings
from runs.worker.settings import WorkerSettings
from runs.workspaces.confinement.policy import Confinement
from runs.workspaces.pool import Pool, confinement_available

logger = logging.getLogger(__name__)


def open_pool(folder: Path, granted: WorkerSettings) -> Pool:
    if not (availability := confinement_available()):
        logger.warning(
            "Commands cannot be confined, because %s. They run only for the owner and for "
            "trusted Projects, with all the rights of this account.",
            availability.reason,
        )
    indexes = index_settings(os.environ, Path.home())
    sockets, ports = _database_addresses()
    confinement = Confinement(
        readable=(*granted.readable, *indexes.paths, *cargo_settings_above(folder)),
        writable=tuple(granted.writable),
        denied=(os.path.realpath(settings.STATE_DIR), *sockets),
        closed_ports=ports,
    )
    passed = {name: os.environ[name] for name in granted.passed}
    return Pool(
        folder,
        content_of,
        confinement=confinement,
        setup_environment=indexes.environment | passed,
        setup_files=indexes.home_files,
        slots=granted.slots,
        max_bytes=int(granted.workspace_gib * 2**30) if granted.workspace_gib else None,
    )


def _database_addresses() -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Its sockets and its ports. SQLite has neither: its file is in the state folder."""
    if connection.vendor != "postgresql":
        return (), ()
    connection.ensure_connection()
    # libpq knows what the URL leaves to PGPORT, to a service file or to its own defaults.
    info = connection.connection.info
    standbys = filter(None, info.get_parameters().get("port", "").split(","))
    sockets = (f"{info.host}/.s.PGSQL.{info.port}",) if info.host.startswith("/") else ()
    return sockets, tuple({info.port, *map(int, standbys)})
