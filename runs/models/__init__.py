"""The record of verification. Django finds an app's models here."""

from runs.models.allotments import Allotment
from runs.models.calls import Call, TranscriptEvent
from runs.models.covers import Cover
from runs.models.evidence import Evidence
from runs.models.executions import Execution, Log
from runs.models.gates import GateWatch, KeyNews, Sighting
from runs.models.lanes import Lane
from runs.models.providers import ModelTerms, Provider
from runs.models.receipts import Receipt, Revocation
from runs.models.requests import Request
from runs.models.runs import Agenda, Run
from runs.models.savings import Saving
from runs.models.signoffs import Claim, Submission
from runs.models.tombstones import Tombstone
from runs.models.topics import Topic
from runs.models.traces import TracedInputs
from runs.models.workers import Notice, Worker

__all__ = [
    "Agenda",
    "Allotment",
    "Call",
    "Claim",
    "Cover",
    "Evidence",
    "Execution",
    "GateWatch",
    "KeyNews",
    "Lane",
    "Log",
    "ModelTerms",
    "Notice",
    "Provider",
    "Receipt",
    "Request",
    "Revocation",
    "Run",
    "Saving",
    "Sighting",
    "Submission",
    "Tombstone",
    "Topic",
    "TracedInputs",
    "TranscriptEvent",
    "Worker",
]
