"""What a live Iteration would reuse, and what the rest would cost."""

from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

from runs.agents.conversation import Usage
from runs.agents.meter import BYTES_PER_TOKEN
from runs.database import batches
from runs.iterations.cases.rubric import judge_task
from runs.iterations.forecasts import ASSUMED_OUTPUT_TOKENS, Forecast, Outlay
from runs.iterations.live.casting import cast
from runs.iterations.live.recall import Progress, cells_at_once, recall
from runs.iterations.live.setting import Seat, Setting
from runs.iterations.manifests.manifest import Manifest
from runs.models import Call

JUDGE = "the judge"
RECENT_CALLS = 200


@dataclass
class _Estimate:
    """Of one variant, or of the judge."""

    name: str
    seat: Seat | None
    output_tokens: int | None
    """Of the model's recent answers."""
    reused: int = 0
    new: int = 0
    prompt_tokens: int | None = 0
    """Of all the new ones."""
    reused_usd: float | None = 0

    def add_reused(self, usd: float | None) -> None:
        self.reused += 1
        self.reused_usd = None if usd is None or self.reused_usd is None else self.reused_usd + usd

    def add_new(self, tokens: int | None) -> None:
        self.new += 1
        known = tokens is not None and self.prompt_tokens is not None
        self.prompt_tokens = (self.prompt_tokens or 0) + (tokens or 0) if known else None

    @property
    def answer_tokens(self) -> int:
        return ASSUMED_OUTPUT_TOKENS if self.output_tokens is None else self.output_tokens

    @property
    def is_assumed(self) -> bool:
        return bool(self.new and not self.reused and self.output_tokens is None)

    def outlay(self) -> Outlay:
        return {"name": self.name, "reused": self.reused, "new": self.new, "usd": self._usd()}

    def _usd(self) -> float | None:
        """The samples that it has are the best guide to those that it lacks."""
        if not self.new:
            return 0.0
        if self.reused and self.reused_usd is not None:
            return self.reused_usd / self.reused * self.new
        if self.seat is None or self.prompt_tokens is None:
            return None
        # One by one, since some models cost more for a long prompt.
        each = self.seat.cost_of(Usage(self.prompt_tokens // self.new, self.answer_tokens))
        return None if each is None else float(each) * self.new


def forecast_live(setting: Setting, since: datetime | None) -> Forecast:
    def estimate(name: str, seat: Seat | None) -> _Estimate:
        return _Estimate(name, seat, setting.once(_recent_output, seat) if seat else None)

    variants = [estimate(each.id, setting.seat_of(each)) for each in setting.manifest.variants]
    judge, reused_cells = estimate(JUDGE, setting.judge), 0
    for cells in batches(cast(setting), cells_at_once(setting)):
        for cell in recall(setting, cells, since):
            reused_cells += all(each.is_complete for each in cell)
            for sample in cell:
                _count(sample, variants[sample.cell.spot.variant_position], judge)
    return _forecast(setting.manifest, reused_cells, variants, judge)


def forecast_replay(manifest: Manifest) -> Forecast:
    """No model runs, and nothing is reused."""
    new = len(manifest.scenarios)
    outlays = [Outlay(name=each.id, reused=0, new=new, usd=0.0) for each in manifest.variants]
    nothing = _forecast(manifest, 0, [], _Estimate(JUDGE, None, None))
    return nothing | {"new_samples": manifest.total, "by_variant": outlays}


def _count(sample: Progress, variant: _Estimate, judge: _Estimate) -> None:
    if sample.answer:
        body = sample.answer.body
        variant.add_reused(body["spent_usd"] if body["spent_known"] else None)
        tasks, answer_tokens = [each.task for each in sample.unheard], 0
    else:
        variant.add_new(sample.cell.play.prompt_tokens)
        case, answer_tokens = sample.cell.scenario.case, variant.answer_tokens
        tasks = [judge_task(each, case.shown, "") for each in set(case.rubrics)] if case else []
    for kept in sample.judgements.values():
        judge.add_reused(kept.body["spent_usd"] if kept.body["spent_known"] else None)
    for task in tasks:
        written = f"{task.system}{task.opening}{task.answer_tool}"
        judge.add_new(len(written.encode()) // BYTES_PER_TOKEN + answer_tokens)


def _forecast(
    manifest: Manifest, reused_cells: int, variants: list[_Estimate], judge: _Estimate
) -> Forecast:
    by_variant, judged = [each.outlay() for each in variants], judge.outlay()
    unknown = [each["name"] for each in (*by_variant, judged) if each["usd"] is None]
    known_usd = round(sum((each["usd"] or 0 for each in (*by_variant, judged)), 0.0), 10)
    return {
        "cells": manifest.total,
        "samples": manifest.samples,
        "reused_cells": reused_cells,
        "reused_samples": sum(each.reused for each in variants),
        "new_samples": sum(each.new for each in variants),
        "judgements": judge.new,
        "usd": None if unknown else known_usd,
        "known_usd": known_usd,
        "unknown": unknown,
        "assumed": any(each.is_assumed for each in (*variants, judge)),
        "by_variant": by_variant,
        "judge": judged if judge.seat else None,
    }


def _recent_output(setting: Setting, seat: Seat) -> int | None:
    calls = Call.objects.filter(
        project=setting.project_id, provider=seat.model.provider, model=seat.model.name
    )
    counted = calls.filter(output_tokens__gt=0).order_by("-created_at")
    recent = counted.values_list("output_tokens", flat=True)[:RECENT_CALLS]
    return round(fmean(recent)) if recent else None
