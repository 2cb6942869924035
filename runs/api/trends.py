from django.utils import timezone
from ninja import Router

from runs.api.common import Call
from runs.projects.access import project_for
from runs.reports.trends import Trends, trends_of

router = Router(tags=["Projects"])


@router.get("/projects/{project}/trends", response=Trends)
def show_trends(request: Call, project: str) -> Trends:
    """The last 30 days: reuse, the time and money that it saved, review wait and flaky Evals."""
    return trends_of(project_for(request.auth, project), timezone.now())
