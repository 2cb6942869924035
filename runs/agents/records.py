"""Witnesses that store what a conversation spends, and hold it to the caps on spending."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from decimal import Decimal
from math import inf
from typing import NamedTuple

from django.utils import timezone

from runs.agents.conversation import Failure, Json, Model, Usage
from runs.agents.meter import BYTES_PER_TOKEN
from runs.agents.prices import cost_of, is_priced
from runs.agents.scribe import Scribe
from runs.database import Row
from runs.models import Call, Execution, ModelTerms
from runs.projects.models import Project
from runs.states import ErrorCode

MOST_TOKENS = 10**10
"""A count past this is nonsense, and might not fit its column."""
FRESH_SECONDS = 1


class Account(NamedTuple):
    """Whose money a conversation spends: a Project's, and perhaps a Run's, a job's or both."""

    project: int
    run: str | None = None
    execution: str | None = None
    attempt: int = 0
    run_cap_usd: float | None = None
    job: str = ""
    """The id of a Convergence or an Iteration."""
    job_cap_usd: float | None = None
    secrets: tuple[str, ...] = ()
    """The Project's, to be masked in the transcript."""


@dataclass
class Bill(ABC):
    """The half of a Witness that pays."""

    scribe: Scribe
    account: Account
    model: Model
    terms: ModelTerms | None
    characters: int = 0
    """Of the conversation so far."""
    uncapped_at: float = -inf
    """When the Project was last seen to have no monthly cap, by `time.monotonic`."""

    def __post_init__(self) -> None:
        """Blocks, the first time, on the list of prices."""
        self._priced = is_priced(self.model, self.terms)

    @abstractmethod
    def keep(self, event: Json) -> None: ...

    async def record(self, event: Json) -> None:
        self.characters += len(str(event))
        self.keep(event)

    async def permit_call(self) -> None:
        has_no_cap = self.account.run_cap_usd is None and self.account.job_cap_usd is None
        if has_no_cap and time.monotonic() < self.uncapped_at + FRESH_SECONDS:
            return
        if cause := await self.scribe.then(self._cap_in_the_way):
            raise Failure(ErrorCode.PROVIDER_BUDGET_EXCEEDED, cause)

    async def charge(self, usage: Usage | None) -> None:
        self.enter(usage)

    def enter(self, usage: Usage | None) -> Decimal | None:
        """Store a Call, and give its cost."""
        if usage and max(usage) > MOST_TOKENS:
            usage = None
        cost = counted = None
        if self._priced:
            cost = cost_of(usage, self.model, self.terms) if usage else None
            guess = Usage(self.characters // BYTES_PER_TOKEN)
            counted = cost_of(guess, self.model, self.terms) if cost is None else cost
        account = self.account
        self.file(
            {"project_id": account.project, "run_id": account.run, "job": account.job}
            | {"execution_id": account.execution, "attempt": account.attempt}
            | {"provider": self.model.provider, "model": self.model.name}
            | (usage or Usage())._asdict()
            | {"cost_usd": cost, "counted_usd": counted or 0, "created_at": timezone.now()}
        )
        return cost

    def file(self, call: Row) -> None:
        self.scribe.add_call(call)

    async def waiting(self, note: str) -> None:
        if self.account.execution:
            execution = Execution(pk=self.account.execution, attempt=self.account.attempt)
            await self.scribe.then(lambda: execution.announce_wait(note))

    def _cap_in_the_way(self) -> str | None:
        account, project = self.account, self.account.project
        monthly_cap = Project.objects.values_list("monthly_cap_usd", flat=True).get(pk=project)
        this_month = Call.objects.filter(project=project).in_month_of(timezone.now())
        for name, cap, calls in (
            ("--max-cost-usd", account.run_cap_usd, Call.objects.filter(run=account.run)),
            ("max_cost_usd", account.job_cap_usd, Call.objects.filter(job=account.job)),
            ("The Project's monthly cap", monthly_cap, this_month),
        ):
            if cap is None:
                continue
            if not self._priced:
                return (
                    f"{name} cannot be kept, because the price of {self.model.provider}/"
                    f"{self.model.name} is unknown. An admin can set it under Model terms."
                )
            if (spent := calls.counted_cost()) >= Decimal(str(cap)):
                return f"{name} is ${float(cap):g}, and ${spent:.4f} has been spent."
        return None


class Record(Bill):
    """The Witness of one attempt at a review, whose transcript is stored as it grows."""

    def keep(self, event: Json) -> None:
        whose = {"execution_id": self.account.execution, "attempt": self.account.attempt}
        self.scribe.add_event(whose | {"index": event["index"], "body": event})


@dataclass
class Notebook(Bill):
    """A Witness that leaves it to its owner to store the transcript."""

    events: list[Json] = field(default_factory=list)

    def keep(self, event: Json) -> None:
        self.events.append(event)
