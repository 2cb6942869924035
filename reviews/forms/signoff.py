"""The whole form: a comment, a verdict, and the fields of each verdict."""

from typing import NamedTuple

from django import forms
from django.http import QueryDict

from reviews.forms.inputs import Text
from reviews.forms.results import Draft, ResultForm
from runs.artifacts.model import Json
from runs.artifacts.schemas import with_constants
from runs.states import Verdict

_SCHEMAS = {Verdict.GREEN: "pass_schema", Verdict.RED: "fail_schema"}


class Answer(NamedTuple):
    verdict: Verdict
    fields: Json
    comment: str


class SignoffForm(Draft):
    """Only the Submit button submits, and only the chosen verdict's fields count."""

    comment = Text(required=False, widget=forms.Textarea({"rows": 4}))
    verdict = forms.ChoiceField(
        choices=[(verdict.value, verdict.value) for verdict in Verdict],
        error_messages={"required": "Choose GREEN or RED."},
    )

    def __init__(self, criteria: Json, data: QueryDict | None = None) -> None:
        self.button = data.get("button", "") if data else ""
        self.is_submitted = self.button == "submit"
        super().__init__(data, strict=self.is_submitted)
        self.chosen = Verdict.__members__.get(self["verdict"].value() or "")
        self.results = {
            verdict: ResultForm(
                criteria[schema],
                data,
                prefix=verdict.lower(),
                strict=self.is_submitted and verdict is self.chosen,
            )
            for verdict, schema in _SCHEMAS.items()
        }

    def is_blank(self) -> bool:
        return not any(form.has_changed() for form in (self, *self.results.values()))

    def answer(self) -> Answer | None:
        """None unless it was submitted without errors."""
        if not (self.is_submitted and self.is_valid() and self.chosen):
            return None
        chosen = self.results[self.chosen]
        if not chosen.is_valid():
            return None
        fields = with_constants(chosen.schema, chosen.result())
        return Answer(self.chosen, fields, self.cleaned_data["comment"] or "")
