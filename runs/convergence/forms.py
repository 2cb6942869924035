"""The form that starts a Convergence. Items and settings are checked by the rules' own readers."""

from typing import Any

from django import forms

from runs.convergence.actions import check_providers
from runs.convergence.rules.items import Item, items_of, read_items
from runs.convergence.rules.settings import NAMES, InvalidSettings, Settings, read_settings
from runs.errors import Refusal

_DEFAULTS = Settings().as_json()
_FORMATS = {
    "text": "One item, as it is",
    "json": "A JSON array, or JSON Lines",
    "csv": "CSV, with a row of column names",
}


class LinesField(forms.CharField):
    """A browser sends each line break as CRLF, whatever was typed."""

    def __init__(self, rows: int, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows}), required=False, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class StartForm(forms.Form):
    pasted = LinesField(7, label="Items", strip=False)
    format = forms.ChoiceField(label="Read them as", choices=_FORMATS, required=False)
    file = forms.FileField(
        label="Or a file of items", required=False, help_text="A JSON array, JSON Lines or CSV."
    )
    model = forms.CharField(required=False)
    producers_per_item = forms.IntegerField(required=False)
    adversaries_per_finding = forms.IntegerField(label="Adversaries per Finding", required=False)
    vote_threshold = forms.CharField(required=False, help_text="Such as 0.7 or 2/3.")
    max_rounds = forms.IntegerField(label="Most rounds", required=False)
    no_adversarial = forms.BooleanField(label="Ask no adversaries", required=False)
    producer_models = LinesField(2, help_text="One on each line, in place of the model above.")
    adversary_models = LinesField(2, help_text="One on each line, in place of the model above.")
    producer_prompt = LinesField(3, help_text="{item} stands for the item.")
    adversary_prompt = LinesField(3, help_text="{finding} stands for the Finding.")
    max_calls = forms.IntegerField(label="Most calls", required=False)
    max_cost_usd = forms.CharField(label="Most US dollars", required=False)

    items: list[Item]
    settings: Settings

    def __init__(self, *arguments: Any, providers: list[str]) -> None:
        super().__init__(*arguments)
        self.initial = {name: value for name, value in _DEFAULTS.items() if value}
        known = f"Providers: {', '.join(providers)}." if providers else "No provider is set up."
        self.fields["model"].help_text = f"As PROVIDER/MODEL. {known}"

    def clean(self) -> None:
        if not self.has_error("pasted") and not self.has_error("file"):
            self._read_items()
        try:
            self.settings = check_providers(read_settings(self._given_settings()))
        except InvalidSettings as error:
            for name, why in error.problems.items():
                self.add_error(name, why)

    def _read_items(self) -> None:
        pasted, file, form = (self.cleaned_data.get(name) for name in ("pasted", "file", "format"))
        try:
            if bool(pasted and pasted.strip()) == bool(file):
                raise Refusal("Either paste the items or choose a file.")
            if file:
                self.items = read_items(file.name, file.read())
            elif form in ("json", "csv"):
                self.items = read_items(f"pasted.{form}", str(pasted).encode())
            else:
                self.items = items_of([pasted])
        except Refusal as refusal:
            self.add_error("file" if file else "pasted", refusal.detail)

    def _given_settings(self) -> dict[str, object]:
        typed = self.cleaned_data
        given = {name: typed[name] for name in NAMES if typed.get(name) not in (None, "")}
        for name in given.keys() & {"producer_models", "adversary_models"}:
            given[name] = [line.strip() for line in given[name].splitlines() if line.strip()]
        return given | {"adversarial": not typed["no_adversarial"]}
