from django.db import models

from runs.database import JsonField
from runs.projects.models import Project, User
from runs.trees.limits import Limits

_DEFAULT = Limits()


class Blob(models.Model):
    """A file's bytes: here if small, else in storage, or a list of pieces that are Blobs too."""

    project = models.ForeignKey(Project, models.PROTECT, db_index=False)
    digest = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    location = models.CharField(max_length=200, blank=True, help_text="Its name in storage.")
    pieces = JsonField(null=True)
    content = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_blob_per_digest")
        ]

    def __str__(self) -> str:
        return self.digest


class Folder(models.Model):
    """An encoded tree. It is stored only once everything below it is."""

    project = models.ForeignKey(Project, models.PROTECT, db_index=False)
    digest = models.CharField(max_length=64)
    files = models.PositiveBigIntegerField()
    size = models.PositiveBigIntegerField()
    depth = models.PositiveIntegerField()
    links = models.PositiveBigIntegerField()
    encoded = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_folder_per_digest")
        ]

    def __str__(self) -> str:
        return self.digest


class Snapshot(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, db_index=False, related_name="snapshots")
    digest = models.CharField(max_length=64)
    files = models.PositiveBigIntegerField()
    size = models.PositiveBigIntegerField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, help_text="When it was last named, to the hour.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "digest"], name="one_snapshot_per_digest")
        ]

    def __str__(self) -> str:
        return self.digest[:12]


class Reservation(models.Model):
    """Content that an upload or a new Run is about to rely on. Each digest is 32 bytes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    created_at = models.DateTimeField()
    folders = models.BinaryField()
    blobs = models.BinaryField()
    covers = models.BinaryField()

    def __str__(self) -> str:
        return f"Reservation {self.pk}"


class SizeLimits(models.Model):
    """An admin's changes to the default limits. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    snapshot_files = models.PositiveIntegerField(default=_DEFAULT.snapshot_files)
    snapshot_bytes = models.PositiveBigIntegerField(default=_DEFAULT.snapshot_bytes)
    file_bytes = models.PositiveBigIntegerField(default=_DEFAULT.file_bytes)
    folder_depth = models.PositiveIntegerField(default=_DEFAULT.folder_depth)
    artifacts = models.PositiveIntegerField(default=_DEFAULT.artifacts)
    declaration_bytes = models.PositiveIntegerField(default=_DEFAULT.declaration_bytes)

    class Meta:
        verbose_name = verbose_name_plural = "size limits"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_set_of_limits")]

    def __str__(self) -> str:
        return "Size limits"

    @classmethod
    def current(cls) -> Limits:
        return Limits(*cls.objects.values_list(*Limits._fields).first() or ())
