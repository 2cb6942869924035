from typing import Annotated

from django.http import HttpResponse
from ninja import Field, Router, Schema
from pydantic import ConfigDict

from runs.api.common import Call, Text, answer
from runs.iterations.api.iterations import IterationReport, report_iteration
from runs.iterations.calibration.actions import (
    CalibrationForecast,
    forecast_calibration,
    prepare_calibration,
    start_calibration,
)
from runs.iterations.calibration.manifest import (
    MOST_MODELS,
    MOST_PROMPTS,
    MOST_SIGNOFFS,
    USUAL_SIGNOFFS,
    Calibration,
    Prompt,
)
from runs.iterations.manifests.live import MAX_REPEATS
from runs.projects.access import project_for

router = Router()
Name = Annotated[Text, Field(min_length=1, max_length=200)]


class NewCalibration(Schema):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    models: list[Name] = Field(min_length=1, max_length=MOST_MODELS, description="PROVIDER/MODEL")
    prompts: dict[Name, Text] = Field(
        {},
        max_length=MOST_PROMPTS,
        description="By name. Each is tried beside the sign-offs' own, which is `{instruction}`.",
    )
    selector: Text = Field("", max_length=4096, description="An Artifact or an Eval. Default: all.")
    limit: int = Field(USUAL_SIGNOFFS, ge=1, le=MOST_SIGNOFFS, description="Newest first.")
    reasoning: Name | None = None
    repeats: int = Field(1, ge=1, le=MAX_REPEATS)
    min_pass_rate: float | None = Field(None, ge=0, le=1)
    max_cost_usd: float | None = Field(None, ge=0)
    force: bool = Field(False, description="Sample every cell afresh.")

    def calibration(self) -> Calibration:
        prompts = [Prompt(*each) for each in self.prompts.items()]
        return Calibration(prompts=prompts, **self.model_dump(exclude={"prompts", "force"}))


@router.post("/projects/{project}/calibrations", response=IterationReport)
def calibrate(request: Call, project: str, body: NewCalibration) -> HttpResponse:
    """Start an Iteration that puts the Project's past sign-offs to each model and prompt."""
    found = project_for(request.auth, project)
    prepared = prepare_calibration(request.auth, found, body.calibration())
    iteration = start_calibration(request.auth, found, prepared, force=body.force)
    return answer(report_iteration(iteration))


@router.post("/projects/{project}/calibrations/forecast", response=CalibrationForecast)
def foresee_calibration(request: Call, project: str, body: NewCalibration) -> HttpResponse:
    """Which sign-offs it would use and leave out, its manifest and its cost. No model is called."""
    found = project_for(request.auth, project)
    prepared = prepare_calibration(request.auth, found, body.calibration())
    return answer(forecast_calibration(request.auth, found, prepared, force=body.force))
