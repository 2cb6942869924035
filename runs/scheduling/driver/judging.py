"""One attempt at a runtime Eval, from its Job to its Result."""

import logging

from django.db import connection

from runs.agents.strict_json import storable
from runs.outages import DiskFull, outage_of
from runs.projects.access import Rights
from runs.scheduling.driver.evidence import keep_evidence, note_left_out
from runs.scheduling.driver.toolchains import Toolchains
from runs.scheduling.machine.events import Result
from runs.states import ErrorCode, Verdict
from runs.workspaces.jobs import Control, Ending, Job

logger = logging.getLogger(__name__)


def judge(
    toolchains: Toolchains, rights: Rights, job: Job, execution: str, attempt: int, control: Control
) -> Result:
    """It never raises: the scheduler waits for a Result."""
    try:
        ending = toolchains.confirm_and_run(rights, job, control)
        if ending.outputs.files:
            keep_evidence(rights.project, execution, attempt, ending.outputs.files)
    except Exception as error:
        if isinstance(outage := outage_of(error), DiskFull):
            return Result(None, ErrorCode.DISK_FULL, outage.detail, log=control.log())
        logger.exception("%s failed in the worker.", execution, extra={"execution": execution})
        cause = "The worker could not read its secrets or store its evidence. Its log says why."
        return Result(None, ErrorCode.ABNORMAL_EXIT, cause, log=control.log())
    finally:
        connection.close()
    return _result_of(ending)


def _result_of(ending: Ending) -> Result:
    verdict = None
    if ending.exit_code is not None and not ending.error_code:
        verdict = Verdict.RED if ending.exit_code else Verdict.GREEN
    return Result(
        verdict,
        ending.error_code,
        storable(ending.message),  # It may quote a file name that a command made up.
        ending.exit_code,
        ending.duration_ms,
        note_left_out(ending.log, ending.outputs.left_out),
        reads=ending.reads,
    )
