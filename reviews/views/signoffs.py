"""The sign-off page. Every button posts the whole form, so that no answer loses what was typed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from reviews import actions
from reviews.forms.signoff import SignoffForm
from reviews.views.delta import Delta, Rejection, delta_of, rejection_of
from runs.convergence.reports import survivors_for
from runs.convergence.types import Survivor
from runs.convergence.views.annotations import Annotated, annotated, by_file
from runs.convergence.views.requests import panel_page
from runs.errors import Conflict, Refusal
from runs.lookups import Located, request_for
from runs.models import Receipt
from runs.projects.access import Actor
from runs.projects.models import Role, User
from runs.states import Kind, RequestStatus
from runs.views.common import action, form_page
from runs.views.covered import CoveredFile
from runs.views.files import LARGEST_TEXT
from runs.views.previews import Preview, previews
from runs.views.requests import RequestPage, machine_page
from runs.views.standings import Standing

LARGEST_TEXT_IN_PLACE = 32 * 1024
MOST_CHANGES = 100
MOST_UNFOLDED = 5
RENEWAL_SECONDS = 60


class Exhibit(NamedTuple):
    artifact: str
    change: CoveredFile | None
    file: Preview
    passages: list[Annotated]
    """Empty unless a Finding in it has survived."""


class SignoffPage(RequestPage):
    @property
    def is_waiting(self) -> bool:
        return self.report["status"] == RequestStatus.DEFERRED

    @cached_property
    def may_sign(self) -> bool:
        return self.actor.has_role(self.run.project, Role.MEMBER)

    @cached_property
    def claimant(self) -> User | None:
        execution = self.execution
        if execution and execution.claim_lapses_at and execution.claim_lapses_at > timezone.now():
            return execution.claimant
        return None

    @property
    def renewal_seconds(self) -> int:
        return max(min(RENEWAL_SECONDS, self.run.project.claim_lapse_seconds // 3), 1)

    @cached_property
    def machine_verdicts(self) -> list[Standing]:
        siblings = [each for each in self.requests if each["eval"].startswith(f"{self.artifact}/")]
        return self.standings_of([each for each in siblings if each["kind"] != Kind.HUMAN])

    @cached_property
    def survivors(self) -> list[Survivor]:
        """Those in the files that it covers, whichever Artifact's panel raised them."""
        raised = survivors_for(self.run, self.subject.inputs) if self.subject else []
        paths = {file.path for file in self.covered} if raised else set()
        return [each for each in raised if each["location"] and each["location"]["file"] in paths]

    @cached_property
    def survivors_by_file(self) -> dict[str, list[Survivor]]:
        return by_file(self.survivors)

    @cached_property
    def delta(self) -> Delta | None:
        row = self.located.row
        return delta_of(self.store, row) if row and not self.receipt else None

    @cached_property
    def rejection(self) -> Rejection | None:
        row = self.located.row
        return rejection_of(self.run.project, row) if row and not self.receipt else None

    @cached_property
    def changes(self) -> dict[str, CoveredFile]:
        return {file.path: file for file in self.delta.files} if self.delta else {}

    @property
    def listed_changes(self) -> list[CoveredFile]:
        return list(self.changes.values())[:MOST_CHANGES]

    @property
    def unlisted_changes(self) -> int:
        return max(len(self.changes) - MOST_CHANGES, 0)

    @property
    def folds_unchanged(self) -> bool:
        return bool(self.changes) and self.files.paginator.count > MOST_UNFOLDED

    def ordered_files(self) -> Sequence[CoveredFile]:
        notable = self.changes.keys() | self.survivors_by_file.keys()
        return sorted(self.covered, key=lambda file: file.path not in notable)

    @cached_property
    def exhibits(self) -> list[Exhibit]:
        entries = [(file.path, file.new) for file in self.files if file.new]
        shown = previews(self.store, entries, LARGEST_TEXT_IN_PLACE)
        return [
            Exhibit(file.artifact, self.changes.get(file.path), preview, self._annotated(preview))
            for file, preview in zip(self.files, shown, strict=True)
        ]

    def _annotated(self, file: Preview) -> list[Annotated]:
        if not (survivors := self.survivors_by_file.get(file.path)):
            return []
        if file.form == "large":  # A panel has read it, so it is small enough.
            (file,) = previews(self.store, [(file.path, file.entry)], LARGEST_TEXT)
        return annotated(file.text, survivors)


@form_page
def show_request(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    located = request_for(actor, request_id)
    if request.method == "POST":
        return _answer(request, actor, located)
    _, _, kind = located.run.agenda.evals[located.position]
    if kind == Kind.CONVERGE:
        return panel_page(request, actor, located)
    if kind != Kind.HUMAN:
        return machine_page(request, actor, located)
    page = SignoffPage(request, actor, located)
    row = located.row
    form = SignoffForm(row.criteria) if row and page.is_waiting and page.may_sign else None
    return page.render("reviews/signoff.html", form=form)


@action
def keep_claim(request: HttpRequest, actor: Actor, request_id: str) -> HttpResponse:
    """Typing calls this now and then. If the claim is another's, the page already says so."""
    with suppress(Conflict):
        actions.claim(actor, request_for(actor, request_id))
    return HttpResponse(status=204)


def _answer(request: HttpRequest, actor: Actor, located: Located) -> HttpResponse:
    row = located.row
    if row is None or row.kind != Kind.HUMAN:
        raise Conflict("This Request is not waiting for a sign-off.")
    form = SignoffForm(row.criteria, request.POST)
    refusal, status = None, 200
    try:
        actor.require_signer(located.run.project)
        if form.is_submitted:
            if _submit(actor, located, form):
                messages.success(request, f"You signed {row.eval} {form.chosen}.")
                return redirect(row)
            status = Refusal.status
        elif change := {"claim": actions.claim, "release": actions.unclaim}.get(form.button):
            change(actor, located)
            if form.is_blank():
                return redirect(row)
    except Refusal as error:
        refusal, status = error, error.status
    page = SignoffPage(request, actor, request_for(actor, row.pk))
    return page.render("reviews/signoff.html", status, form=form, refusal=refusal)


def _submit(actor: Actor, located: Located, form: SignoffForm) -> bool:
    """False if the form has errors."""
    answer = form.answer()
    # A second click, or a retry after a lost response, has nothing left to do.
    if answer and located.row:
        own = Receipt.objects.filter(request=located.row, author=actor.user, revocation=None)
        if own.values_list("verdict", "fields", "comment").first() == answer:
            return True
    actions.claim(actor, located)
    if answer:
        actions.submit(actor, located, *answer)
    return answer is not None
