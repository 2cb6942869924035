"""The secret key, and the storage of large files."""

from collections.abc import Iterator
from secrets import token_hex

from django.core.files.storage import default_storage

from artifactize.doctor.diagnosis import Diagnosis, ok, problem
from artifactize.hosts import agreement
from runs.projects.models import Secret
from runs.projects.secrets import decrypt
from runs.snapshots.blobs import is_whole, save_file
from runs.snapshots.models import Blob
from runs.snapshots.store import Store

NEWEST = 3
NAMED = 5


def secret_key() -> Iterator[Diagnosis]:
    try:
        agreement.check_key()
    except agreement.Disagreement as disagreement:
        yield problem(disagreement.cause, disagreement.fix)
        return
    yield ok("It is the installation's.")
    for secret in Secret.objects.select_related("project"):
        if decrypt(secret.encrypted) is None:
            yield problem(
                f"The secret {secret.name} of {secret.project} was stored under another key.",
                f"Run `artifactize --project {secret.project} secret set {secret.name}`.",
            )


def storage(deep: bool) -> Iterator[Diagnosis]:
    try:
        agreement.check_storage()
        try:
            _try_writing()
            yield _read_back(deep)
        except OSError as error:
            raise agreement.unusable(error) from None
    except agreement.Disagreement as disagreement:
        yield problem(disagreement.cause, disagreement.fix)


def _try_writing() -> None:
    name = f"doctor-{token_hex(8)}"
    try:
        save_file(name, name.encode())
    finally:
        default_storage.delete(name)


def _read_back(deep: bool) -> Diagnosis:
    stored = Blob.objects.exclude(location="").order_by("-pk")
    rows = list(stored.values_list("project", "digest", "location")[: None if deep else NEWEST])
    damaged = [name for project, digest, name in rows if not is_whole(Store(project), digest)]
    # One that has been pruned meanwhile is no loss.
    if damaged := list(stored.filter(location__among=damaged).values_list("location", flat=True)):
        return problem(
            f"Missing or damaged, of {len(rows):,} read: {', '.join(damaged[:NAMED])}"
            + (f" and {len(damaged) - NAMED:,} more." if len(damaged) > NAMED else "."),
            "Put them back from a copy of the storage, or upload an archive that has the files.",
        )
    read = f" The {'' if deep else 'newest '}{len(rows):,} in it are whole." if rows else ""
    return ok(f"{agreement.storage_name()} takes files.{read}")
