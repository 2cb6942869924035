from django.http import HttpResponse
from ninja import Router
from typing_extensions import TypedDict

from reviews.tools import tools_at, use_tool
from runs.api.common import Call, answer
from runs.lookups import request_for

router = Router(tags=["Sign-offs"])


class ToolReport(TypedDict):
    """A tool of kind `command` or `text` has output. One of kind `open` has a `path` or a `url`."""

    artifact: str
    name: str
    description: str
    kind: str
    path: str | None
    url: str | None


class ToolOutput(TypedDict):
    """`problem` is empty if the tool succeeded and `text` is whole."""

    text: str
    problem: str


@router.get("/requests/{id}/tools", response=list[ToolReport])
def list_tools(request: Call, id: str) -> HttpResponse:
    """A sign-off's `views.human_tools`."""
    tools = tools_at(request_for(request.auth, id))
    return answer([{n: getattr(each, n) for n in ToolReport.__annotations__} for each in tools])


@router.post("/requests/{id}/tools/{artifact}/{tool}", response=ToolOutput)
def run_tool(request: Call, id: str, artifact: str, tool: str) -> HttpResponse:
    """Waits for a command to end. Only a member may use a tool."""
    return answer(use_tool(request.auth, request_for(request.auth, id), artifact, tool)._asdict())
