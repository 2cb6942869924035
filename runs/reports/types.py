"""The objects that the API returns and that pages show."""

from datetime import datetime
from typing import Any

# Pydantic, which writes the API's schema, cannot read typing.TypedDict before Python 3.12.
from typing_extensions import TypedDict

from runs.models.signoffs import CommentReport, Signer
from runs.states import Kind, RequestStatus, RunStatus, Verdict
from runs.traces import Use


class Provenance(TypedDict):
    """The Receipt behind a result, with the Run and the person that produced it."""

    id: int
    run: str
    author: str
    flip: bool
    revoked: bool
    waiver: bool
    self_approved: bool


class Amount(TypedDict):
    """`usd` is null if the cost of any call is unknown. `known_usd` is that of the others."""

    usd: float | None
    known_usd: float


class Spending(Amount):
    calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int


class RequestReport(TypedDict):
    """`reviewers` are those who may answer a waiting sign-off, written as a Blocker's `who`."""

    id: str
    run: str
    eval: str
    title: str
    kind: Kind
    status: RequestStatus
    reason: str
    selected: bool
    key: str | None
    execution: str | None
    reused: bool
    receipt: Provenance | None
    error_code: str | None
    exit_code: int | None
    started_at: datetime | None
    duration_ms: int | None
    claimed_by: str | None
    reviewers: list[str]
    url: str


class CoveredArtifact(TypedDict):
    """`files` is the digest of a tree, rooted at `folder`, of the files that a Key covers."""

    kind: str
    folder: str
    fingerprint: str | None
    files: str | None


class TracedInput(TypedDict):
    """Naming `reference` in the Eval would put it in the Key. `changed` is for `status`.

    One that is `missing` was read by an earlier execution, and this one found nothing there.
    """

    path: str
    use: Use
    reference: str | None
    missing: bool
    changed: bool


class Traced(TypedDict):
    """What a command read beyond its Key. `inputs` has the first 50, changed ones first.

    References are suggested for a Request and by `status`, and not in a Receipt.
    """

    count: int
    inputs: list[TracedInput]
    references: list[str]


class EvidenceFile(TypedDict):
    path: str
    digest: str
    size: int


class RevocationReport(TypedDict):
    author: str
    reason: str
    created_at: datetime


class ReceiptReport(TypedDict):
    id: int
    key: str | None
    eval: str
    title: str
    kind: Kind
    verdict: Verdict
    flip: bool
    trusted: bool
    waiver: bool
    self_approved: bool
    author: str
    created_at: datetime
    run: str
    request: str
    execution: str
    snapshot: str
    exit_code: int | None
    duration_ms: int | None
    criteria: dict[str, Any]
    inputs: dict[str, CoveredArtifact]
    traced: Traced | None
    fields: dict[str, Any]
    comment: str
    signers: list[Signer]
    comments: list[CommentReport]
    cost: Spending
    revocation: RevocationReport | None
    url: str


class RequestDetails(RequestReport):
    criteria: dict[str, Any]
    inputs: dict[str, CoveredArtifact]
    cost: Spending
    traced: Traced | None
    evidence: list[EvidenceFile]
    result: ReceiptReport | None


class RunSummary(TypedDict):
    run: str
    project: str
    status: RunStatus
    satisfied: bool
    error: str | None
    url: str
    snapshot: str
    lane: str | None
    submitter: str
    trusted: bool
    repeats: str | None
    repeated_by: str | None
    options: dict[str, object]
    eval_count: int
    reused_count: int
    executions_started: int
    created_at: datetime
    ended_at: datetime | None
    idle_grace_seconds: int
    idle_until: datetime | None


class RunComment(CommentReport):
    eval: str


class RunReport(RunSummary):
    """`comments` are those that reviewers left on files, in the Receipts behind its results.

    It is `busy` until it has ended or waits only for people.
    """

    comments: list[RunComment]
    requests: list[RequestReport]
    unreviewed: list[str]
    spent: Spending
    saved: Spending
    busy: bool
    revision: int


class Progress(RunSummary):
    """The Requests that changed after some revision."""

    requests: list[RequestReport]
    spent: Spending
    saved: Spending
    busy: bool
    revision: int


class Blocker(TypedDict):
    """`eval` and `request` are null where the cause is an Artifact or the whole Run.

    `who` must act: usernames, `@GROUP`, `@maintainers` or `@members`. It is empty where the
    obligation is under way, or only waits for another.
    """

    eval: str | None
    request: str | None
    status: RunStatus
    reason: str
    who: list[str]
    url: str


class Waiver(TypedDict):
    eval: str
    request: str
    receipt: int
    author: str
    reason: str
    self_approved: bool


class Gate(TypedDict):
    """It speaks only for what its Run selected: with no `selectors`, that is every Eval.

    It is `pending` while its Run or a repeat of it is open, or while a sign-off that it lacks is
    in the queue.
    """

    run: str
    snapshot: str
    selectors: list[str]
    profile: str | None
    status: RunStatus
    open: bool
    pending: bool
    blocking: list[Blocker]
    waived: list[Waiver]


class EvalForecast(TypedDict):
    id: str
    title: str
    kind: Kind
    state: RequestStatus
    action: str
    reason: str
    key: str | None
    receipt: Provenance | None
    changes: list[str]
    traced: Traced | None
    expected_ms: int | None
    expected_usd: float | None


class Outlook(TypedDict):
    """What would execute, judged by each Eval's last Receipt. `duration_ms` adds up their times.

    `untimed` have no Receipt to go by. `usd` is null if the cost of any review is unknown.
    """

    executions: int
    untimed: int
    duration_ms: int
    usd: float | None
    known_usd: float


class Forecast(TypedDict):
    snapshot: str
    satisfied: bool
    evals: list[EvalForecast]
    expected: Outlook
    unreviewed: list[str]
