"""The form that chooses what a calibration tries."""

import re
from typing import Any

from django import forms

from runs.iterations.calibration.manifest import (
    MOST_MODELS,
    MOST_SIGNOFFS,
    USUAL_SIGNOFFS,
    Calibration,
    Prompt,
)
from runs.iterations.comparisons.forms import Text
from runs.iterations.manifests.live import MAX_REPEATS

_PROMPTS = "prompt_1", "prompt_2"


class CalibrationForm(forms.Form):
    models = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)
    other_models = forms.CharField(
        label="Other models",
        required=False,
        widget=forms.TextInput({"placeholder": "provider/model, provider/model"}),
    )
    prompt_1 = Text("Prompt 1", 4, "{instruction} If in doubt, answer RED.")
    prompt_2 = Text("Prompt 2", 4)
    limit = forms.IntegerField(
        label="Sign-offs to use, newest first",
        initial=USUAL_SIGNOFFS,
        min_value=1,
        max_value=MOST_SIGNOFFS,
    )
    repeats = forms.IntegerField(
        initial=1, min_value=1, max_value=MAX_REPEATS, help_text="More show which verdicts waver."
    )
    max_cost_usd = forms.FloatField(
        label="Budget, in US dollars",
        required=False,
        min_value=0,
        help_text="No call begins once it is spent.",
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        typed = re.findall(r"[^\s,;]+", given.get("other_models", ""))
        given["models"] = models = list(dict.fromkeys([*(given.get("models") or ()), *typed]))
        if not 0 < len(models) <= MOST_MODELS:
            many = f"Choose {MOST_MODELS} models at most."
            self.add_error("other_models", many if models else "Choose at least one model.")
        return given

    def calibration(self, selector: str) -> Calibration:
        given = self.cleaned_data
        prompts = [Prompt(str(self[name].label), given[name]) for name in _PROMPTS if given[name]]
        settings = {name: given[name] for name in ("limit", "repeats", "max_cost_usd")}
        return Calibration(given["models"], prompts, selector, **settings)
