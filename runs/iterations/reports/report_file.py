"""Reading a summary.json, ours or harn's."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from typing_extensions import TypedDict

from runs.artifacts.documents import Unreadable, decode
from runs.artifacts.problems import quote
from runs.errors import LimitExceeded, Refusal
from runs.iterations.manifests.manifest import MAX_CELLS, Manifest, Scenario, Variant
from runs.iterations.reports.diff import Score, Side, repeated_cell
from runs.iterations.reports.labels import Labels, labels_of
from runs.iterations.reports.report import REPORT_TYPE, Report, build_report, summarise_live
from runs.iterations.reports.samples import live_row
from runs.iterations.reports.scoring import UNJUDGED_DRIFT, Row, blank_row, is_judged

R = TypeVar("R")

_SparseRow: Any = TypedDict("_SparseRow", Row.__annotations__, total=False)  # type: ignore[misc]
_ESCAPED_NUL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


class InvalidReport(Refusal):
    code = "invalid_report"

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name} is not an Iteration's report: {cause}.")


class _Named(msgspec.Struct):
    name: str
    prompt: str
    model: str


class _Board(msgspec.Struct):
    standings: list[_Named] = []


class _Live(msgspec.Struct):
    """What only the manifest knew. The figures themselves are not read."""

    repeats: Annotated[int, msgspec.Meta(ge=1, le=MAX_CELLS)] = 1
    min_pass_rate: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    by_variant: _Board = msgspec.field(default_factory=_Board)


class _File(msgspec.Struct, Generic[R]):
    runs: list[R] = []
    type: str = msgspec.field(default="", name="_type")
    id: str = ""
    name: str | None = None
    passed: bool = msgspec.field(default=False, name="pass")
    budget_exhausted: bool = False
    budget_exhausted_reason: str | None = None
    metadata: dict[str, Any] = {}
    live: _Live | None = None


def read_side(name: str, content: bytes) -> Side:
    """Only what a diff needs, which is several times quicker than the whole."""
    file = _decode(name, content, _File[Score])
    return Side(file.id or name, name, file.runs)


def read_report(name: str, content: bytes) -> Report:
    """The totals and the ranking are worked out afresh, so a pass is never taken on trust."""
    file = _decode(name, content, _File[_SparseRow])
    rows = [_row(name, index, sparse) for index, sparse in enumerate(file.runs)]
    seen = set()
    for pair in ((row["scenario_id"], row["variant_id"]) for row in rows):
        if pair in seen:
            raise repeated_cell(name, *pair)
        seen.add(pair)
    manifest = manifest_of(file.id or name, file.name, rows)._replace(metadata=file.metadata)
    if file.live:
        manifest = manifest._replace(
            repeats=file.live.repeats, min_pass_rate=file.live.min_pass_rate
        )
    if manifest.samples > MAX_CELLS:
        raise _too_many(name)
    reason = file.budget_exhausted_reason or ("budget reached" if file.budget_exhausted else None)
    if file.live:
        rows = [_resummed(name, index, row, manifest.repeats) for index, row in enumerate(rows)]
        given = {
            each.name: Labels(each.prompt, each.model) for each in file.live.by_variant.standings
        }
        labels = {id: given.get(id, made) for id, made in labels_of(manifest.variants).items()}
        report: Report = {**summarise_live(manifest, rows, reason, labels), "runs": rows}
    else:
        report = build_report(manifest, rows, reason)
    report["pass"] &= file.passed
    return report


def manifest_of(id: str, name: str | None, rows: Iterable[Row]) -> Manifest:
    """As much of a report's manifest as its rows tell."""
    scenarios, variants = {}, {}
    labels = "model_route", "timeout_tier", "package_revision", "prompt_asset_revision"
    for row in rows:
        if row["scenario_id"] not in scenarios:
            scenarios[row["scenario_id"]] = {"id": row["scenario_id"], "backend": {}}
        if row["variant_id"] not in variants:
            given = {key: value for key, value in row.items() if key in labels}
            variants[row["variant_id"]] = {"id": row["variant_id"], **given}
    return Manifest.from_json(
        dict.fromkeys(Manifest._fields)
        | {"id": id, "name": name, "budget": {}, "metadata": {}}
        | {"scenarios": list(scenarios.values()), "variants": list(variants.values())}
    )


def _decode(name: str, content: bytes, shape: type[_File[R]]) -> _File[R]:
    try:
        text = decode(content)
        file = msgspec.json.decode(text, type=shape, strict=False)  # 25.0 is 25.
    except Unreadable as error:
        raise InvalidReport(name, error.message.removesuffix(".")) from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidReport(name, str(error)) from None
    if "\\u0000" in text and _ESCAPED_NUL.search(text):
        raise InvalidReport(name, "a string holds a NUL character")
    if file.type not in ("", REPORT_TYPE):
        raise InvalidReport(name, f"its _type is {quote(file.type)}, not {quote(REPORT_TYPE)}")
    if not file.runs:
        raise InvalidReport(name, "it has no `runs`")
    if len(file.runs) > MAX_CELLS:
        raise _too_many(name)
    return file


def _row(name: str, index: int, sparse: Any) -> Row:
    for key in ("scenario_id", "variant_id", "drift_score"):
        if key not in sparse:
            raise InvalidReport(name, f"runs[{index}] has no `{key}`")
    row: Row = blank_row(Scenario(sparse["scenario_id"]), Variant(sparse["variant_id"])) | sparse
    return row if is_judged(row) else row | {"pass": False, "drift_score": UNJUDGED_DRIFT}


def _resummed(name: str, index: int, row: Row, repeats: int) -> Row:
    """A live row is what its samples say."""
    samples = row.get("samples", [])
    if not samples and not is_judged(row):
        return row
    if len(samples) != repeats:
        raise InvalidReport(name, f"runs[{index}] has {len(samples)} `samples`, not {repeats}")
    variant = Variant(
        row["variant_id"],
        row["model_route"],
        row["timeout_tier"],
        row["package_revision"],
        row["prompt_asset_revision"],
    )
    summed = live_row(Scenario(row["scenario_id"]), variant, samples, row.get("input", ""))
    return summed | {"backend_source": row["backend_source"]}


def _too_many(name: str) -> LimitExceeded:
    return LimitExceeded(f"{name} is past the limit iteration_cells, {MAX_CELLS:,}.")
