"""What to do with a spreadsheet's rows: its columns, the prompts, the models and the rubric."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from msgspec.structs import asdict, replace

from runs.artifacts.problems import quote, suggest
from runs.errors import Refusal
from runs.iterations.cases import case
from runs.iterations.cases.datasets import ID
from runs.iterations.cases.sheets import Sheet
from runs.iterations.comparisons.catalogue import Catalogue
from runs.iterations.comparisons.comparison import SINGLE_ROLES, Comparison, Prompt, guess_roles
from runs.iterations.manifests.live import MAX_REPEATS
from runs.iterations.manifests.manifest import split_route
from runs.iterations.manifests.manifest_file import InvalidManifest

FEWEST_PROMPTS, MOST_PROMPTS, MOST_MODELS = 3, 24, 50
LONGEST_TEXT = 100_000
_EXAMPLES = 3
_USES = {
    "": "Only a slot",
    case.INPUT: "The input",
    ID: "The row's name",
    case.CONTAINS: "Answer must contain it",
    case.NOT_CONTAINS: "Answer must not contain it",
    case.EQUALS: "Answer must equal it",
    case.REGEX: "Answer must match the pattern",
    case.JSON_SCHEMA: "Answer must fit the JSON Schema",
    case.RUBRIC: "The row's own rubric",
}
_PLAIN = "name", "rubric", "judge", "repeats", "pass_mark", "max_cost_usd"


class Column(NamedTuple):
    header: str
    slot: str
    examples: list[str]
    use: forms.BoundField


class Text(forms.CharField):
    def __init__(self, label: str, rows: int, placeholder: str = "") -> None:
        widget = forms.Textarea({"rows": rows, "placeholder": placeholder})
        super().__init__(label=label, required=False, widget=widget, max_length=LONGEST_TEXT)
        del self.widget.attrs["maxlength"]  # A browser would cut what is pasted, in silence.

    def to_python(self, value: Any) -> str:
        """A browser sends CRLF, which a manifest with the same prompt would not."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ComparisonForm(forms.Form):
    name = forms.CharField(label="Name of the report", required=False, max_length=120)
    models = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)
    other_models = forms.CharField(label="Other models", required=False)
    rubric = Text("Rubric", 4, "The answer is correct, polite and to the point.")
    judge = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "routes", "placeholder": "provider/model"}),
        help_text="The model that reads each answer and applies the rubric.",
    )
    pass_mark = forms.FloatField(
        label="Pass mark, in percent",
        required=False,
        min_value=0,
        max_value=100,
        help_text="What the best variant must reach. If empty, all.",
    )
    repeats = forms.IntegerField(
        min_value=1, max_value=MAX_REPEATS, help_text="More show which answers are flaky."
    )
    max_cost_usd = forms.FloatField(
        label="Budget, in US dollars",
        required=False,
        min_value=0,
        help_text="No call begins once it is spent.",
    )

    def __init__(
        self, data: QueryDict, sheet: Sheet, catalogue: Catalogue, *, is_draft: bool
    ) -> None:
        """`data` was posted, or is `data_of` a comparison. A draft is shown, and not checked."""
        data = data.copy()
        guessed = guess_roles(sheet)
        # Columns of another sheet or file begin with a guess, which takes no role from the rest.
        taken = {data.get(f"use_{slot}") for slot in guessed} & set(SINGLE_ROLES)
        for slot, role in guessed.items():
            data.setdefault(f"use_{slot}", "" if role in taken else role)
        initial = {**data.dict(), "models": data.getlist("models")}
        super().__init__(None if is_draft else data, initial=initial)
        self._sheet, self._catalogue, self._slots = sheet, catalogue, list(guessed)
        for slot, header in zip(guessed, sheet.headers, strict=True):
            self.fields[f"use_{slot}"] = forms.ChoiceField(
                label=f"Use of {header}", choices=_USES.items(), required=False
            )
        self.fields[
            "other_models"
        ].help_text = (
            f"As provider/model, with commas between. Providers: {', '.join(catalogue.providers)}."
        )
        given = sum(f"prompt_{n}" in data for n in range(1, MOST_PROMPTS + 1))
        count = max(given, FEWEST_PROMPTS) + (data.get("do") == "add")
        self._numbers = range(1, min(count, MOST_PROMPTS) + 1)
        self.is_full = count >= MOST_PROMPTS
        for n in self._numbers:
            name = forms.CharField(label=f"Name of prompt {n}", required=False, max_length=60)
            name.widget.attrs["placeholder"] = f"Prompt {n}"
            example = "Answer in one sentence: {input}" if n == 1 else ""
            self.fields[f"name_{n}"] = name
            self.fields[f"prompt_{n}"] = Text(f"Text of prompt {n}", 7, example)
            self.fields[f"system_{n}"] = Text(f"System message of prompt {n}", 4)

    @property
    def columns(self) -> Iterator[Column]:
        for at, (header, slot) in enumerate(zip(self._sheet.headers, self._slots, strict=True)):
            examples = [row.cells[at] for row in self._sheet.rows[:_EXAMPLES]]
            yield Column(header, slot, examples, self[f"use_{slot}"])

    @property
    def slots(self) -> list[str]:
        """Those that a prompt or the rubric can use."""
        uses = {slot: self.initial[f"use_{slot}"] for slot in self._slots}
        free = [slot for slot, use in uses.items() if case.INPUT not in (slot, use)]
        return [case.INPUT, *free] if case.INPUT in uses.values() else free

    @property
    def prompts(self) -> list[list[forms.BoundField]]:
        return [[self[f"{part}_{n}"] for part in Prompt.__struct_fields__] for n in self._numbers]

    @property
    def offered(self) -> list[tuple[str, str, bool]]:
        """Each model with its price, and whether it is ticked."""
        ticked, prices = self["models"].value(), self._catalogue.models
        routes = dict.fromkeys([*prices, *ticked])
        return [(route, prices.get(route, ""), route in ticked) for route in routes]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        for role in SINGLE_ROLES:
            for slot in [slot for slot in self._slots if given.get(f"use_{slot}") == role][1:]:
                self.add_error(f"use_{slot}", f"Only one column can be {quote(_USES[role])}.")
        prompts = self._prompts()
        names = Counter(each.name for each in prompts.values())
        for n in [n for n, each in prompts.items() if names[each.name] > 1][1:]:
            self.add_error(f"name_{n}", "Give each prompt a name of its own.")

        routes = self._routes()
        if not 0 < len(routes) <= MOST_MODELS:
            many = f"Choose {MOST_MODELS} models at most."
            self.add_error("other_models", many if routes else "Choose at least one model.")
        else:
            for problem in filter(None, map(self._why_unknown, routes)):
                self.add_error("other_models", problem)
        if given.get("rubric") or case.RUBRIC in self._roles().values():
            judge = given.get("judge", "")
            if problem := self._why_unknown(judge) if judge else "A rubric needs a judge.":
                self.add_error("judge", problem)
        return given

    def applied_to(self, comparison: Comparison) -> Comparison:
        return replace(
            comparison,
            roles=self._roles(),
            prompts=list(self._prompts().values()),
            models=self._routes(),
            **{name: self.cleaned_data[name] for name in _PLAIN},
        )

    def blame(self, refusal: Refusal) -> None:
        """Put each fault of the manifest that it made at the field that caused it."""
        if not isinstance(refusal, InvalidManifest):
            self.add_error(None, refusal.detail)
            return
        numbers, models = list(self._prompts()), len(self._routes())
        problems: dict[tuple[str | None, str], None] = {}
        for fault in refusal.faults:
            match fault.key:
                case ("variants", int(at), "prompt" | "system" as part):
                    field = f"{part}_{numbers[at // models] if numbers else 1}"
                case ("variants", _, "model_route"):
                    field = "other_models"
                case ("datasets", _, "expect", *_):
                    field = "rubric"
                case _:
                    field = "judge" if fault.key[:1] == ("judge",) else ""
            problems[field or None, fault.message] = None
        for name, message in problems:
            self.add_error(name, message)

    def _roles(self) -> dict[str, str]:
        return {slot: self.cleaned_data.get(f"use_{slot}", "") for slot in self._slots}

    def _prompts(self) -> dict[int, Prompt]:
        """Those that are not blank, by their numbers on the page."""
        prompts = {}
        for n in self._numbers:
            name, *texts = (
                self.cleaned_data.get(f"{part}_{n}", "") for part in Prompt.__struct_fields__
            )
            if any(texts):
                prompts[n] = Prompt(name or f"Prompt {n}", *texts)
        return prompts

    def _routes(self) -> list[str]:
        typed = re.findall(r"[^\s,;]+", self.cleaned_data.get("other_models", ""))
        return sorted({*self.cleaned_data.get("models", ()), *typed})

    def _why_unknown(self, route: str) -> str:
        (provider, model), known = split_route(route), self._catalogue.providers
        if not (provider and model):
            example = f"{known[0] if known else 'provider'}/{route.strip('/')}"
            return f"Write the provider before the model, as in {quote(example)}."
        if provider not in known:
            return f"There is no provider {quote(provider)}.{suggest(provider, known)}"
        return ""


def data_of(comparison: Comparison) -> QueryDict:
    """As the page would post it."""
    data = QueryDict(mutable=True)
    for name in (*_PLAIN, "sheet", "header_row"):
        value = getattr(comparison, name)
        data[name] = (
            "" if value is None else f"{value:.12g}" if type(value) is float else str(value)
        )
    data.setlist("models", list(comparison.models))
    data.update({f"use_{slot}": role for slot, role in comparison.roles.items()})
    for n, prompt in enumerate(comparison.prompts, 1):
        data.update({f"{part}_{n}": text for part, text in asdict(prompt).items()})
    return data
