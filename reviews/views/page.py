"""What the review page shows. Each part is read when the template asks: live updates read less."""

from functools import cached_property
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse

from reviews.answers import Comment
from reviews.forms.edits import Values, comments_of, verdict_key
from reviews.forms.signoff import Item, SignoffForm, shown_field
from reviews.policy import Standing
from reviews.review import Review, path_of
from reviews.views.brief import Brief
from reviews.views.cards import Card, Cards, changes_here, version_of
from reviews.views.carrying import Carried, carry
from reviews.views.comparison import NOTHING, Comparison, Rejection
from reviews.views.machines import MachineVerdict, machine_verdicts
from reviews.views.notes import Remark, comments_in, finding_notes
from runs.convergence.reports import survivors_for
from runs.convergence.types import Survivor
from runs.lookups import Located
from runs.models import Receipt, Request
from runs.models.signoffs import Signer, signers_of
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.trees.tree import Entry
from runs.viewers.places import NEW, file_anchor, line_anchor
from runs.views.requests import RequestPage

MOST_FINDINGS = 20


class Objection(NamedTuple):
    rejection: Rejection
    remarks: list[tuple[Remark, str]]
    """Each with its address, unless its file is gone."""


class ReviewPage(RequestPage):
    def __init__(self, request: HttpRequest, actor: Actor, located: Located) -> None:
        super().__init__(request, actor, located)
        self.review = Review(actor, located)
        self.is_posted = request.method == "POST"

    def render(self, template: str, status: int = 200, **more: object) -> HttpResponse:
        return super().render(template, status, review=self.review, **more)

    @cached_property
    def subjects(self) -> list[Request]:
        """Those that wait and the one at this address, or once none waits, all that were asked."""
        review = self.review
        row = self.located.row or (self.receipt.request if self.receipt else None)
        asked = review.requests if self.located.row else []
        found = {each.pk: each for each in [m.request for m in review.members] or asked}
        if row and row.pk not in found:
            found[row.pk] = row
        return list(found.values())

    @cached_property
    def by_path(self) -> dict[str, Request]:
        return {path_of(each): each for each in self.subjects if self.review.is_each}

    @cached_property
    def brief(self) -> Brief:
        return Brief(self.run, self.subjects)

    @cached_property
    def comparison(self) -> Comparison:
        before = self.receipt.pk if self.receipt and not self.review.members else None
        asked = self.request.GET.get("since", "")
        return Comparison(self.store, self.subjects, self.actor.user, asked, before)

    @cached_property
    def may_write(self) -> bool:
        """Someone whose post was refused, or whom another forestalled, still sees their words."""
        standing = self.review.standing
        if standing is Standing.CLOSED and not self.is_posted:
            return self._has_unsent_words
        return self.is_posted or standing.may_answer or standing is Standing.TAKEN

    @property
    def _has_unsent_words(self) -> bool:
        if not self.located.row or not self.review.draft.pk or self.is_inherited:
            return False
        draft = self.review.draft
        return bool(draft.comments or any(Values.of(draft).form.get("comment", ())))

    @cached_property
    def may_run_tools(self) -> bool:
        return self.actor.has_role(self.run.project, Role.MEMBER)

    @cached_property
    def writable(self) -> list[Request]:
        taken = (each for each in self.review.members if each.standing is Standing.TAKEN)
        return [each.request for each in self.review.answerable or taken]

    @cached_property
    def writable_here(self) -> list[Request]:
        """A verdict for the remaining files of an `each` reaches only those on this page."""
        is_whole = not self.review.is_each
        return [each for each in self.writable if is_whole or path_of(each) in self._paths_here]

    @property
    def shown(self) -> str:
        return shown_field(self.writable_here)

    @cached_property
    def left_out(self) -> int:
        """Files that a GREEN covers, and that are neither wholly on this page nor marked viewed."""
        if not self.writable:
            return 0
        viewed, judged = self.review.draft.viewed, set(map(path_of, self.writable_here))
        seen = {card.shown.change.path for card in self.listed if card.shown.complete}
        seen |= self.by_path.keys() - judged
        changes = self.comparison.to_be_read
        return sum(c.path not in seen and viewed.get(c.path) != version_of(c) for c in changes)

    @cached_property
    def form(self) -> SignoffForm | None:
        if not (self.may_write and self.subjects):
            return None
        criteria, values = self.subjects[0].criteria, Values.of(self.review.draft)
        data = self.request.POST if self.is_posted else values.data(self.shown)
        named = set((data.get("shown", "") if self.is_posted else self.shown).split())
        own = values.verdicts if self.review.is_each else {}
        named |= {each.pk for each in self.writable if verdict_key(each) in own}
        items = [
            Item(each.pk, path_of(each), own.get(verdict_key(each)))
            for each in self.review.requests
            if each.pk in named or not self.review.is_each
        ]
        commented = {comment.path for comment in comments_of(self.review.draft).values()}
        return SignoffForm(criteria, data, items, commented, lambda: self.left_out)

    @cached_property
    def verdicts_elsewhere(self) -> dict[str, int]:
        """How many files that are not on this page have each verdict."""
        verdicts = Values.of(self.review.draft).verdicts
        here = {each.pk for each in self.writable_here}
        chosen = [verdicts.get(verdict_key(each)) for each in self.writable if each.pk not in here]
        return {str(each): chosen.count(each) for each in set(filter(None, chosen))}

    @property
    def is_inherited(self) -> bool:
        draft = self.review.draft
        return bool(draft.pk) and all(each.pk != draft.request_id for each in self.review.requests)

    @cached_property
    def own_comments(self) -> dict[str, Carried]:
        """By the name of their field."""
        comments = comments_of(self.review.draft) if self.may_write else {}
        return dict(zip(comments, self._carried(list(comments.values())), strict=True))

    @cached_property
    def objections(self) -> list[Objection]:
        rejections = self.comparison.rejections if self.review.members or not self.receipt else []
        signers = signers_of(each.receipt.pk for each in rejections)
        said = [comments_in(signers.get(each.receipt.pk, [])) for each in rejections]
        remarks = iter(self._published([c for each in said for c in each], of_last_red=True))
        return [
            Objection(rejection, list(islice(remarks, len(own))))
            for rejection, own in zip(rejections, said, strict=True)
        ]

    @cached_property
    def published(self) -> list[tuple[Remark, str]]:
        """The comments that have been submitted on this very version."""
        signers = signers_of(each.pk for each in self.receipts.values()).values()
        answers = [*self.pending_answers, *(signer for each in signers for signer in each)]
        return self._published(comments_in(answers), of_last_red=False)

    @cached_property
    def receipts(self) -> dict[str, Receipt]:
        """By Request, for those that have been decided."""
        waiting = {each.request.pk for each in self.review.members}
        decided = {each.execution_id: each.pk for each in self.subjects if each.pk not in waiting}
        receipts = Receipt.objects.select_related("revocation").defer("criteria", "covers")
        return {decided[r.execution_id]: r for r in receipts.filter(execution__among=decided)}

    @cached_property
    def pending_answers(self) -> list[Signer]:
        """Those that wait for the rest of a quorum, once this person's own is among them."""
        return [signer for each in self.review.answers.values() for signer in each]

    @cached_property
    def survivors(self) -> list[Survivor]:
        """Those in the files that it covers, whichever Artifact's panel raised them."""
        raised = survivors_for(self.run, self.subjects[0].inputs) if self.subjects else []
        return [e for e in raised if e["location"] and e["location"]["file"] in self._entries]

    @cached_property
    def located_survivors(self) -> list[tuple[Survivor, str]]:
        return [
            (each, self._address(location["file"], location["line"]))
            for each in self.survivors[:MOST_FINDINGS]
            if (location := each["location"])
        ]

    @cached_property
    def cards(self) -> Cards:
        remarks = [
            *(remark for each in self.objections for remark, _ in each.remarks),
            *(remark for remark, _ in self.published),
            *(Remark(carried, name) for name, carried in self.own_comments.items()),
        ]
        draft = self.review.draft if self.form else None
        findings = finding_notes(self.survivors)
        return Cards(self.request, self.run, self.comparison, remarks, findings, draft)

    @cached_property
    def listed(self) -> list[Card]:
        answerable = {each.pk for each in self.writable if self.form}
        return self.cards.listed(self.by_path, answerable, self.receipts)

    @cached_property
    def machine_verdicts(self) -> list[MachineVerdict]:
        return machine_verdicts(self.run, self.artifact, self.subjects)

    @property
    def shortfall(self) -> int:
        """One who may answer is all that a single approval takes, so nobody need be counted."""
        review = self.review
        is_enough = review.standing.may_answer and review.policy.approvals == 1
        return 0 if is_enough else review.shortfall

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {each.path: each.new for each in self.comparison.everything if each.new}

    def _carried(self, comments: list[Comment]) -> list[Carried]:
        return carry(self.store, comments, self._entries) if comments else []

    def _published(
        self, said: list[tuple[str, Comment]], *, of_last_red: bool
    ) -> list[tuple[Remark, str]]:
        carried = self._carried([comment for _, comment in said])
        return [
            (Remark(each, author=author, of_last_red=of_last_red), self._address_of(each.comment))
            for each, (author, _) in zip(carried, said, strict=True)
        ]

    def _address_of(self, comment: Comment) -> str:
        return self._address(comment.path, comment.line if comment.side == NEW else None)

    def _address(self, path: str, line: int | None) -> str:
        """Of a place in a covered file: on this page if the file is on it, else on its own."""
        if path not in self._entries:
            return ""
        anchor = line_anchor(path, NEW, line) if line else file_anchor(path)
        if path in self._paths_here:
            return f"#{anchor}"
        return f"?{urlencode({'since': NOTHING, 'file': path})}#{anchor}"

    @cached_property
    def _paths_here(self) -> set[str]:
        return {each.path for each in changes_here(self.request, self.comparison.changes)[0]}
