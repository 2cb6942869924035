"""New comparison: from a spreadsheet to a live Iteration, on one page."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from msgspec.structs import replace

from runs.errors import Refusal
from runs.iterations.actions import forecast_iteration
from runs.iterations.comparisons import saving
from runs.iterations.comparisons.catalogue import catalogue_of
from runs.iterations.comparisons.comparison import TRIAL_ROWS, Comparison
from runs.iterations.comparisons.forms import ComparisonForm, SourceForm, data_of
from runs.iterations.comparisons.saving import Table
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.views.common import form_page

_EDITS = "read", "add"
"""The buttons that only change the page."""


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
                given = source.cleaned_data
                table = Table.read(*source.uploaded(), given["sheet"], given["header_row"])
                draft = Comparison(table.file, given["sheet"], given["header_row"])
                return self._reopen(self._save(draft, table))
            except Refusal as refusal:
                source.add_error("upload", refusal.detail)
        return self._render(source=source)

    def show(self, digest: str) -> HttpResponse:
        comparison, content = saving.open_comparison(self.project, digest)
        table = Table.read(comparison.file, content, comparison.sheet, comparison.header_row)
        data, foreseen = data_of(comparison), {}
        form = self._form(data, table, is_draft=not comparison.models)
        if self.may_run and form.is_valid():
            try:
                forecast = forecast_iteration(self.actor, self.project, digest, saving.MANIFEST)
            except Refusal as refusal:
                form.blame(refusal)
            else:
                outlays = list(filter(None, [*forecast["by_variant"], forecast["judge"]]))
                foreseen = {"comparison": comparison, "forecast": forecast, "outlays": outlays}
        return self._edit(digest, table, SourceForm(data), form, **foreseen)

    def take(self, digest: str) -> HttpResponse:
        data, source = self.request.POST, SourceForm(self.request.POST, self.request.FILES)
        shown, content = saving.open_comparison(self.project, digest)
        comparison, table = self._chosen_rows(source, shown, content)
        pressed = data.get("do")
        form = self._form(data, table, is_draft=pressed in _EDITS)
        if comparison is not shown:
            digest = self._save(replace(comparison, models=()), table)  # The file is kept.
        if source.is_valid() and form.is_valid():
            try:
                return self._act(pressed, form.applied_to(comparison), table, data["snapshot"])
            except Refusal as refusal:
                form.blame(refusal)
        if not source.errors:
            source = SourceForm(data_of(comparison))
        return self._edit(digest, table, source, form)

    def _chosen_rows(
        self, source: SourceForm, shown: Comparison, content: bytes
    ) -> tuple[Comparison, Table]:
        """Those that were shown, unless others were asked for and can be read."""
        if source.is_valid():
            file, new = shown.file, content
            sheet, header_row = source.cleaned_data["sheet"], source.cleaned_data["header_row"]
            if source.cleaned_data["upload"]:
                (file, new), sheet, header_row = source.uploaded(), None, None
            try:
                table = Table.read(file, new, sheet, header_row)
            except Refusal as refusal:
                source.add_error(None, refusal.detail)
            else:
                is_same = sheet == shown.sheet and header_row == shown.header_row and new is content
                chosen = replace(shown, file=table.file, sheet=sheet, header_row=header_row)
                return shown if is_same else chosen, table
        return shown, Table.read(shown.file, content, shown.sheet, shown.header_row)

    def _act(
        self, pressed: str | None, comparison: Comparison, table: Table, forecast_for: str
    ) -> HttpResponse:
        digest = self._save(comparison, table)
        if pressed == "download":
            forecast_iteration(self.actor, self.project, digest, saving.MANIFEST)  # To check it.
            headers = {"Content-Disposition": content_disposition_header(True, "comparison.zip")}
            return HttpResponse(
                saving.archive_of(comparison, table), "application/zip", headers=headers
            )
        if pressed == "try" or (pressed == "run" and digest == forecast_for):
            trial = pressed == "try"
            return redirect(saving.start_comparison(self.actor, self.project, digest, trial=trial))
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
