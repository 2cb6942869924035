"""The whole form: a comment, a verdict, and the fields of each verdict."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from django import forms
from django.http import QueryDict

from reviews.answers import Answer
from reviews.forms.inputs import Text
from reviews.forms.results import Lenient, ResultForm
from runs.artifacts.model import Json
from runs.artifacts.schemas import with_constants
from runs.models import Request
from runs.states import Verdict

_SCHEMAS = {Verdict.GREEN: "pass_schema", Verdict.RED: "fail_schema"}


class Item(NamedTuple):
    """A Request that the form answers. `path` is empty without `each`."""

    request: str
    path: str
    verdict: Verdict | None
    """That of this file alone."""


def shown_field(requests: Iterable[Request]) -> str:
    """Binds a form to the Requests that its page showed, whatever waits by the time it is sent."""
    return " ".join(each.pk for each in requests)


class SignoffForm(Lenient):
    """Only the Submit button submits, and only the fields of a chosen verdict count."""

    comment = Text(required=False, widget=forms.Textarea({"rows": 3}))
    verdict = forms.ChoiceField(
        choices=[(verdict.value, verdict.value) for verdict in Verdict], required=False
    )
    seen_elsewhere = forms.BooleanField(required=False, label="I have seen them elsewhere")

    def __init__(
        self,
        criteria: Json,
        data: QueryDict | None = None,
        items: Iterable[Item] = (),
        commented: Collection[str] = (),
        left_out: Callable[[], int] = lambda: 0,
    ) -> None:
        """`commented` are the paths of the files that have comments.

        `left_out` counts those that the page does not show.
        """
        self.is_submitted = data is not None and data.get("button") == "submit"
        super().__init__(data, strict=self.is_submitted)
        self.chosen = Verdict.__members__.get(self["verdict"].value() or "")
        self.commented, self.left_out = commented, left_out
        self.verdicts: Mapping[Item, Verdict] = {
            item: verdict for item in items if (verdict := item.verdict or self.chosen)
        }
        self.results = {
            verdict: ResultForm(
                criteria[schema],
                data,
                prefix=verdict.lower(),
                strict=self.is_submitted and verdict in self.verdicts.values(),
            )
            for verdict, schema in _SCHEMAS.items()
        }

    def clean(self) -> None:
        if not self.verdicts:
            self.add_error("verdict", "Choose GREEN or RED.")
        approves = Verdict.GREEN in self.verdicts.values()
        if approves and not self.cleaned_data.get("seen_elsewhere") and self.left_out():
            self.add_error("seen_elsewhere", "A GREEN covers them too. Look at them first.")
        if self.cleaned_data.get("comment") or self.results[Verdict.RED].has_changed():
            return
        for item, verdict in self.verdicts.items():
            is_explained = item.path in self.commented if item.path else self.commented
            if verdict is Verdict.RED and not is_explained:
                self.add_error("comment", f"Say why {item.path or 'it'} is RED.")
                return

    def answers(self) -> dict[str, Answer] | None:
        """By Request. None unless it was submitted without errors."""
        used = {verdict: self.results[verdict] for verdict in self.verdicts.values()}
        if not (self.is_submitted and all(form.is_valid() for form in (self, *used.values()))):
            return None
        comment = self.cleaned_data["comment"] or ""
        answers = {
            verdict: Answer(verdict, with_constants(form.schema, form.result()), comment)
            for verdict, form in used.items()
        }
        return {item.request: answers[verdict] for item, verdict in self.verdicts.items()}
