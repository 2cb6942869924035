"""What workers do because time has passed, or because a worker has died."""

from datetime import datetime

from runs.actions.lanes import end_lane
from runs.actions.savings import Tally
from runs.convergence import tasks as convergences
from runs.iterations import tasks as iterations
from runs.models import Lane, Notice, Request, Run, Worker
from runs.models.holding import DELIVERY
from runs.models.lanes import LANE_LIFE
from runs.models.signoffs import lapse_claims
from runs.models.workers import News
from runs.opening import fail_to_open
from runs.retention.tasks import prune_if_due
from runs.states import MAX_DEATHS, ErrorCode
from runs.tasks import prepare_run
from runs.webhooks.tasks import wake_senders
from runs.worker.chores import Chore
from runs.worker.statuses import Posters
from runs.worker.subscribers import Lookout


def every_workers() -> list[Chore]:
    return [Chore(join_held_work, 0.25)]


def leaders() -> list[Chore]:
    return [
        Chore(lapse_claims, 0.5, idle_seconds=2),
        Chore(Lookout().look, 0.25),
        Chore(Posters().post_due, 0.25),
        Chore(wake_senders, 0.5),
        Chore(retry_preparations, DELIVERY.total_seconds()),
        Chore(recover_held_work, DELIVERY.total_seconds()),
        Chore(end_idle_lanes, 60),
        Chore(Tally().add_up, 5, idle_seconds=15),
        Chore(prune_if_due, 60),
    ]


def retry_preparations(at: datetime) -> None:
    unprepared = Run.objects.unprepared().filter(created_at__lte=at - DELIVERY)
    abandoned = unprepared.exclude(preparer__in=Worker.objects.values("pk"))
    for run_id, preparer, tries in abandoned.values_list("pk", "preparer", "preparations"):
        if tries >= MAX_DEATHS:
            cause = f"Its worker died while its scripts ran, {MAX_DEATHS} times."
            fail_to_open(run_id, f"{ErrorCode.OWNER_DIED}: {cause}")
        elif Run.objects.filter(pk=run_id, preparer=preparer).update(preparer=""):
            prepare_run(run_id)


def join_held_work(at: datetime) -> None:
    convergences.join()
    iterations.join()


def recover_held_work(at: datetime) -> None:
    convergences.recover(at)
    iterations.recover(at)


def is_preparing(worker_id: str) -> bool:
    return Run.objects.unprepared().filter(preparer=worker_id).exists()


def holds_work(worker_id: str) -> bool:
    return is_preparing(worker_id) or iterations.holds(worker_id)


def hand_back_held_work(worker_id: str) -> None:
    convergences.hand_back(worker_id)
    iterations.hand_back(worker_id)


def end_idle_lanes(at: datetime) -> None:
    for lane in Lane.objects.idle(at):
        end_lane(lane)
    laneless = Request.objects.deferred().filter(
        run__lane=None, run__created_at__lte=at - LANE_LIFE
    )
    for run_id in set(laneless.values_list("run", flat=True)):
        Notice.post(News.LANE_CLOSED, lane=run_id)
