import shlex
from collections.abc import Iterator

from django.db.models import Count

from artifactize.doctor.diagnosis import Diagnosis, ok, problem, warning
from runs.models import Request, Run, Worker
from runs.states import RequestStatus


def workers() -> Iterator[Diagnosis]:
    queued = Request.objects.filter(run__in=Run.objects.open(), status=RequestStatus.QUEUED)
    by_label = dict(queued.values_list("runs_on").annotate(Count("pk")).order_by("runs_on"))
    taking_work, waiting = Worker.objects.taking_work(), sum(by_label.values())
    if up := list(taking_work):
        hosts, slots = len({each.host for each in up}), sum(each.slots for each in up)
        yield ok(f"Up: {len(up)}. Hosts: {hosts}. Slots: {slots}. Queued Requests: {waiting:,}.")
    else:
        yield problem(
            f"No worker is taking work. Queued Requests: {waiting:,}.",
            "Start `artifactize worker`, or `serve` without --no-worker.",
        )
    for label in sorted(by_label.keys() - taking_work.labels() - {""}):
        yield problem(
            f"No worker has the label {label}. Requests that wait for it: {by_label[label]:,}.",
            f"Start `artifactize worker --label {shlex.quote(label)}`.",
        )
    for worker in Worker.objects.silent():
        yield warning(
            f"{worker} has not renewed its lease{', and it leads' * worker.leads}.",
            f"Look at the process {worker.pid} there. Any other worker takes over its work.",
        )
