"""New comparison: from a spreadsheet to a live Iteration, on one page."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from runs.errors import Refusal
from runs.iterations.actions import forecast_iteration
from runs.iterations.comparisons import saving
from runs.iterations.comparisons.catalogue import catalogue_of
from runs.iterations.comparisons.comparison import TRIAL_ROWS, Comparison
from runs.iterations.comparisons.forms import ComparisonForm, data_of
from runs.iterations.comparisons.saving import Table
from runs.iterations.comparisons.source_form import SourceForm
from runs.iterations.manifests.files import Place
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.views.common import form_page

_EDITS = "read", "add"
"""The buttons that only change the page."""
_MANIFEST = Place(saving.MANIFEST)


@form_page
def compare(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    is_posted = request.method == "POST"
    if is_posted:
        actor.require(project, Role.MEMBER, "start a comparison")
    page = _Page(request, actor, project)
    if digest := (request.POST if is_posted else request.GET).get("snapshot"):
        return page.take(digest) if is_posted else page.show(digest)
    return page.begin(SourceForm(request.POST, request.FILES) if is_posted else SourceForm())


class _Page:
    def __init__(self, request: HttpRequest, actor: Actor, project: Project) -> None:
        self.request, self.actor, self.project = request, actor, project
        self.catalogue = catalogue_of(project)
        self.may_run = actor.has_role(project, Role.MEMBER)

    def begin(self, source: SourceForm) -> HttpResponse:
        source.fields["upload"].required = True
        if source.is_valid():
            try:
                place = source.cleaned_data["sheet"], source.cleaned_data["header_row"]
                return self._reopen(self._draft(*source.uploaded(), *place))
            except Refusal as refusal:
                source.add_error("upload", refusal.detail)
        return self._render(source=source)

    def show(self, digest: str) -> HttpResponse:
        comparison, table = self._open(digest)
        data, foreseen = data_of(comparison), {}
        form = self._form(data, table, is_draft=not comparison.models)
        if self.may_run and form.is_valid():
            try:
                forecast = forecast_iteration(self.actor, self.project, digest, _MANIFEST)
            except Refusal as refusal:
                form.blame(refusal)
            else:
                outlays = list(filter(None, [*forecast["by_variant"], forecast["judge"]]))
                foreseen = {"comparison": comparison, "forecast": forecast, "outlays": outlays}
        return self._edit(digest, table, SourceForm(data), form, **foreseen)

    def take(self, shown: str) -> HttpResponse:
        data, source = self.request.POST, SourceForm(self.request.POST, self.request.FILES)
        digest, pressed = self._with_rows_from(source, shown), data.get("do")
        comparison, table = self._open(digest)
        form = self._form(data, table, is_draft=pressed in _EDITS)
        if source.is_valid() and form.is_valid():
            try:
                return self._act(pressed, form.applied_to(comparison), table, shown)
            except Refusal as refusal:
                form.blame(refusal)
        source = source if source.errors else SourceForm(data_of(comparison))
        return self._edit(digest, table, source, form)

    def _with_rows_from(self, source: SourceForm, digest: str) -> str:
        """The same Snapshot, unless other rows were asked for and can be read."""
        if not source.is_valid():
            return digest
        shown, content = saving.open_comparison(self.project, digest)
        place = source.cleaned_data["sheet"], source.cleaned_data["header_row"]
        try:
            if source.cleaned_data["upload"]:
                return self._draft(*source.uploaded(), None, None)
            if place != (shown.sheet, shown.header_row):
                return self._draft(shown.file, content, *place)
        except Refusal as refusal:
            source.add_error(None, refusal.detail)
        return digest

    def _draft(self, file: str, content: bytes, sheet: str | None, header_row: int | None) -> str:
        table = Table.read(file, content, sheet, header_row)
        return self._save(Comparison(table.file, header_row=header_row), table)

    def _open(self, digest: str) -> tuple[Comparison, Table]:
        saved, content = saving.open_comparison(self.project, digest)
        return saved, Table.read(saved.file, content, saved.sheet, saved.header_row)

    def _act(
        self, pressed: str | None, comparison: Comparison, table: Table, forecast_for: str
    ) -> HttpResponse:
        digest = self._save(comparison, table)
        if pressed == "download":
            forecast_iteration(self.actor, self.project, digest, _MANIFEST)  # To check it.
            headers = {"Content-Disposition": content_disposition_header(True, "comparison.zip")}
            return HttpResponse(
                saving.archive_of(comparison, table), "application/zip", headers=headers
            )
        if pressed == "try" or (pressed == "run" and digest == forecast_for):
            trial = pressed == "try"
            started = saving.start_comparison(self.actor, self.project, digest, trial=trial)
            return redirect(f"{started.get_absolute_url()}#")  # Or the form's anchor would stay.
        return self._reopen(digest, f"{'&changed' * (pressed == 'run')}#forecast")

    def _save(self, comparison: Comparison, table: Table) -> str:
        return saving.save_comparison(self.actor, self.project, comparison, table)

    def _reopen(self, digest: str, more: str = "") -> HttpResponse:
        return redirect(
            f"{reverse('new-comparison', args=[self.project.name])}?snapshot={digest}{more}"
        )

    def _form(self, data: QueryDict, table: Table, *, is_draft: bool) -> ComparisonForm:
        return ComparisonForm(data, table.sheet, self.catalogue, is_draft=is_draft)

    def _edit(
        self, digest: str, table: Table, source: SourceForm, form: ComparisonForm, **more: Any
    ) -> HttpResponse:
        source.describe(table.sheet)
        return self._render(snapshot=digest, table=table, source=source, form=form, **more)

    def _render(self, **context: Any) -> HttpResponse:
        context |= {
            "project": self.project,
            "may_run": self.may_run,
            "providers": self.catalogue.providers,
            "trial_rows": TRIAL_ROWS,
        }
        return render(self.request, "iterations/comparison.html", context)
