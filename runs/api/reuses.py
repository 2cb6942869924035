from ninja import Field, Query, Router, Schema

from runs.api.common import Call
from runs.lookups import receipt_for
from runs.reports.reuses import Reuses, reuses_of

router = Router(tags=["Receipts"])


class Search(Schema):
    offset: int = Field(0, ge=0, le=2**31 - 1, description="How many of the newest Runs to skip.")


@router.get("/receipts/{receipt}/reuses", response=Reuses)
def list_reuses(request: Call, receipt: int, search: Query[Search]) -> Reuses:
    """The Requests that reused it. One call searches 200 Runs."""
    return reuses_of(receipt_for(request.auth, receipt), search.offset)
