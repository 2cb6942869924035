"""A Convergence's files, for the API and for pages alike."""

import json

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from runs.convergence.lookups import answer_in
from runs.convergence.models import Convergence
from runs.convergence.reports import sarif_for
from runs.downloads import transcript_file


def sarif_file(convergence: Convergence) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{convergence}.sarif")}
    content = json.dumps(sarif_for(convergence), indent=2)
    return HttpResponse(content, "application/sarif+json", headers=headers)


def call_transcript_file(convergence: Convergence, number: int) -> HttpResponse:
    return transcript_file(f"{convergence}-{number}", answer_in(convergence, number).transcript)
