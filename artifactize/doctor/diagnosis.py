from enum import StrEnum
from typing import NamedTuple


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


class Diagnosis(NamedTuple):
    health: Health
    detail: str
    fix: str = ""


def ok(detail: str) -> Diagnosis:
    return Diagnosis(Health.OK, detail)


def warning(detail: str, fix: str) -> Diagnosis:
    return Diagnosis(Health.WARNING, detail, fix)


def problem(detail: str, fix: str) -> Diagnosis:
    return Diagnosis(Health.PROBLEM, detail, fix)
