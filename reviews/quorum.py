"""Counting answers, and making the Receipt of each sign-off that they decide."""

from collections.abc import Sequence

from django.utils import timezone

from reviews.review import Member
from runs.database import batches, update_many
from runs.models import Execution, Notice, Receipt
from runs.models.receipts import Judgement, write_receipts
from runs.models.signoffs import Claim, Submission, announce_claims
from runs.models.workers import News
from runs.states import ExecutionState, Verdict

Answered = tuple[Member, Submission]


def void_uncounted(members: Sequence[Member]) -> None:
    """Once another may take its place, an approval that ceased to count must never count again."""
    counted = {approval.submission for each in members for approval in each.signoff.approvals}
    pending = Submission.objects.pending().filter(work__among=[m.request.work for m in members])
    if void := set(pending.values_list("pk", flat=True)) - counted:
        Submission.objects.filter(pk__among=void).update(voided_at=timezone.now())


def count(answered: Sequence[Answered]) -> None:
    """Store one person's new Submissions. Their sign-offs must be locked."""
    members = [member for member, _ in answered]
    void_uncounted(members)
    Submission.objects.bulk_create(submission for _, submission in answered)
    author = answered[0][1].author_id
    claims = Claim.objects.filter(execution__among=[each.execution for each in members])
    (claims.filter(user=author) | claims.lapsed(timezone.now())).delete()
    for decided in batches(each for each in answered if _decides(*each)):
        _decide(decided)
    announce_claims([each.execution for each in members])


def _decides(member: Member, submission: Submission) -> bool:
    signoff = member.signoff
    is_last = len(signoff.approvals) + 1 >= signoff.policy.approvals
    return is_last or submission.verdict == Verdict.RED


def _decide(decided: Sequence[Answered]) -> None:
    executions = [member.execution for member, _ in decided]
    judged = ExecutionState.JUDGED.value
    update_many(
        Execution,
        [{"id": m.execution, "state": judged, "verdict": str(s.verdict)} for m, s in decided],
    )
    Claim.objects.filter(execution__in=executions).delete()
    write_receipts([_judgement(*each) for each in decided])
    receipts = dict(Receipt.objects.filter(execution__in=executions).values_list("execution", "pk"))
    update_many(
        Submission,
        [
            {"id": submission, "receipt_id": receipts[member.execution], "self_approved": own}
            for member, last in decided
            for submission, own in _self_approvals(member, last).items()
        ],
    )
    Notice.objects.bulk_create(
        Notice(
            news=News.SIGNED,
            details={"work": m.request.work, "execution": m.execution, "verdict": s.verdict},
        )
        for m, s in decided
    )


def _self_approvals(member: Member, last: Submission) -> dict[int, bool]:
    """By each Submission of the Receipt, whether it approves a Run of its own author."""
    earlier = {
        each.submission: each.person.id in member.askers for each in member.signoff.approvals
    }
    return earlier | {last.pk: last.verdict == Verdict.GREEN and last.author_id in member.askers}


def _judgement(member: Member, last: Submission) -> Judgement:
    """The Receipt names the Request that its last signer looked at, whichever first asked."""
    verdict = Verdict(last.verdict)
    return Judgement(
        member.execution,
        member.request.pk,
        verdict,
        last.author_id,
        last.fields,
        last.comment,
        self_approved=verdict is Verdict.GREEN and any(_self_approvals(member, last).values()),
    )
