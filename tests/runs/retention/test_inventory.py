"""Nothing can be added to the database without saying what a prune does with it."""

import re

from django.apps import apps
from django.db import models

from runs.database import JsonField
from tests.runs.retention.inventory import COLUMNS, FATES, REFERENCES

OWN = [model for model in apps.get_models() if not model.__module__.startswith("django.")]
FIELDS = {f"{model._meta.label}.{each.name}": each for model in OWN for each in model._meta.fields}
UNBOUNDED = JsonField, models.JSONField, models.TextField, models.BinaryField


def listed(groups):
    lines = re.findall(r"([\w.]+): ([\w ]+)", "\n".join(groups.values()))
    return sorted(f"{model}.{name}" for model, names in lines for name in names.split())


def test_every_model_has_a_fate():
    assert sorted(" ".join(FATES.values()).split()) == sorted(model._meta.label for model in OWN)


def test_every_reference_to_what_may_go_is_handled():
    mortal = " ".join(FATES[fate] for fate in list(FATES)[-3:]).split()
    assert listed(REFERENCES) == sorted(
        name
        for name, field in FIELDS.items()
        if field.is_relation and field.related_model._meta.label in mortal
    )


def test_every_column_that_could_hold_a_digest_is_classified():
    assert listed(COLUMNS) == sorted(
        name
        for name, field in FIELDS.items()
        if isinstance(field, UNBOUNDED) or (field.max_length or 0) >= 64
    )
