"""The order of the checks. Each runs if those that it builds on found no problem."""

import sqlite3
from collections.abc import Callable, Generator, Iterable, Iterator

import django

from artifactize.doctor import machine
from artifactize.doctor.diagnosis import Diagnosis, Health, problem
from artifactize.server.setup import prepare_environment
from artifactize.state import NoInstallation, check_installation
from runs.errors import Refusal
from runs.redaction import redact

Check = Callable[[], Iterable[Diagnosis]]
Report = tuple[str, Diagnosis]


def examine(folder: str, *, deep: bool = False) -> Iterator[Report]:
    """It takes no lock and upgrades nothing, so that it answers whatever else is stuck."""
    yield from _run("confinement", machine.confinement)
    yield from _run("disk", lambda: machine.disks(folder))
    if not (yield from _run("settings", lambda: _settings(folder))):
        return
    from artifactize.doctor import content, database, providers, workers

    yield from _run("web", lambda: machine.web_server(folder))
    if not (yield from _run("database", database.reach)):
        return
    yield from _run("database", lambda: database.condition(deep))
    if not (yield from _run("migrations", database.migrations)):
        return
    yield from _run("secret key", content.secret_key)
    yield from _run("storage", lambda: content.storage(deep))
    yield from _run("workers", workers.workers)
    yield from _run("providers", providers.providers)


def _run(name: str, check: Check) -> Generator[Report, None, bool]:
    """Returns whether it found no problem."""
    found = []
    try:
        for diagnosis in check():
            found.append(diagnosis)
    except Exception as error:
        cause = " ".join(redact(f"{type(error).__name__}: {error}").split())
        fix = "Fix the other problems, and run `artifactize doctor` again."
        found.append(problem(f"The check failed. {cause}", fix))
    for each in found:
        yield name, each
    return all(each.health != Health.PROBLEM for each in found)


def _settings(folder: str) -> Iterator[Diagnosis]:
    try:
        check_installation(folder)
        prepare_environment(folder)
        django.setup()
        yield from machine.addresses()
    except NoInstallation as absence:
        yield problem(absence.cause, absence.fix)
    except Refusal as refusal:
        yield problem(refusal.detail, "Correct that in this host's environment.")
    except (OSError, sqlite3.Error) as error:
        yield problem(
            f"The state folder, {folder}, cannot be used: {error}.",
            "Run it as the server's account, and see that the disk has room. If queue.sqlite3 is "
            "damaged, delete it while the server is stopped.",
        )
