"""Starting and cancelling Convergences, and dismissing their Findings."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.actions.receipts import revoke_receipt
from runs.agents.providers import HOW_TO_ADD
from runs.agents.strict_json import storable
from runs.auditlog.entries import Event, record
from runs.convergence.endings import break_off
from runs.convergence.memory import Dismissals
from runs.convergence.models import Convergence, Dismissal, Ruling
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.items import items_of
from runs.convergence.rules.results import Fate
from runs.convergence.rules.settings import InvalidSettings, Settings, read_settings
from runs.convergence.tasks import run_convergence
from runs.database import after_commit
from runs.errors import Conflict, Forbidden, NotFound, Refusal
from runs.models import Provider, Receipt
from runs.models.columns import new_id
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.states import OPEN_EXECUTION, ErrorCode, Verdict

LONGEST_REASON = 10_000
_BUILT_IN = {"openai", "anthropic"}
"""They need only a key, which a worker may have although this process has none."""


def check_providers(settings: Settings) -> Settings:
    """Raises InvalidSettings for each setting that names a provider which no worker can know."""
    known, problems = Provider.objects.known(), {}
    for name in settings.models:
        if (provider := name.partition("/")[0]) not in known.keys() | _BUILT_IN:
            lists = ("producer_models", "adversary_models")
            key = next((each for each in lists if name in getattr(settings, each)), "model")
            others = f"The known ones are: {', '.join(sorted(known))}." if known else HOW_TO_ADD
            problems[key] = f'There is no provider "{provider}". {others}'
    if problems:
        raise InvalidSettings(problems)
    return settings


def start_convergence(
    actor: Actor, project: Project, items: Sequence[Any], settings: Mapping[str, Any]
) -> Convergence:
    """`items` are any JSON values. Raises InvalidSettings, or another Refusal."""
    actor.require(project, Role.MEMBER, "start a Convergence")
    convergence = Convergence(
        id=new_id("conv"),
        project=project,
        submitter=actor.user,
        settings=check_providers(read_settings(settings)).as_json(),
        items=[item.value for item in items_of(items)],
        item_count=len(items),
        created_at=timezone.now(),
    )
    with transaction.atomic(durable=True):
        convergence.save(force_insert=True)
        convergence.announce()
        # If this is lost, the sweep finds a Convergence that nobody holds.
        after_commit(run_convergence, convergence.pk)
    return convergence


def may_cancel(actor: Actor, convergence: Convergence) -> bool:
    """An Eval's is stopped by cancelling the Runs that want it."""
    needed = Role.MEMBER if convergence.submitter_id == actor.user.pk else Role.MAINTAINER
    return not convergence.eval and actor.has_role(convergence.project, needed)


def cancel_convergence(actor: Actor, convergence: Convergence) -> None:
    """Cancelling one that has ended does nothing."""
    actor.require(convergence.project, Role.MEMBER, "cancel a Convergence")
    if convergence.eval and convergence.is_open:
        raise Conflict(f"{convergence} judges {convergence.eval}. Cancel its Run instead.")
    if not (convergence.eval or may_cancel(actor, convergence)):
        raise Forbidden(f"Only its submitter or a maintainer may cancel {convergence}.")
    chosen = Convergence.objects.standalone().filter(pk=convergence.pk)
    break_off(chosen, ErrorCode.CANCELLED, f"Cancelled by {actor.user}.", cancelled_by=actor.user)


def may_dismiss(actor: Actor, convergence: Convergence) -> bool:
    return not convergence.is_open and actor.has_role(convergence.project, Role.MAINTAINER)


@transaction.atomic
def dismiss_finding(actor: Actor, convergence: Convergence, finding_id: str, reason: str) -> None:
    """A RED that this leaves without a cause is revoked, so that the next Run judges again."""
    ruling = _ruling_for(actor, convergence, finding_id, "dismiss a Finding")
    if not (reason := storable(reason).strip()) or len(reason) > LONGEST_REASON:
        raise Refusal(
            f"Say why the Finding is dismissed, in {LONGEST_REASON:,} characters at most."
        )
    for earlier in Dismissals(convergence).covering(ruling.subject, ruling.severity):
        raise Conflict(f"{earlier.author} has already dismissed it: {earlier.reason}")
    if ruling.fate not in (Fate.SURVIVED, Fate.DISMISSED):
        raise Conflict(f"Only a survivor can be dismissed, and this Finding is {ruling.fate}.")
    dismissal = Dismissal.objects.create(
        project=convergence.project,
        eval=convergence.eval,
        originals=_originals(convergence, finding_id),
        reason=reason,
        author=actor.user,
        **{name: getattr(ruling, name) for name in ("source", "subject", "severity", "finding")},
    )
    _record(Event.FINDING_DISMISSED, actor, convergence, ruling, reason=reason)
    dismissals = Dismissals(convergence)
    for receipt in _receipts_with(dismissal, Fate.SURVIVED).filter(verdict=Verdict.RED):
        causes = _grave(receipt.execution.convergence, Fate.SURVIVED)
        if all(dismissals.covering(each.subject, each.severity) for each in causes):
            _reopen(actor, receipt, f"Each Finding that made it RED was dismissed. Last: {reason}")
    convergence.change(Convergence.objects.all())


@transaction.atomic
def undo_dismissal(actor: Actor, convergence: Convergence, finding_id: str) -> None:
    """Each GREEN that rested on it is revoked."""
    ruling = _ruling_for(actor, convergence, finding_id, "undo a dismissal")
    if not (undone := Dismissals(convergence).covering(ruling.subject, ruling.severity)):
        raise Conflict("This Finding is not dismissed.")
    _record(Event.FINDING_RESTORED, actor, convergence, ruling)
    for dismissal in undone:
        dismissal.undone_by, dismissal.undone_at = actor.user, timezone.now()
        dismissal.save(update_fields=["undone_by", "undone_at"])
        for receipt in _receipts_with(dismissal, Fate.DISMISSED).filter(verdict=Verdict.GREEN):
            excused = _grave(receipt.execution.convergence, Fate.DISMISSED)
            if any(each.subject in dismissal.subjects for each in excused):
                title = dismissal.finding["title"]
                _reopen(actor, receipt, f"It rested on a dismissal that was undone: {title}")
    convergence.change(Convergence.objects.all())


def _ruling_for(actor: Actor, convergence: Convergence, finding_id: str, deed: str) -> Ruling:
    """Also waits until no other dismissal is changing, and no Convergence is ending."""
    actor.require(convergence.project, Role.MAINTAINER, deed)
    Dismissal.objects.locked(convergence)
    if convergence.is_open:
        raise Conflict(f"{convergence} has not ended yet.")
    if ruling := convergence.rulings.filter(finding_id=finding_id).first():
        return ruling
    if any(each["id"] == finding_id for each in convergence.state.get("findings", ())):
        raise Conflict(f"{convergence} was broken off, and keeps no record to dismiss.")
    raise NotFound(f"{convergence} has no Finding {finding_id}.")


def _record(
    event: Event, actor: Actor, convergence: Convergence, ruling: Ruling, **details: object
) -> None:
    where = {"eval": convergence.eval, "convergence": convergence.pk}
    record(event, actor, convergence.project, ruling.finding["title"], **where, **details)


def _originals(convergence: Convergence, finding_id: str) -> list[str]:
    """A later panel starts again from the words that a survivor refined."""
    lineage = [finding_id]
    for refined in lineage:
        findings = (each for each in convergence.state["findings"] if each["id"] not in lineage)
        lineage += [each["id"] for each in findings if each["replaced_by"] == refined]
    originals = convergence.rulings.filter(finding_id__in=lineage[1:])
    return list(originals.values_list("subject", flat=True))


def _receipts_with(dismissal: Dismissal, fate: Fate) -> QuerySet[Receipt]:
    """Those that hold, of the Convergences in which the dismissal's Finding had this fate."""
    rulings = Ruling.objects.filter(
        source=dismissal.source, subject__in=dismissal.subjects, fate=fate
    )
    affected = Convergence.objects.filter(
        project=dismissal.project_id, eval=dismissal.eval, pk__in=rulings.values("convergence")
    )
    if pending := affected.filter(execution__state__in=OPEN_EXECUTION).light().first():
        raise Conflict(
            f"The verdict of {pending}, which has this Finding, is not a Receipt yet. "
            "Try again once its Run has recorded or dropped it."
        )
    return Receipt.objects.filter(execution__convergence__in=affected, revocation=None)


def _grave(convergence: Convergence, fate: Fate) -> QuerySet[Ruling]:
    severities = [each for each in Severity if each.reaches(Severity(convergence.red_at))]
    return convergence.rulings.filter(fate=fate, severity__in=severities)


def _reopen(actor: Actor, receipt: Receipt, reason: str) -> None:
    revoke_receipt(actor, receipt, reason)
    receipt.execution.convergence.change(Convergence.objects.all(), reopened=True)
