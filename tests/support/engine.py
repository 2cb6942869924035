"""The real leader, runner and workspaces, stepped by the test in its own process."""

import gc
import io
import tarfile
import time

from runs.actions.runs import submit_run
from runs.models import Notice, Run, Worker
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.scheduling.driver.leader import Leader
from runs.scheduling.driver.runner import Runner
from runs.snapshots.actions import upload_archive
from runs.worker.policy import open_pool
from runs.worker.settings import WorkerSettings
from tests.support.servers import PATIENCE


def tar_of(files):
    body = io.BytesIO()
    with tarfile.open(fileobj=body, mode="w") as archive:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(path)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return body.getvalue()


class Engine:
    def __init__(self, folder, slots=2, labels=()):
        self.outside = folder.with_name(f"{folder.name}-outside")
        """The one folder that a test and its confined commands share."""
        self.outside.mkdir(parents=True, exist_ok=True)
        self.pool = open_pool(folder, WorkerSettings(slots, labels, writable=[str(self.outside)]))
        self.runner = Runner(self.pool, slots, "worker-test")
        Worker.objects.create(
            id="worker-test", host="here", pid=1, slots=slots, labels=labels, leads=True
        )
        self.restart()

    def restart(self):
        """A new leader, which knows only what the database does."""
        self.leader = Leader("worker-test", self.runner)

    def submit(self, user, project, files, **options):
        actor = Actor(user)
        snapshot = upload_archive(actor, project, tar_of(files))
        return submit_run(actor, project, snapshot.digest, RunOptions(**options)).run

    def verify(self, user, project, files, **options):
        """Submit a Run, and return it as it is once there is nothing left to do."""
        run = self.submit(user, project, files, **options)
        self.settle()
        return Run.objects.get(pk=run.pk)

    def settle(self):
        self.step_until(lambda: not (self.leader.has_work() or Notice.objects.exists()))

    def step_until(self, reached):
        deadline = time.monotonic() + PATIENCE
        while True:
            Worker.objects.renew()
            self.leader.step()
            if reached():
                return
            assert time.monotonic() < deadline, "The engine never got there."

    def close(self):
        self.runner.close()
        self.pool.close()
        gc.collect()  # Closes the connections of threads that have ended.
        gc.freeze()  # So that the next collection has little to look at.
