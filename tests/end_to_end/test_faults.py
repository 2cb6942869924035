"""The short version of `python -m tests.faults`: each kind of fault once."""

import httpx

from tests.faults.faults import SHARES
from tests.faults.trial import trial

_ANY_RUN = "(SELECT min(id) FROM runs_run)"
_ANY_RECEIPT = "(SELECT min(id) FROM runs_receipt)"
TAMPERINGS = {
    "never ended": f"UPDATE runs_run SET ended_at = NULL WHERE id = {_ANY_RUN}",
    "acknowledged sign-off": "DELETE FROM runs_submission",
    "wrong verdict": "UPDATE runs_receipt SET verdict = CASE verdict WHEN 'RED' THEN 'GREEN' "
    f"ELSE 'RED' END WHERE id = {_ANY_RECEIPT}",
    "two Receipts": f"UPDATE runs_receipt SET key = (SELECT key FROM runs_receipt WHERE id = "
    f"{_ANY_RECEIPT}) WHERE id = (SELECT max(id) FROM runs_receipt)",
}


def test_nothing_is_lost_or_wrong_after_every_kind_of_fault(tmp_path):
    with trial(tmp_path, len(SHARES), seed=1) as (cluster, faults, ledger, checks):
        assert checks.problems() == []
        assert faults.done.keys() == SHARES.keys()
        assert all([ledger.runs, ledger.signoffs, ledger.convergences, ledger.iterations])

        for statement in TAMPERINGS.values():
            cluster.query(statement)
        noticed = " ".join(checks.problems())
        assert [harm for harm in TAMPERINGS if harm not in noticed] == []

        cluster.postgres.stop()
        login = {"artifactize_session": "a" * 32}
        page = httpx.get(cluster.webs[0].url, cookies=login, timeout=30, trust_env=False)
        assert (page.status_code, page.headers["Retry-After"]) == (503, "2")
        assert "cannot reach its database" in page.text
