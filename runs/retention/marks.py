"""Which of a Project's Covers, folders and blobs are needed, in a temporary file of any size."""

import re
import sqlite3
from collections.abc import Iterable, Iterator

from django.db.models import TextField
from django.db.models.functions import Cast

from runs.models import Cover
from runs.snapshots.models import Blob, Folder, Reservation
from runs.snapshots.reservations import unpack
from runs.snapshots.store import DamagedContent, Store
from runs.trees.tree import FOLDER, Entry, decode, digest_of

COVERS, FOLDERS, BLOBS = KINDS = "covers", "folders", "blobs"
"""Each kind names only its own kind and later ones."""
digests_in = re.compile(r"\b[0-9a-f]{64}\b").findall
_FOLLOWED_AT_ONCE = {COVERS: 200, FOLDERS: 100, BLOBS: 2000}


def as_text(column: str) -> Cast:
    return Cast(column, TextField())


class Marks:
    def __init__(self, store: Store, expired: Iterable[int]) -> None:
        """`expired` has the ids of Reservations to leave out."""
        self._store = store
        self._scratch = sqlite3.connect("")  # It has no name, and goes with the process.
        self._scratch.execute("PRAGMA journal_mode = OFF")
        self._scratch.execute("PRAGMA cache_size = -32000")
        for kind in KINDS:
            self._scratch.execute(f"CREATE TABLE {kind} (digest BLOB UNIQUE)")
        self._scratch.execute("CREATE TABLE listed (rank, id, digest BLOB, size)")
        self._followed = dict.fromkeys(KINDS, 0)
        self._heeded = set(expired)
        self._heeded_up_to = 0

    def close(self) -> None:
        self._scratch.close()

    def add(self, kind: str, digests: Iterable[str]) -> None:
        rows = ((bytes.fromhex(each),) for each in digests)
        self._scratch.executemany(f"INSERT OR IGNORE INTO {kind} VALUES (?)", rows)

    def has(self, kind: str, digest: str) -> bool:
        query = f"SELECT 1 FROM {kind} WHERE digest = ?"
        return bool(self._scratch.execute(query, [bytes.fromhex(digest)]).fetchone())

    def catch_up(self, *, locked: bool = False) -> None:
        """Mark what has been reserved since, and all that lies below what is marked.

        Only under the lock can no Reservation with a lower id still commit.
        """
        own = Reservation.objects.filter(project=self._store.project_id)
        numbers = list(own.filter(pk__gt=self._heeded_up_to).values_list("pk", flat=True))
        for number in numbers:
            if number not in self._heeded:
                for packed in own.filter(pk=number).values(*KINDS):
                    for kind in KINDS:
                        self.add(kind, unpack(packed[kind]))
                self._heeded.add(number)
        if locked:
            self._heeded_up_to = max(numbers, default=self._heeded_up_to)
        self._follow()

    def unmarked(
        self, kind: str, rows: Iterable[tuple[int, object, str, int]]
    ) -> Iterator[tuple[object, str, int]]:
        """Of rows with a rank, an id, a digest and a size. Highest rank first, without the rank."""
        self._scratch.execute("DELETE FROM listed")
        self._scratch.executemany(
            "INSERT INTO listed SELECT ?1, ?2, ?3, ?4 "
            f"WHERE NOT EXISTS (SELECT 1 FROM {kind} WHERE digest = ?3)",
            ((rank, name, bytes.fromhex(digest), size) for rank, name, digest, size in rows),
        )
        ranked = self._scratch.execute("SELECT id, digest, size FROM listed ORDER BY rank DESC, id")
        return ((name, digest.hex(), size) for name, digest, size in ranked)

    def _follow(self) -> None:
        for kind, follow in zip(KINDS, (self._covers, self._folders, self._blobs), strict=True):
            query = f"SELECT rowid, digest FROM {kind} WHERE rowid > ? ORDER BY rowid LIMIT ?"
            limit = _FOLLOWED_AT_ONCE[kind]
            while rows := self._scratch.execute(query, [self._followed[kind], limit]).fetchall():
                follow([digest.hex() for _, digest in rows])
                self._followed[kind] = rows[-1][0]

    def _covers(self, digests: list[str]) -> None:
        texts = Cover.objects.filter(digest__among=digests).values_list(as_text("inputs"))
        self.add(FOLDERS, {digest for (text,) in texts for digest in digests_in(text)})

    def _folders(self, digests: list[str]) -> None:
        # Versions of one folder have most entries in common.
        entries: set[Entry] = set()
        for digest, encoded in self._store.select(Folder, digests, "encoded"):
            if digest_of(encoded := bytes(encoded)) != digest:  # Nobody knows what it needs.
                raise DamagedContent(f"folder {digest}")
            entries.update(decode(encoded).values())
        self.add(FOLDERS, (each.ref for each in entries if each.kind == FOLDER))
        self.add(BLOBS, (each.ref for each in entries if each.is_file))

    def _blobs(self, digests: list[str]) -> None:
        joined = Blob.objects.filter(
            project=self._store.project_id, digest__among=digests, pieces__isnull=False
        )
        self.add(
            BLOBS, digests_in(" ".join(text for (text,) in joined.values_list(as_text("pieces"))))
        )
