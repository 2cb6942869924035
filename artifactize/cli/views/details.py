"""One Request or Receipt, with all that is known about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from artifactize.cli.output import Span, dim, say, say_table
from artifactize.cli.views.convergence import survivor_words
from artifactize.cli.views.lines import (
    comment_words,
    labelled,
    people,
    reference_advice,
    request_line,
    spending_words,
    traced_words,
)
from artifactize.cli.views.words import dotted, local_time, plainly
from runs.states import Kind
from runs.wording import judge

if TYPE_CHECKING:
    from runs.models.signoffs import Signer
    from runs.reports.types import ReceiptReport, RequestDetails, Traced

Facts = dict[str, object]


def show_request(request: RequestDetails) -> None:
    say(*request_line(request))
    _show_facts(
        {
            "Request": request["id"],
            "Claimed by": request["claimed_by"],
            "Waits for": people(request["reviewers"]),
            **_subject(request),
            **_traced(request["traced"]),
            "Evidence": "\n".join(each["path"] for each in request["evidence"]),
            **(_judgement(request["result"]) if request["result"] else {}),
            "Saved" if request["reused"] else "Cost": spending_words(request["cost"]),
            "URL": request["url"],
        }
    )


def show_receipt(receipt: ReceiptReport) -> None:
    say(*labelled(receipt["verdict"], receipt["eval"], marks_of(receipt)))
    _show_facts(
        {
            **_judgement(receipt),
            "Cost": spending_words(receipt["cost"]),
            **_subject(receipt),
            **_traced(receipt["traced"]),
            "URL": receipt["url"],
        }
    )


def marks_of(receipt: ReceiptReport) -> str:
    marks = {
        "waiver": receipt["waiver"],
        "self-approved": receipt["self_approved"],
        "flip": receipt["flip"],
        "revoked": receipt["revocation"],
    }
    return dotted(*(mark for mark, present in marks.items() if present))


def _traced(traced: Traced | None) -> Facts:
    return (
        {"Traced": "\n".join([*traced_words(traced), reference_advice(traced)])} if traced else {}
    )


def _subject(subject: RequestDetails | ReceiptReport) -> Facts:
    return {
        "Title": subject["title"],
        "Key": subject["key"],
        "Covers": ", ".join(subject["inputs"]),
        **{
            name.replace("_", " ").capitalize(): value
            for name, value in subject["criteria"].items()
        },
    }


def _judgement(receipt: ReceiptReport) -> Facts:
    when, revocation = local_time(receipt["created_at"]), receipt["revocation"]
    criteria, kind = receipt["criteria"], receipt["kind"]
    signers = receipt["signers"]
    by = ", ".join(each["author"] for each in signers) or judge(kind, receipt["author"])
    said: Facts = {"Fields": receipt["fields"], "Comment": receipt["comment"]}
    if receipt["waiver"]:
        by, said = receipt["author"], {"Reason": receipt["comment"]}
    elif kind == Kind.AGENT:
        by = f"{criteria['backend']}/{criteria['model']}"
        said = {"Fields": receipt["fields"], "Rationale": receipt["comment"]}
    elif kind == Kind.CONVERGE:
        said = {**_panel(receipt["fields"]), "Rationale": receipt["comment"]}
    elif len(signers) > 1:
        said = {"Fields": receipt["fields"], "Answers": "\n".join(map(_answer, signers))}
    return {
        "Receipt": receipt["id"],
        "Waived" if receipt["waiver"] else "Judged": f"{when} in {receipt['run']}, by {by}",
        "Self-approved": receipt["self_approved"] and "It was approved by a Run's own submitter.",
        "Untrusted": not receipt["trusted"] and "Runs of maintainers and of CI do not reuse it.",
        "Flip": receipt["flip"] and "It contradicts an earlier Receipt for the same content.",
        **said,
        "Comments": "\n".join(map(comment_words, receipt["comments"])),
        "Revoked": revocation and f"by {revocation['author']}: {revocation['reason']}",
    }


def _answer(signer: Signer) -> str:
    return dotted(f"{signer['author']}: {signer['verdict']}", signer["comment"])


def _panel(fields: Mapping[str, Any]) -> Facts:
    return {
        "Convergence": f"{fields['convergence']}, {fields['outcome']}",
        "Survivors": "\n".join(map(survivor_words, fields["findings"])),
    }


def _show_facts(facts: Mapping[str, object]) -> None:
    say_table([row for name, value in facts.items() if value for row in _rows(name, value)], "  ")


def _rows(name: str, value: object) -> Iterator[list[Span]]:
    for number, line in enumerate(plainly(value).splitlines()):
        yield [dim("" if number else name), line]
