"""What someone chose on the page, and the manifest that says the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from runs.iterations.cases.case import EXPECTATIONS, INPUT, JSON_SCHEMA, REGEX, RUBRIC
from runs.iterations.cases.datasets import ID, ROLES
from runs.iterations.cases.sheets import Sheet
from runs.iterations.cases.slots import slot_name
from runs.iterations.manifests.manifest import split_route

TRIAL_ROWS = 10
SINGLE_ROLES = ID, INPUT, REGEX, JSON_SCHEMA
"""Each of the others may have several columns."""
_LIKE_AN_INPUT = INPUT, "question", "query", "prompt", "request", "message", "text"
_ROWS_TO_GUESS_FROM = 50


class Prompt(Struct, frozen=True):
    name: str
    prompt: str = ""
    system: str = ""


class Comparison(Struct, frozen=True):
    file: str
    sheet: str | None = None
    header_row: int | None = None
    """None where it is left to be found."""
    rows: int = 0
    name: str = ""
    roles: dict[str, str] = {}
    """By the slot of each column. It is empty for one that only fills its slot."""
    prompts: Sequence[Prompt] = ()
    models: Sequence[str] = ()
    rubric: str = ""
    judge: str = ""
    repeats: int = 1
    pass_mark: float | None = 90.0
    """In percent."""
    max_cost_usd: float | None = None

    @property
    def title(self) -> str:
        return self.name or self.file.rpartition(".")[0] or self.file

    @property
    def has_rubric(self) -> bool:
        return bool(self.rubric) or RUBRIC in self.roles.values()

    @property
    def checks_something(self) -> bool:
        return bool(self.rubric) or any(role in EXPECTATIONS for role in self.roles.values())


def guess_roles(sheet: Sheet) -> dict[str, str]:
    """A column checks answers only if its name says how."""
    roles: dict[str, str] = {}
    for slot in map(slot_name, sheet.headers):
        role = slot if slot in ROLES else slot.rstrip("0123456789").removesuffix("_")
        is_free = role not in SINGLE_ROLES or role not in roles.values()
        roles[slot] = role if role in (*EXPECTATIONS, slot) and role in ROLES and is_free else ""
    lengths = {
        slot: sum(len(row.cells[at]) for row in sheet.rows[:_ROWS_TO_GUESS_FROM])
        for at, (slot, role) in enumerate(roles.items())
        if not role
    }
    if lengths and INPUT not in roles:
        named = (slot for slot in _LIKE_AN_INPUT if slot in lengths)
        roles[next(named, max(lengths, key=lengths.__getitem__))] = INPUT
    return roles


def manifest_of(comparison: Comparison, sheet: Sheet, limit: int | None = None) -> dict[str, Any]:
    """Its variants are each prompt in turn, on every model."""
    mark, cap = comparison.pass_mark, comparison.max_cost_usd
    models = _short_names(comparison.models)
    return {
        "id": comparison.title,
        "name": f"{comparison.title}, first {limit} rows" if limit else comparison.title,
        "judge": comparison.judge if comparison.has_rubric else None,
        "repeats": comparison.repeats if comparison.repeats > 1 else None,
        "min_pass_rate": None if mark is None else round(mark / 100, 8),
        "budget": None if cap is None else {"max_cost_usd": cap},
        "datasets": [_dataset(comparison, sheet) | {"limit": limit}],
        "variants": [
            {
                "id": f"{prompt.name} on {model}" if prompt.name else model,
                "model_route": route,
                "prompt_asset_revision": prompt.name or None,
                "system": prompt.system or None,
                "prompt": prompt.prompt or None,
            }
            for prompt in comparison.prompts or [Prompt("")]
            for route, model in models.items()
        ],
    }


def _dataset(comparison: Comparison, sheet: Sheet) -> dict[str, Any]:
    columns: dict[str, str] = {}
    expect = []
    for header in sheet.headers:
        if (role := comparison.roles.get(slot := slot_name(header), "")) in columns:
            expect.append({role: f"{{{slot}}}"})
        elif role:
            columns[role] = header
    if comparison.rubric:
        expect.append({RUBRIC: comparison.rubric})
    # Otherwise a column would take a role by its name, though the page says that it has none.
    unused = {role: "" for role in ROLES if any(each.startswith(role) for each in comparison.roles)}
    return {
        "path": comparison.file,
        "sheet": sheet.name,
        "header_row": sheet.header_row,
        "columns": unused | columns,
        "expect": expect or None,
    }


def _short_names(routes: Sequence[str]) -> Mapping[str, str]:
    names = {route: split_route(route)[1] for route in routes}
    return names if len(set(names.values())) == len(names) else {route: route for route in routes}
