"""One attempt at a converge Eval, from its stored Request to a Judgment."""

import asyncio
from functools import partial

from django.utils import timezone

from runs.agents.conversation import Budget, Failure
from runs.agents.review.brief import runs_commands
from runs.agents.review.prompt import instruction_of
from runs.agents.review.verdict import Judgment
from runs.agents.reviewing import Assignment
from runs.agents.switchboard import Switchboard
from runs.agents.tools.kit import Kit
from runs.agents.tools.reach import Reach, View
from runs.agents.tools.text import file_name
from runs.agents.tools.toolbox import Toolbox
from runs.convergence.asking import Terms, Workbench
from runs.convergence.endings import in_brief, survivors_of
from runs.convergence.memory import TRUSTED
from runs.convergence.models import Convergence, Status
from runs.convergence.places import Places
from runs.convergence.rules.findings import Severity, digest
from runs.convergence.rules.items import MOST_ITEMS
from runs.convergence.rules.settings import NAMES, Settings, read_settings
from runs.convergence.sitting import Sitting, find_models
from runs.convergence.sources import assets_among, items_for, listed
from runs.models import Receipt, Request
from runs.models.columns import new_id
from runs.projects.models import Role
from runs.projects.secrets import values_to_mask
from runs.snapshots.store import Store
from runs.states import ErrorCode, Verdict
from runs.trees.tree import Entry


async def judge(board: Switchboard, assignment: Assignment) -> Judgment:
    sitting = await asyncio.to_thread(prepare, board, assignment)
    if sitting.convergence.is_open:  # An earlier attempt may have died just after it ended.
        await sitting.sit()
    return await asyncio.to_thread(_judgment, sitting.convergence.pk)


def prepare(board: Switchboard, assignment: Assignment) -> Sitting:
    requests = Request.objects.select_related("run__lane").defer("run__reused")
    request = requests.get(pk=assignment.request)
    run, criteria, store = request.run, request.criteria, Store(request.run.project_id)
    given = {name: criteria[name] for name in NAMES if name in criteria} | request.job["caps"]
    settings = read_settings(given | {"model": f"{criteria['backend']}/{criteria['model']}"})
    models = find_models(settings, criteria["reasoning"])
    reach = Reach(Kit.from_json(request.job["brief"]), dict(request.inputs), store)
    target = reach.views[reach.kit.named[0]]
    assets = assets_among(target.files, store)
    files = _files_of(target, set(assets), settings)
    items, forced = items_for(files, store), request.forced_past is not None

    convergence, _ = Convergence.objects.get_or_create(
        execution_id=assignment.execution,
        defaults={
            "id": new_id("conv"),
            "project_id": run.project_id,
            "submitter_id": run.submitter_id,
            "settings": settings.as_json(),
            "items": list(files.items()),
            "item_count": len(files),
            "not_examined": assets,
            "eval": request.eval,
            "folder": target.folder,
            "red_at": criteria["red_at"],
            "criteria": digest(criteria),
            "forced": forced,
            "afresh": forced and run.role >= Role.MAINTAINER,
            "created_at": timezone.now(),
        },
    )
    readable = {
        target.shown(path): e.ref for path, e in (reach.everything() | target.files).items()
    }
    bench = Workbench(
        partial(Toolbox, reach, partial(board.run_tool, run.rights)),
        # A path that is not known is never unchanged.
        lambda seen: {path: readable.get(path, "") for path in map(target.shown, seen)},
    )
    budget = Budget(*request.job["budget"])
    # Commands need its worker's label and toolchain, and must end before its mutex is let go.
    stays = runs_commands(request.job["brief"]) or bool(request.runs_on or request.mutex)
    account = assignment.account(run, values_to_mask(run.rights))
    terms = Terms(models, account, budget, instruction_of(criteria), bench, spreads=not stays)
    return Sitting(
        board,
        convergence,
        Convergence.objects.filter(execution__attempt=assignment.attempt),
        settings,
        Places(items, convergence.folder, readable),
        terms.charged_to(convergence, settings),
        _previous(request),
    )


def _files_of(target: View, assets: set[str], settings: Settings) -> dict[str, Entry]:
    """By the paths that its tools use, which do not depend on where the Artifact lies."""
    files = {target.shown(path): e for path, e in target.files.items() if path not in assets}
    if not any(entry.size or not entry.is_file for entry in files.values()):
        cause = f"{target.name} has no text to judge. Ignored and binary files are left out."
        raise Failure(ErrorCode.PREPARATION_FAILED, cause)
    if (count := len(files)) > MOST_ITEMS:
        cause = f"{target.name} has {count:,} files, and a Convergence takes {MOST_ITEMS:,}."
        raise Failure(ErrorCode.PREPARATION_FAILED, cause)
    if (calls := count * settings.producers_per_item) > settings.max_calls:
        cause = f"Its files need at least {calls:,} calls; max_calls is {settings.max_calls:,}."
        raise Failure(ErrorCode.PROVIDER_BUDGET_EXCEEDED, cause)
    return files


def _previous(request: Request) -> Convergence | None:
    run = request.run
    alike = Receipt.objects.filter(project=run.project_id, criteria=request.criteria)
    latest = alike.latest_of([request.eval], run.lane.name if run.lane else None)
    return Convergence.objects.filter(TRUSTED, execution__receipt__in=latest.values()).first()


def _judgment(convergence_id: str) -> Judgment:
    """From what was stored, so that a Receipt and its Convergence cannot disagree."""
    ended = Convergence.objects.defer("items").get(pk=convergence_id)
    if ended.status != Status.JUDGED:
        raise Failure(_error_code(ended), f"{ended} ended as {ended.outcome}. {ended.error}")
    survivors = [in_brief(each, ended) for each in survivors_of(ended)]
    red_at = Severity(ended.red_at)
    grave = sum(Severity(each["severity"]).reaches(red_at) for each in survivors)
    fields = {"convergence": ended.pk, "outcome": ended.outcome, "findings": survivors}
    comment = f"Surviving Findings: {len(survivors):,}. At {red_at} or above: {grave:,}."
    if ended.fixed:
        comment += f" Fixed: {len(ended.fixed):,}."
    if ended.not_examined:
        fields["not_examined"] = ended.not_examined
        comment += f" Not examined (binary): {listed([*map(file_name, ended.not_examined)])}."
    return Judgment(Verdict.RED if grave else Verdict.GREEN, fields, comment)


def _error_code(ended: Convergence) -> ErrorCode:
    """A bad key stops the Eval's `backend` for its whole Run, so another's must not read as one."""
    code, backend = ErrorCode(ended.error_code), ended.settings["model"].partition("/")[0]
    if code in (ErrorCode.AUTHENTICATION, ErrorCode.QUOTA):
        own = ended.answers.filter(error_code=code, model__startswith=f"{backend}/")
        return code if own.exists() else ErrorCode.PROVIDER_ERROR
    return code
