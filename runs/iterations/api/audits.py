from typing import Any

from django.http import HttpResponse
from ninja import Field, Router, Schema
from pydantic import ConfigDict

from runs.api.common import Call, answer
from runs.iterations.audit.events import read_transcript
from runs.iterations.audit.golden import read_golden
from runs.iterations.audit.oracle import audit

router = Router()


class AuditQuestion(Schema):
    model_config = ConfigDict(extra="forbid")

    transcript: str = Field(description="The text of a JSON Lines file.")
    golden: str | None = Field(None, description="The text of a golden's file.")


@router.post("/audits", response=dict[str, Any])
def audit_transcript(request: Call, body: AuditQuestion) -> HttpResponse:
    """What `artifactize audit --json` prints. Nothing is stored."""
    events = read_transcript([("transcript", body.transcript.encode())])
    golden = None if body.golden is None else read_golden("golden", body.golden.encode())
    return answer(audit(events, golden))
