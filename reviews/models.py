from django.db import models

from runs.database import JsonField
from runs.models import Request
from runs.projects.models import User


class Draft(models.Model):
    """What one person has written so far. Nobody else sees it, and newer Runs inherit it."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    lane = models.CharField(max_length=32, help_text="A Run without a Lane is one of its own.")
    family = models.CharField(max_length=129)
    request = models.ForeignKey(
        Request, models.PROTECT, related_name="+", help_text="Where it was last saved."
    )
    values = JsonField(default=dict, help_text="The form, as it was typed.")
    comments = JsonField(default=list)
    viewed = JsonField(default=dict, help_text="By path, the digest of the file that was viewed.")
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "lane", "family"], name="one_draft_per_review")
        ]

    def __str__(self) -> str:
        return f"Draft for {self.family}"
