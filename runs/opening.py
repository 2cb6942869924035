"""Opening a Run once its Keys are known: reuse what holds, and hand the rest to the scheduler."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.utils import timezone

from runs.agents.conversation import Budget
from runs.agents.review.brief import brief_of
from runs.artifacts.model import AgentProfile, ConvergeProfile, Eval
from runs.artifacts.problems import InvalidDeclarations
from runs.convergence.rules.findings import digest
from runs.convergence.rules.settings import BUDGETS
from runs.database import insert_many
from runs.errors import Forbidden
from runs.models import Cover, Notice, Receipt, Request, Run, Topic
from runs.models.receipts import Stub
from runs.models.requests import UNSCHEDULED
from runs.models.workers import News
from runs.options import RunOptions
from runs.planning import Planned
from runs.projects.models import Role
from runs.reports.forecast import NOT_SELECTED
from runs.reports.gate import gate_of
from runs.reuse import Need, Reuse, homes_of, work_for
from runs.snapshots.folders import store_folders
from runs.snapshots.store import Store
from runs.states import ErrorCode, Kind, RequestStatus, RunStatus, Verdict, overall

IGNORED = " If it is on disk, it is ignored: a Snapshot leaves out what git would."
_CHANGED = "prepared", "reused", "reused_count", "status", "ended_at"


class Opening:
    """Worked out before any transaction begins, so that no lock is held while it is."""

    def __init__(self, run: Run, planned: Planned, printed: Mapping[str, str]) -> None:
        self.run, self.printed = run, printed
        self.plan, self.scope = planned
        self.options = RunOptions(**run.options)
        keys = self.scope.keys(printed)
        self.reuse = Reuse.of(run)
        newest = self.reuse.newest(list(map(Need, keys, homes_of(planned))))
        self.reused: dict[int, Stub] = {}
        self.covers: dict[str, dict[str, Any]] = {}
        self.rows: list[dict[str, Any]] = []
        to_force = self.scope.explicit if self.options.force else {run.retried}
        for position, (declared, stub) in enumerate(zip(self.scope.evals, newest, strict=True)):
            key, forced = keys[position], declared.id in to_force
            if stub and not stub.revocation and not forced:
                self.reused[position] = stub
            else:
                self.rows.append(self._row(position, declared, key, stub, forced))
        if self.rows:
            self._tell_stale_from_unreviewed()
            # `status` and reviewers compare these with later ones.
            covers = [each["digest"] for each in self.covers.values()]
            store_folders(Store(run.project_id), self.scope.own_trees(self.covers), covers)

    def commit(self) -> None:
        """Call it in a transaction that has created or locked the Run."""
        assert transaction.get_connection().in_atomic_block
        run = self.run
        run.prepared, run.reused_count = True, len(self.reused)
        run.reused = [
            self.reused[at].id if at in self.reused else 0 for at in range(run.eval_count)
        ]
        # In one order, so that two Runs of the same content cannot deadlock.
        covers = sorted(self.covers.values(), key=itemgetter("digest"))
        insert_many(Cover, covers, "ON CONFLICT DO NOTHING")
        insert_many(Request, self.rows)
        if any(row["status"] == RequestStatus.QUEUED for row in self.rows):
            Notice.post(News.RUN_OPENED, run=run.id)
        else:
            run.status, run.ended_at = self._final_status(), timezone.now()
        run.save(update_fields=_CHANGED)
        Topic.touch([Topic.of_project(run.project_id), Topic.of_run(run.id)])

    def _final_status(self) -> RunStatus:
        if self.rows or self.scope.unreviewed:
            return gate_of(self.run)["status"]
        return overall(map(RunStatus, {stub.verdict for stub in self.reused.values()}))

    def _row(
        self, position: int, declared: Eval, key: str | None, stub: Stub | None, forced: bool
    ) -> dict[str, Any]:
        run, opinion = self.run, declared.kind is not Kind.RUNTIME
        may_overrule = run.role >= Role.MAINTAINER or not opinion
        is_red = stub and not stub.revocation and stub.verdict == Verdict.RED
        if forced and is_red and not may_overrule:
            raise Forbidden(f"{declared.id} is RED. Only a maintainer may force a new try at it.")
        request_id = run.request_id(position)
        # People are never asked the same thing twice at once. Nor is a model by a member, whose
        # second try would overrule a RED that came first.
        shared = key and not (forced and may_overrule and declared.kind is not Kind.HUMAN)
        criteria, history = self.scope.criteria(declared), self.reuse.history.get(key)
        work = work_for(run.project_id, key or "", criteria, trusted=run.trusted)
        return {
            "id": request_id,
            "run_id": run.id,
            "position": position,
            "eval": declared.id,
            "kind": declared.kind.value,
            "key": key or "",
            "work": work if shared else request_id,
            "selected": declared.id in self.scope.selected,
            "forced_past": (history[0].id if history else 0) if forced else None,
            "revision": UNSCHEDULED,
            "title": declared.title,
            "mutex": declared.mutex,
            "criteria": criteria,
            "covers": [self._cover(name) for name in declared.named],
            "runs_on": "",
            "provider": "",
            "allowance": "",
            "job": None,
            "status": RequestStatus.QUEUED.value,
            "error_code": "",
            "reason": "",
        } | self._start(declared)

    def _cover(self, name: str) -> str:
        if name not in self.covers:
            self.covers[name] = Cover.row(self.run.project_id, self.scope.cover(name, self.printed))
        return str(self.covers[name]["digest"])

    def _start(self, declared: Eval) -> dict[str, Any]:
        """What a Request needs in order to start, or why it never will."""
        if declared.id not in self.scope.selected:
            return {"status": RequestStatus.UNREVIEWED.value, "reason": NOT_SELECTED}
        if declared.kind in self.options.reuse_only:
            reason = f"It has no Receipt, and --reuse-only names {declared.kind}."
            return {"status": RequestStatus.STALE.value, "reason": reason}
        if declared.kind is Kind.HUMAN:
            return {}
        try:
            return self._job(declared)
        except InvalidDeclarations as invalid:
            hint = IGNORED if any(problem.missing for problem in invalid.problems) else ""
            return _error(ErrorCode.PREPARATION_FAILED, invalid.detail + hint)

    def _job(self, declared: Eval) -> dict[str, Any]:
        """The columns that tell a worker what to do."""
        profile = declared.profile
        if not isinstance(profile, AgentProfile):
            command = self.scope.command(declared, self.printed)
            runs_on = command.runs_on or ""
            return {"job": command, "allowance": str(command.timeout_ms), "runs_on": runs_on}
        brief = brief_of(self.plan, self.scope, declared, self.printed)
        budget = Budget(profile.timeout_ms, profile.max_tokens, profile.max_tool_calls)
        own_money = self.run.id if self.options.max_cost_usd is not None else None
        columns: dict[str, Any] = {
            "provider": profile.backend,
            "job": {"brief": brief, "budget": budget},
            "allowance": " ".join(map(str, (*budget, own_money))),
        }
        if isinstance(profile, ConvergeProfile):
            settings = profile.settings.as_json()
            caps = columns["job"]["caps"] = {name: settings[name] for name in BUDGETS}
            columns["allowance"] += f" {digest(caps)}"
        return columns

    def _tell_stale_from_unreviewed(self) -> None:
        unselected = [row for row in self.rows if not row["selected"]]
        receipts = Receipt.objects.filter(project_id=self.run.project_id)
        judged = receipts.latest_of((row["eval"] for row in unselected), lane=None)
        for row in unselected:
            if row["eval"] in judged:
                row["status"] = RequestStatus.STALE.value


def fail_to_open(run_id: str, cause: str) -> None:
    with transaction.atomic():
        run = Run.objects.unprepared().select_for_update(no_key=True).filter(pk=run_id).first()
        if run:
            run.status, run.error, run.ended_at = RunStatus.ERROR, cause, timezone.now()
            run.save(update_fields=["status", "error", "ended_at"])
            Topic.touch([Topic.of_project(run.project_id), Topic.of_run(run.id)])


def _error(code: ErrorCode, reason: str) -> dict[str, str]:
    return {"status": RequestStatus.ERROR.value, "error_code": code.value, "reason": reason}
