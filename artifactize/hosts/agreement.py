"""A host with another key could not read secrets, and one with another storage would lose files."""

import socket
from contextlib import suppress
from secrets import token_hex

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.crypto import salted_hmac

from artifactize.hosts.models import Installation
from artifactize.state import KEY_VARIABLE
from runs.auditlog.entries import Event, record
from runs.errors import Unavailable
from runs.models import Provider
from runs.projects.models import Secret
from runs.projects.secrets import decrypt
from runs.snapshots.blobs import save_file
from runs.snapshots.models import Blob

MARKS = "installations"
ADOPT = "`artifactize doctor --adopt`"


class Disagreement(Unavailable):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.cause, self.fix = cause, fix


def join(public_url: str = "") -> Installation:
    """Call it under the setup lock. The first to join sets the terms."""
    check_host()
    installation = Installation.objects.first() or _set_terms()
    if public_url and public_url != installation.public_url:
        installation.public_url = public_url
        installation.save(update_fields=["public_url"])
    return installation


def check_host() -> None:
    check_key()
    check_storage()


@transaction.atomic
def adopt() -> None:
    """Make this host's key and storage the installation's."""
    _evict_all_but(_set_terms().mark)
    record(Event.ADOPTED, None, None, socket.gethostname(), storage=storage_name())


def inherit_storage() -> None:
    """After a restore. A folder passes to the new database, and a bucket only by `adopt`."""
    if not _bucket():
        _evict_all_but(None)
    check_storage()


def _evict_all_but(mark: str | None) -> None:
    """An earlier database must not start here again: it would prune every file that is new."""
    try:
        with suppress(FileNotFoundError):
            for other in set(default_storage.listdir(MARKS)[1]) - {mark}:
                default_storage.delete(f"{MARKS}/{other}")
    except OSError as error:
        raise unusable(error) from None


def _set_terms() -> Installation:
    installation = Installation.objects.first() or Installation()
    installation.key_check = _key_check()
    try:
        if not installation.mark or not _is_marked(installation):
            installation.mark = token_hex(16)  # A new one, so that the old storage stops passing.
            save_file(f"{MARKS}/{installation.mark}", b"artifactize knows its storage by this.\n")
    except OSError as error:
        raise unusable(error) from None
    installation.save()
    return installation


def check_key() -> None:
    if installation := Installation.objects.first():
        agrees = installation.key_check == _key_check()
    else:
        keyed = Provider.objects.exclude(encrypted_key="").values_list("encrypted_key", flat=True)
        stored = [*Secret.objects.values_list("encrypted", flat=True), *keyed]
        agrees = not stored or any(map(decrypt, stored))
    if not agrees:
        raise Disagreement(
            "This host's secret key is not the installation's.",
            f"Set {KEY_VARIABLE} to what the other hosts have, or to the text of secret_key in the "
            f"first one's state folder. If that key is lost, run {ADOPT}, and then enter every "
            "secret and stored key again.",
        )


def check_storage() -> None:
    try:
        if installation := Installation.objects.first():
            agrees = _is_marked(installation)
        else:
            _check_vacancy()
            newest = Blob.objects.exclude(location="").order_by("-pk")
            names = list(newest.values_list("location", flat=True)[:10])
            agrees = not names or any(map(default_storage.exists, names))
    except OSError as error:
        raise unusable(error) from None
    if not agrees:
        raise Disagreement(
            f"This host's storage, {storage_name()}, is not the installation's.",
            "If the database has moved, set DATABASE_URL. Hosts that share no disk all need the "
            "same ARTIFACTIZE_STORAGE_URL. To move the content, copy all of the old storage to the "
            f"new. If it is lost or was empty, or to go back to this database, run {ADOPT}.",
        )


def unusable(error: OSError) -> Disagreement:
    return Disagreement(
        f"The storage, {storage_name()}, cannot be used: {error.strerror or error}.",
        "Check the bucket, endpoint and key in ARTIFACTIZE_STORAGE_URL. The key needs to list, "
        "get, put and delete."
        if _bucket()
        else "Let this account write to that folder, and see that its disk has room.",
    )


def storage_name() -> str:
    return _bucket() or str(settings.MEDIA_ROOT)


def _bucket() -> str:
    options = settings.STORAGES["default"].get("OPTIONS")
    if not isinstance(options, dict):
        return ""
    return f"s3://{options['bucket_name']}/{options['location']}".rstrip("/")


def _check_vacancy() -> None:
    if _bucket() and default_storage.listdir(MARKS)[1]:
        raise Disagreement(
            f"Another installation uses {_bucket()}, and each would prune the other's files.",
            f"Put another prefix in ARTIFACTIZE_STORAGE_URL. If the other is gone, run {ADOPT}.",
        )


def _is_marked(installation: Installation) -> bool:
    try:
        # Not `exists`, which a bucket answers without saying why not.
        default_storage.open(f"{MARKS}/{installation.mark}").close()
    except FileNotFoundError:
        return False
    return True


def _key_check() -> str:
    return salted_hmac("artifactize.hosts", "", algorithm="sha256").hexdigest()
