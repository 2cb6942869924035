"""One Request or Receipt, with all that is known about it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from artifactize.cli.output import Span, dim, say, say_table
from artifactize.cli.views.convergence import survivor_words
from artifactize.cli.views.lines import labelled, request_line, spending_words
from artifactize.cli.views.words import local_time, plainly
from runs.states import BY_MODELS, Kind
from runs.wording import judge

if TYPE_CHECKING:
    from runs.reports.types import ReceiptReport, RequestDetails

Facts = dict[str, object]


def show_request(request: RequestDetails) -> None:
    say(*request_line(request))
    _show_facts(
        {
            "Request": request["id"],
            "Claimed by": request["claimed_by"],
            **_subject(request),
            **(_judgement(request["result"]) if request["result"] else {}),
            "Saved" if request["reused"] else "Cost": spending_words(request["cost"]),
            "URL": request["url"],
        }
    )


def show_receipt(receipt: ReceiptReport) -> None:
    say(*labelled(receipt["verdict"], receipt["eval"], "revoked" if receipt["revocation"] else ""))
    cost = spending_words(receipt["cost"])
    _show_facts({**_judgement(receipt), "Cost": cost, **_subject(receipt), "URL": receipt["url"]})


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
    by = judge(kind, receipt["author"])
    if kind == Kind.AGENT:
        by = f"{criteria['backend']}/{criteria['model']}"
    return {
        "Receipt": receipt["id"],
        "Judged": f"{when} in {receipt['run']}, by {by}",
        "Flip": receipt["flip"] and "It contradicts an earlier Receipt for the same content.",
        **(_panel(receipt["fields"]) if kind == Kind.CONVERGE else {"Fields": receipt["fields"]}),
        "Rationale" if kind in BY_MODELS else "Comment": receipt["comment"],
        "Revoked": revocation and f"by {revocation['author']}: {revocation['reason']}",
    }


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
