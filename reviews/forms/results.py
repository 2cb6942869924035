"""A form for one result schema, with a row of inputs for each object in an array."""

from typing import Any

from django import forms
from django.http import QueryDict

from reviews.forms.inputs import empty_value, help_for, input_for, label_for
from runs.artifacts.model import Json
from runs.artifacts.schemas import result_errors

MOST_ROWS = 100


class Lenient(forms.Form):
    """It always shows what was typed, and finds fault with it only when `strict`."""

    use_required_attribute = False

    def __init__(self, data: QueryDict | None, *, strict: bool, **settings: Any) -> None:
        super().__init__(data, label_suffix="", **settings)
        self.strict = strict

    def full_clean(self) -> None:
        super().full_clean()
        if not self.strict:
            self.errors.clear()


class ResultForm(Lenient):
    """Inputs are named by number, since a property's name may be any text."""

    def __init__(self, schema: Json | None, data: QueryDict | None, **settings: Any) -> None:
        super().__init__(data, **settings)
        self.schema = schema or {}
        self.required = set(self.schema.get("required", ()))
        self.properties: dict[str, tuple[str, Json]] = {}
        self.tables: dict[str, Rows] = {}
        for number, (name, declared) in enumerate(self.schema.get("properties", {}).items()):
            if "const" in declared:
                continue  # Nobody has to type it.
            slot, required = str(number), name in self.required
            self.properties[slot] = name, declared
            if declared.get("items", {}).get("type") == "object":
                prefix = self.add_prefix(slot)
                self.tables[slot] = Rows(name, declared, required, data, prefix, self.strict)
            else:
                self.fields[slot] = input_for(name, declared, required)

    def entries(self) -> list["forms.BoundField | Rows"]:
        return [self.tables.get(slot) or self[slot] for slot in self.properties]

    def clean(self) -> None:
        for slot, value in list(self.cleaned_data.items()):
            name, declared = self.properties[slot]
            if value is not None:
                errors = result_errors({"properties": {name: declared}}, {name: value})
                for error in errors.values():
                    self.add_error(slot, error)

    def is_valid(self) -> bool:
        return super().is_valid() and all(rows.is_valid() for rows in self.tables.values())

    def has_changed(self) -> bool:
        return super().has_changed() or any(rows.filled() for rows in self.tables.values())

    def result(self) -> Json:
        """Of a valid form. Empty optional inputs are left out."""
        result = {}
        for slot, (name, declared) in self.properties.items():
            rows = self.tables.get(slot)
            value = rows.result() if rows else self.cleaned_data.get(slot)
            if value is None and name in self.required:
                value = empty_value(declared)
            if value is not None:
                result[name] = value
        return result


class Rows:
    """An array of objects. Rows that are left empty do not count."""

    def __init__(
        self,
        name: str,
        schema: Json,
        required: bool,
        data: QueryDict | None,
        prefix: str,
        strict: bool,
    ) -> None:
        self.label, self.help_text = label_for(name, schema), help_for(schema)
        self.prefix, self.strict = prefix, strict
        self.fewest = int(schema.get("minItems", 0))
        self.most = min(int(schema.get("maxItems", MOST_ROWS)), MOST_ROWS)
        self.required = required and self.fewest > 0
        self.has_grown = data is not None and data.get("button") == f"add-{prefix}"
        shown = data.get(f"{prefix}-rows", "")[:3] if data else ""
        count = max(int(shown) if shown.isdecimal() else 1, self.fewest) + self.has_grown
        self.rows = [
            ResultForm(
                schema["items"], data, prefix=f"{prefix}-{n}", strict=strict, empty_permitted=True
            )
            for n in range(min(count, self.most))
        ]
        if self.has_grown and self.rows and self.rows[-1].fields:
            next(iter(self.rows[-1].fields.values())).widget.attrs["autofocus"] = True

    def filled(self) -> list[ResultForm]:
        return [row for row in self.rows if row.has_changed()]

    def counted(self) -> list[ResultForm]:
        """An empty row has to count if it is needed and has nothing that must be filled in."""
        filled = self.filled()
        missing = self.fewest - len(filled) if filled or self.required else 0
        spare = [
            row
            for row in self.rows
            if row not in filled and not any(field.required for field in row.fields.values())
        ]
        return filled + spare[: max(missing, 0)]

    def error(self) -> str:
        count = len(self.counted())
        too_few = self.strict and count < self.fewest and (count or self.required)
        return f"Fill in at least {self.fewest}." if too_few else ""

    def is_valid(self) -> bool:
        return all(row.is_valid() for row in self.rows) and not self.error()

    def result(self) -> list[Json] | None:
        return [row.result() for row in self.counted()] or None
