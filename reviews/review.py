"""One sign-off, or all the files of an `each` in one Run, as one person sees it."""

from functools import cached_property
from typing import NamedTuple, Self

from django.db.models import Q
from django.utils import timezone

from reviews.models import Draft
from reviews.policy import Person, Standing, foremost, obstacle
from reviews.signoffs import (
    Holder,
    Signoff,
    acting_in,
    askers,
    holders,
    pending_approvals,
    people,
    signoff_of,
)
from runs.artifacts.model import HumanProfile, family_of, file_of
from runs.errors import Conflict, Forbidden, Refusal
from runs.lookups import Located
from runs.models import Request
from runs.models.requests import RequestQuerySet
from runs.models.signoffs import Claim, Signer, Submission, lock_signoffs
from runs.projects.access import Actor
from runs.projects.models import User
from runs.states import ErrorCode, ExecutionState, Kind, RequestStatus
from runs.trees.tree import join


class Member(NamedTuple):
    """One Key that waits. A review has one, or with `each` one for every unapproved file."""

    request: Request
    path: str
    """With `each`, its file in the Snapshot. Otherwise empty."""
    signoff: Signoff
    askers: set[int]
    standing: Standing

    @property
    def execution(self) -> str:
        assert self.request.execution_id
        return self.request.execution_id


class Review:
    """It reads each thing once, so make a new one after an action."""

    def __init__(self, actor: Actor, located: Located) -> None:
        self.actor, self.located, self.run = actor, located, located.run
        self.project = self.run.project
        self.id = self.run.request_id(located.position)
        row = located.row
        eval_id, _, kind = (
            (row.eval, row.title, row.kind) if row else self.run.agenda.evals[located.position]
        )
        self.kind = Kind(kind)
        self.family = family_of(eval_id)
        self.is_each = eval_id != self.family
        self.lane = self.run.lane.scheduler_name if self.run.lane else self.run.id

    @cached_property
    def person(self) -> Person:
        return acting_in(self.actor, [self.project])[self.project.pk]

    @cached_property
    def requests(self) -> list[Request]:
        """Those of its family in the Run, in any state. Reused results have none."""
        found = self.run.requests.filter(_in_family(self.family), kind=Kind.HUMAN)
        # LIKE ignores case on SQLite.
        exact = (each for each in found.order_by("position") if family_of(each.eval) == self.family)
        return Request.with_inputs(exact)

    def lock(self) -> Self:
        """Call it first, in a transaction. Its members then stay as they are until that ends."""
        states = lock_signoffs(set(self._deferred.values_list("execution", flat=True)))
        self._open = {pk for pk, state in states.items() if state == ExecutionState.WAITING_HUMAN}
        return self

    @property
    def _deferred(self) -> RequestQuerySet:
        return self.run.requests.deferred().filter(_in_family(self.family))

    @cached_property
    def _open(self) -> set[str]:
        return set(self._deferred.waiting_for_people().values_list("execution", flat=True))

    @cached_property
    def members(self) -> list[Member]:
        deferred = (each for each in self.requests if each.status == RequestStatus.DEFERRED)
        waiting = [each for each in deferred if each.execution_id in self._open]
        if not waiting:
            return []
        executions, works = self._deferred.values("execution"), self._deferred.values("work")
        claims = holders(Claim.objects.held(timezone.now()).filter(execution__in=executions))
        pending = pending_approvals(Submission.objects.pending().filter(work__in=works))
        asking, members = askers(each.work for each in waiting), []
        for request in waiting:
            own = asking.get(request.work, set())
            signoff = signoff_of(
                HumanProfile.of(request.criteria),
                claims.get(request.execution_id or "", ()),
                pending.get(request.work, ()),
                own if self.project.forbid_self_approval else (),
            )
            standing = signoff.standing_of(self.person)
            members.append(Member(request, path_of(request), signoff, own, standing))
        return members

    @cached_property
    def answerable(self) -> list[Member]:
        """The members that this person has claimed, or could."""
        return [each for each in self.members if each.standing.may_answer]

    @cached_property
    def standing(self) -> Standing:
        return foremost({each.standing for each in self.members})

    @property
    def policy(self) -> HumanProfile:
        return HumanProfile.of(self.requests[0].criteria if self.requests else {})

    @cached_property
    def claims(self) -> list[Holder]:
        """Each person once."""
        held = [holder for each in self.members for holder in each.signoff.claims]
        return list({holder.user: holder for holder in held}.values())

    @cached_property
    def answered_by(self) -> list[str]:
        """Those whose approval counts for every file that waits."""
        names = [[one.person.name for one in each.signoff.approvals] for each in self.members]
        return [name for name in names[0] if all(name in each for each in names)] if names else []

    @cached_property
    def answers(self) -> dict[str, list[Signer]]:
        """By Request, the answers so far. Nobody sees any before their own is among them."""
        seen = {
            approval.submission: each.request.pk
            for each in self.members
            if each.standing is Standing.ANSWERED
            for approval in each.signoff.approvals
        }
        found = Submission.objects.select_related("author").in_bulk(seen)
        answers: dict[str, list[Signer]] = {}
        for submission, request in seen.items():
            answers.setdefault(request, []).append(found[submission].report())
        return answers

    @property
    def is_own(self) -> bool:
        """Whether a GREEN from this person would be marked as self-approved."""
        return any(self.person.id in each.askers for each in self.answerable)

    @cached_property
    def shortfall(self) -> int:
        """How many more people would have to be eligible for it ever to pass."""
        if not self.members:
            return 0
        users = User.objects.filter(Q(memberships__project=self.project) | Q(is_superuser=True))
        everyone = people({(self.project.pk, pk) for pk in users.values_list("pk", flat=True)})
        policy = self.policy
        eligible = min(
            sum(not obstacle(policy, person, barred) for person in everyone.values())
            for barred in {frozenset(each.signoff.barred) for each in self.members}
        )
        return max(policy.approvals - eligible, 0)

    @cached_property
    def successor(self) -> str | None:
        """If any of it was superseded, the Lane's newest Request in its place."""
        if not (self.run.lane_id and ErrorCode.SUPERSEDED in {r.error_code for r in self.requests}):
            return None
        newer = Request.objects.filter(
            _in_family(self.family),
            run__lane=self.run.lane_id,
            run__created_at__gt=self.run.created_at,
            kind=Kind.HUMAN,
            execution__isnull=False,
        )
        listed = newer.order_by("-run__created_at", "position").values_list("pk", "eval")
        return next((pk for pk, name in listed.iterator() if family_of(name) == self.family), None)

    @cached_property
    def draft(self) -> Draft:
        """Unsaved if there is none. Its `request` may be one of an earlier Run of the Lane."""
        names = {"user": self.actor.user, "lane": self.lane, "family": self.family}
        return Draft.objects.filter(**names).first() or Draft(**names)

    @property
    def why_not(self) -> str:
        """Empty if this person may answer."""
        return "" if self.standing.may_answer else self.refusal().detail

    def refusal(self, request_id: str | None = None) -> Refusal:
        """Why this person cannot submit one of its Requests, or by default any."""
        members = [each for each in self.members if request_id in (None, each.request.pk)]
        standing = foremost({each.standing for each in members})
        match standing:
            case Standing.CLAIMED | Standing.OPEN:
                return Conflict("Claim this sign-off before you submit it.", code="not_claimed")
            case Standing.TAKEN:
                names = list({one.name: 0 for each in members for one in each.signoff.claims})
                have = "has" if len(names) == 1 else "have"
                return Conflict(f"{', '.join(names)} {have} claimed this sign-off.", code="claimed")
            case Standing.ANSWERED:
                return Conflict("You have answered. It now waits for others.", code="answered")
            case Standing.OWN_RUN:
                cause = f"A Run of yours asks for this, and {self.project} forbids self-approval."
                return Forbidden(cause, code="self_approval")
            case Standing.NOT_ASKED:
                asked = ", ".join(self.policy.reviewers)
                return Forbidden(f"This sign-off is for {asked}.", code="not_a_reviewer")
            case Standing.VIEWER:
                return Forbidden(f"Only a member of {self.project} may sign off.")
            case Standing.CLOSED:
                return Conflict(self._why_closed(request_id or self.id), code="not_waiting")

    def _why_closed(self, name: str) -> str:
        request = next((each for each in self.requests if each.pk == name), None)
        if self.kind != Kind.HUMAN:
            return f"{name} is not a sign-off."
        if request is None:
            state = (
                "already has a verdict" if self.run.prepared else "is not waiting for anyone yet"
            )
            return f"{name} {state}."
        if request.status != RequestStatus.DEFERRED or not request.execution:
            state = f"It is {request.status}. {request.reason}".strip()
            return f"{name} is not waiting for anyone. {state}"
        if request.execution.state == ExecutionState.JUDGED:
            return f"{request.execution.receipt.author} has already submitted it."
        return "This sign-off has been withdrawn."


def _in_family(family: str) -> Q:
    return Q(eval=family) | Q(eval__startswith=f"{family}:")


def path_of(request: Request) -> str:
    """With `each`, the path in the Snapshot of the file that it is about. Otherwise empty."""
    file = file_of(request.eval)
    return join(request.inputs[request.eval.partition("/")[0]][1], file) if file else ""
