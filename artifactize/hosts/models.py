from django.db import models


class Installation(models.Model):
    """Recorded by the first `serve` or worker, and compared by every later one."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    key_check = models.CharField(max_length=64, help_text="A constant, signed with the secret key.")
    mark = models.CharField(max_length=64, help_text="The name of a file in its storage.")
    public_url = models.TextField(blank=True, help_text="That of the last `serve`.")

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]

    def __str__(self) -> str:
        return self.public_url
