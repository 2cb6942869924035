from collections.abc import Collection, Mapping
from secrets import token_hex
from typing import Any

from django.db import IntegrityError, models, transaction

from runs.database import JsonField


class AllotmentManager(models.Manager["Allotment"]):
    def named(self, names: Collection[str]) -> dict[str, "Allotment"]:
        """One that nobody has a share of has no row, and comes unsaved."""
        found = {each.name: each for each in self.filter(name__among=names)}
        return {name: found.get(name) or Allotment(name, {}, "") for name in names}


class Allotment(models.Model):
    """How a limit that binds all workers is divided among them just now.

    A share counts for as long as its worker's row exists. No lock is taken, so a worker that
    stands still holds up nobody.
    """

    name = models.CharField(primary_key=True, max_length=80)
    shares = JsonField(help_text="By the id of a worker.")
    revision = models.CharField(max_length=16, help_text="Random, and new with each change.")

    objects = AllotmentManager()

    def __str__(self) -> str:
        return self.name

    def swap(self, shares: Mapping[str, Any]) -> bool:
        """False if another worker has changed it since it was read."""
        if not self.revision:
            return not shares or self._create(shares)
        unchanged = Allotment.objects.filter(name=self.name, revision=self.revision)
        if not shares:
            return bool(unchanged.delete()[0])
        return bool(unchanged.update(shares=shares, revision=token_hex(8)))

    def _create(self, shares: Mapping[str, Any]) -> bool:
        try:
            with transaction.atomic():
                Allotment.objects.create(name=self.name, shares=shares, revision=token_hex(8))
        except IntegrityError:
            return False
        return True
