"""The review page. Every button posts the whole form, so that none of them loses what was typed."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from reviews import actions
from reviews.answers import Answer
from reviews.baselines import still_approve
from reviews.drafts import discard_draft, edit_draft
from reviews.forms.edits import apply
from reviews.review import Review
from reviews.tools import Output, use_tool
from reviews.views.page import ReviewPage
from runs.convergence.views.requests import panel_page
from runs.errors import Conflict, Forbidden, Refusal, Unavailable
from runs.lookups import Located, request_for
from runs.projects.access import Actor
from runs.states import Kind, Verdict
from runs.views.common import action, form_page
from runs.views.requests import machine_page

_TEMPLATE = "reviews/review.html"


@form_page
def show_request(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    located = request_for(actor, request_id)
    _, _, kind = located.run.agenda.evals[located.position]
    if request.method == "POST":
        if kind != Kind.HUMAN:
            raise Conflict("This Request is not a sign-off.")
        return _answer(request, actor, located)
    if kind == Kind.CONVERGE:
        return panel_page(request, actor, located)
    if kind != Kind.HUMAN:
        return machine_page(request, actor, located)
    return ReviewPage(request, actor, located).render(_TEMPLATE)


@action
def save_draft(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    """For the page's script, which shows a refusal as it is."""
    try:
        _save(request, actor, request_for(actor, request_id))
    except Refusal as refusal:
        return HttpResponse(refusal.detail, "text/plain; charset=utf-8", refusal.status)
    return HttpResponse(status=204)


@action
def show_tool(
    request: HttpRequest, actor: Actor, request_id: str, artifact: str, tool: str
) -> HttpResponse:
    located = request_for(actor, request_id)
    try:
        output = use_tool(actor, located, artifact, tool)
    except Unavailable as refusal:
        output = Output(problem=refusal.detail)
    is_part = "HX-Request" in request.headers
    template = "reviews/tool_output.html" if is_part else "reviews/tool.html"
    return render(request, template, {"output": output, "name": tool, "artifact": artifact})


def _save(request: HttpRequest, actor: Actor, located: Located) -> None:
    """Writing claims a free sign-off, and keeps a claim from lapsing."""
    edit_draft(actor, located, partial(apply, request.POST))
    with suppress(Conflict, Forbidden):
        actions.claim(actor, located)


def _answer(request: HttpRequest, actor: Actor, located: Located) -> HttpResponse:
    actor.require_signer(located.run.project)
    button, refusal, status = request.POST.get("button", ""), None, 200
    try:
        if button == "submit":
            if _submit(ReviewPage(request, actor, located)):
                return redirect(request.path)
            status = Refusal.status
        elif not button.startswith("add-"):
            _press(request, actor, located, button)
            query = request.GET.copy()
            query.pop("comment", None)
            return redirect(f"{request.path}?{query.urlencode()}".removesuffix("?"))
    except Refusal as error:
        refusal, status = error, error.status
    with suppress(Refusal):
        _save(request, actor, located)
    page = ReviewPage(request, actor, request_for(actor, located.run.request_id(located.position)))
    apply(request.POST, page.review.draft)
    return page.render(_TEMPLATE, status, refusal=refusal)


def _press(request: HttpRequest, actor: Actor, located: Located, button: str) -> None:
    match button.partition(":"):
        case "discard", _, _:
            discard_draft(actor, located)
        case "retract", _, _:
            actions.retract(actor, located)
        case "release", _, claimant:
            with suppress(Conflict):
                edit_draft(actor, located, partial(apply, request.POST))
            actions.unclaim(actor, located, claimant or None)
        case "claim", _, _:
            actions.claim(actor, located)
            _save(request, actor, located)
        case _:
            _save(request, actor, located)


def _submit(page: ReviewPage) -> bool:
    """False if the form has errors. The draft is not saved first, so a repeat cannot revive it."""
    request, review = page.request, page.review
    apply(request.POST, review.draft)
    if page.form is None:
        raise review.refusal()
    if (answers := page.form.answers()) is None:
        return False
    if review.answerable and any(each.verdict is Verdict.GREEN for each in answers.values()):
        relied_on = set(map(int, re.findall("[0-9]{1,15}", request.POST.get("relied_on", ""))))
        if not still_approve(review.project, relied_on):
            raise Conflict(
                "The approval that you compared with no longer stands, so there is more to read."
            )
    # A comment on a file that goes on waiting is kept for that file's own verdict.
    waiting = {each.path for each in review.answerable if each.request.pk not in answers}
    sent = {n: c.comment for n, c in page.own_comments.items() if c.comment.path not in waiting}
    actions.submit_review(page.actor, page.located, answers, list(sent.values()), claiming=True)
    if waiting:
        with suppress(Conflict):
            edit_draft(page.actor, page.located, partial(apply, request.POST, sent=sent))
    messages.success(request, _thanks(review, answers))
    return True


def _thanks(review: Review, answers: dict[str, Answer]) -> str:
    counts = Counter(answer.verdict for answer in answers.values())
    if not review.is_each:
        return f"You signed {review.family} {next(iter(counts))}."
    told = (f"{count:,} {verdict}" for verdict, count in sorted(counts.items()))
    return f"You signed files of {review.family}: {', '.join(told)}."
