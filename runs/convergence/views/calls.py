"""The transcript of one producer's or adversary's call."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.convergence.downloads import call_transcript_file
from runs.convergence.lookups import answer_in, convergence_for
from runs.projects.access import Actor
from runs.views.common import page
from runs.views.transcripts import last_turns


@page
def show_call(request: HttpRequest, actor: Actor, convergence_id: str, number: int) -> HttpResponse:
    convergence = convergence_for(actor, convergence_id)
    answer = answer_in(convergence, number)
    context = {
        "project": convergence.project,
        "convergence": convergence,
        "answer": answer,
        "turns": last_turns(answer.transcript),
    }
    return render(request, "convergence/call.html", context)


@page
def download_call(
    request: HttpRequest, actor: Actor, convergence_id: str, number: int
) -> HttpResponse:
    return call_transcript_file(convergence_for(actor, convergence_id), number)
