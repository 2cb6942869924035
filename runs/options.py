"""The options of `verify` and `status`."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from runs.states import Kind

Name = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$")]
Selector = Annotated[str, Field(min_length=1, max_length=5000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Dollars = Annotated[float, Field(ge=0, lt=100_000_000, allow_inf_nan=False)]
Commit = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Link = Annotated[str, Field(max_length=2000, pattern=r"^https?://[!-~]+$")]


def _split(kinds: object) -> object:
    return [kind.strip() for kind in kinds.lower().split(",")] if isinstance(kinds, str) else kinds


class Selection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    selectors: list[Selector] = Field(
        default=[], description="Each is ARTIFACT, ARTIFACT/EVAL or ARTIFACT/EVAL:PATH."
    )
    eval: Selector | None = Field(default=None, description="One more selector, ARTIFACT/EVAL.")
    all: bool = Field(default=False, description="The same as giving no selector.")
    recursive: bool = Field(
        default=False, description="Also run all that the selection depends on."
    )
    force: bool = Field(default=False, description="Judge the selected Evals anew.")
    profile: Name | None = Field(default=None, description="The name of a profile variant.")
    lane: Name | None = Field(default=None, description="A Run without a Lane replaces nothing.")

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if self.all and self.chosen:
            raise ValueError("give either `all` or selectors, not both")
        if self.eval and "/" not in self.eval:
            raise ValueError("`eval` is written ARTIFACT/EVAL")
        return self

    @property
    def chosen(self) -> list[str]:
        return [*self.selectors, self.eval] if self.eval else self.selectors


class Origin(BaseModel):
    """Where CI took a Snapshot from. It is believed only of a CI token."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    commit: Commit = Field(description="In full. For a pull request, its head commit.")
    merge: Commit | None = Field(
        default=None, description="The temporary merge of `commit` that was checked out, if any."
    )
    clean: bool = Field(
        default=False, description="The Snapshot has just the files of `commit`, or of `merge`."
    )
    difference: Name | None = Field(default=None, description="Why it is not clean.")
    folder: Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")] = Field(
        default="", description="The project's, within the repository."
    )
    repository: Name | None = Field(default=None, description="OWNER/NAME")
    pull_request: Annotated[Count, Field(ge=1)] | None = None
    pipeline: Annotated[int, Field(ge=0, le=2**53)] = Field(
        default=0, description="It rises with each new pipeline, and stays the same in a rerun."
    )
    link: Link | None = Field(default=None, description="The job's page.")


class RunOptions(Selection):
    jobs: Annotated[Count, Field(ge=1)] | None = Field(
        default=None, description="The most at once."
    )
    max_executions: Count | None = Field(
        default=None, description="The most machine Evals to start."
    )
    max_cost_usd: Dollars | None = Field(
        default=None, description="No model is called past this much."
    )
    speculate: bool = Field(
        default=False, description="Start machine Evals ahead of their dependencies."
    )
    reuse_only: Annotated[list[Kind], BeforeValidator(_split)] = Field(
        default=[], description="Kinds of Eval that are never executed or joined."
    )
    request_review: bool = Field(
        default=False, description="Ask people, where a Project wants this said."
    )
    request_key: Annotated[str, Field(pattern=r"^[A-Za-z0-9._:-]{1,128}$")] | None = Field(
        default=None, description="The same key returns the same Run, with its first options."
    )
    origin: Origin | None = None
