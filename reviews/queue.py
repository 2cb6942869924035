"""The sign-offs that wait for people."""

from django.db.models import OuterRef, QuerySet, Subquery

from runs.models import Execution, Request
from runs.projects.models import Project


def waiting_signoffs(projects: QuerySet[Project] | list[Project]) -> QuerySet[Request]:
    """Each once, however many Runs joined it, as its oldest open Request. Oldest first."""
    joined = Request.objects.deferred().filter(execution=OuterRef("pk"))
    oldest = joined.order_by("run__created_at", "position").values("pk")[:1]
    waiting = Execution.objects.waiting_for_people().filter(project__in=projects)
    listed = waiting.annotate(request=Subquery(oldest)).values("request")
    return Request.objects.filter(pk__in=listed).order_by("execution__started_at", "eval", "pk")
