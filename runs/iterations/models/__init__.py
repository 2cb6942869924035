from runs.iterations.models.answers import Answer
from runs.iterations.models.cells import JUDGED, Batch, BatchQuerySet, Cell, CellQuerySet, Outcome
from runs.iterations.models.iterations import Iteration, IterationQuerySet, Status
from runs.iterations.models.sharing import Baseline, Share

__all__ = [
    "JUDGED",
    "Answer",
    "Baseline",
    "Batch",
    "BatchQuerySet",
    "Cell",
    "CellQuerySet",
    "Iteration",
    "IterationQuerySet",
    "Outcome",
    "Share",
    "Status",
]
