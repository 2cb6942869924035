"""The worker's side of one workspace: it feeds the launcher content and commands."""

import subprocess
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Pipe
from pathlib import Path

from runs.states import ErrorCode
from runs.trees.tree import FOLDER, join, walk
from runs.workspaces import environment
from runs.workspaces.confinement.hints import hint
from runs.workspaces.confinement.policy import Confinement, rules_for
from runs.workspaces.jobs import STOPPED, Content, Control, Ending, Job, Outputs
from runs.workspaces.launcher.messages import (
    Blobs,
    Discard,
    Ended,
    Failed,
    Launch,
    Message,
    Open,
    Output,
    Piece,
    Settle,
    Sizes,
    Stop,
    Wanted,
    encoded,
    receive,
    send,
)
from runs.workspaces.launcher.shelves import shelves_of
from runs.workspaces.launches import Launches, Provisions
from runs.workspaces.masking import mask, mask_text
from runs.workspaces.orphans import kill_marked
from runs.workspaces.reads import UNTRACED, Extent, Reads
from runs.workspaces.removal import remove
from runs.workspaces.supplies import LARGE_BYTES, Supplies, batches_of, difference

_NAMED_FILES = 10
_LAUNCH_TRIES = 3
_EXIT_SECONDS = 20


class NotPrepared(Exception):
    """The command did not start, so another workspace may try it."""


class Lost(Exception):
    """The command may have run, but how it ended or what it changed is unknown."""


class Workspace:
    """Used by one thread at a time. After any exception it is fit only to be closed."""

    def __init__(
        self,
        folder: Path,
        job: Job,
        confinement: Confinement | None,
        provisions: Provisions,
        supplies: Supplies,
        watches: tuple[int, int],
    ) -> None:
        self._tenant = job.project, job.trusted
        self._snapshot: str | None = None
        self._setups: set[tuple[str, ...]] = set()
        self._cache_owners: set[str] = set()
        self.used_at, self.tree_bytes = 0.0, 0
        self.shelves: Mapping[str, tuple[int, float]] = {}
        self._folder = folder
        self._supplies = supplies
        self._is_confined = confinement is not None
        self._launches = Launches(str(folder), provisions)
        self._connection, far_end = Pipe()
        with far_end:
            python = [sys.executable, "-P", "-S", "-X", "utf8", "-m", "runs.workspaces.launcher"]
            self._launcher = subprocess.Popen(
                [*python, str(far_end.fileno()), folder],
                env=environment.for_launcher(str(folder)),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # So that it survives a kill of the worker's group.
            )
        # While the launcher starts: looking for the toolchains takes as long.
        self._send(Open(watches, tuple(rules_for(confinement)) if confinement else None))

    def may_run(self, job: Job) -> bool:
        return self._tenant == (job.project, job.trusted)

    def warmth(self, job: Job) -> tuple[bool, ...]:
        """What it is likely to have ready for the job, the dearest first."""
        has_cache = job.cache_owner in self._cache_owners
        return has_cache, _setups(job) in self._setups, self._snapshot == job.snapshot

    def run(self, job: Job, control: Control, content: Content) -> Ending:
        if self._snapshot != job.snapshot:
            with self._supplies.in_use():
                self._supply(self._change(job.snapshot, content), content, control)
        if job.command.setups:
            self._setups.add(_setups(job))
        if job.command.cache:
            self._cache_owners.add(job.cache_owner)
        launch = self._launches.of(job)
        for _ in range(_LAUNCH_TRIES):
            if control.stopped:
                return STOPPED
            answer = self._launch(launch, control)
            if isinstance(answer, Ended):
                self.shelves = answer.shelves or {}
                ending = self._conclude(job, answer, content, control)
                return _masked(ending, launch.secrets) if launch.secrets else ending
            self._supply(answer.blobs, content, control)
        raise NotPrepared("its files keep changing")

    def discard(self, shelf: str) -> None:
        self.shelves = {name: each for name, each in self.shelves.items() if name != shelf}
        with suppress(NotPrepared):  # Its next job finds out.
            self._send(Discard(shelf))

    def hang_up(self) -> None:
        """Tell the launcher to end its command, delete the workspace and exit."""
        self._connection.close()

    def close(self) -> None:
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._launcher.wait(_EXIT_SECONDS)
        if self._launcher.returncode != 0:
            self._launcher.kill()
            self._launcher.wait()
            kill_marked(lambda workspace: workspace == self._folder)
            for folder in (str(self._folder), shelves_of(str(self._folder))):
                with suppress(OSError):
                    remove(folder)

    def _change(self, snapshot: str, content: Content) -> Sizes:
        key = self._tenant, self._snapshot, snapshot
        compute = partial(difference, content, self._snapshot, snapshot)
        change, wanted, growth = self._supplies.once(key, compute)
        self._send(change)
        self._snapshot = snapshot
        self.tree_bytes += growth
        return wanted

    def _supply(self, wanted: Sizes, content: Content, control: Control) -> None:
        """Send blobs. If a stop cuts this short, the launcher asks the next job for the rest."""
        with self._supplies.in_use():
            self._send_blobs(wanted, content, control)
        self._send(Settle())

    def _send_blobs(self, wanted: Sizes, content: Content, control: Control) -> None:
        for batch in batches_of(wanted):
            if control.stopped:
                break
            if wanted[batch[0]] > LARGE_BYTES:
                self._stream(batch[0], wanted[batch[0]], content)
            else:
                read = partial(_blobs_message, content, batch, wanted)
                self._send(self._supplies.once((self._tenant, *batch), read))

    def _stream(self, digest: str, size: int, content: Content) -> None:
        offset = 0
        for piece in filter(None, content.pieces(digest)):
            self._send(Piece(digest, offset, piece))
            offset += len(piece)
        _check_size(digest, offset, size)

    def _launch(self, launch: Launch, control: Control) -> Ended | Wanted:
        self._send(launch)
        with control.interrupting(self._interrupt):
            try:
                while isinstance(answer := receive(self._connection), Output):
                    control.record(*answer, launch.secrets)
            except ConnectionResetError as error:  # It died with our message unread.
                raise NotPrepared("its launcher died") from error
            except (EOFError, OSError) as error:
                raise Lost("its launcher died") from error
        if isinstance(answer, Failed):
            raise (Lost if answer.launched else NotPrepared)(
                mask_text(answer.reason, launch.secrets)
            )
        assert isinstance(answer, Ended | Wanted)
        return answer

    def _send(self, message: Message | bytes) -> None:
        try:
            self._connection.send_bytes(message if isinstance(message, bytes) else encoded(message))
        except ConnectionError as error:
            raise NotPrepared("its launcher died") from error

    def _interrupt(self) -> None:
        with suppress(OSError):  # The job's own thread deals with a dead launcher.
            send(self._connection, Stop())

    def _conclude(self, job: Job, ended: Ended, content: Content, control: Control) -> Ending:
        exit_code, message = ended.exit_code, ended.message
        error_code = ErrorCode(ended.error_code) if ended.error_code else None
        try:
            if exit_code is not None and (inputs := _covered(job, ended.changed, content)):
                exit_code, error_code = None, ErrorCode.INPUT_CHANGED
                message = f"The command changed or deleted files that it judges: {_list(inputs)}."
            if ended.wanted:
                self._supply(ended.wanted, content, control)
        except Exception as error:
            raise Lost(f"what it changed could not be checked and repaired: {error}") from error
        outputs, reads, log = Outputs(), UNTRACED, control.log()
        if ended.outputs or ended.left_out:
            outputs = Outputs(self._launches.folders.output, ended.outputs or {}, ended.left_out)
        if ended.reads:
            reads = Reads(*ended.reads[:2], Extent(ended.reads[2]))
        if self._is_confined:
            log += hint(f"{log}\n{message}", str(self._folder), failed=exit_code != 0)
        return Ending(
            exit_code, error_code, message, ended.duration_ms, log, ended.stdout, outputs, reads
        )


def _setups(job: Job) -> tuple[str, ...]:
    return tuple(setup.digest for setup in job.command.setups)


def _masked(ending: Ending, secrets: list[str]) -> Ending:
    """The launcher has masked the streams."""
    files = ending.outputs.files.items()
    masked = {mask_text(name, secrets): mask(content, secrets) for name, content in files}
    outputs = ending.outputs._replace(files=masked)
    return ending._replace(message=mask_text(ending.message, secrets), outputs=outputs)


def _blobs_message(content: Content, digests: list[str], sizes: Sizes) -> bytes:
    blobs = content.blobs(digests)
    for digest in digests:
        _check_size(digest, len(blobs[digest]), sizes[digest])
    return encoded(Blobs(dict(blobs)))


def _check_size(digest: str, found: int, expected: int) -> None:
    if found != expected:
        raise NotPrepared(f"the store has {found:,} bytes of blob {digest}, not {expected:,}")


def _covered(job: Job, paths: Collection[str], content: Content) -> list[str]:
    if not paths:
        return []
    covered = {
        join(folder, path)
        for folder, digest in job.covered
        for path, entry in walk(content, digest)
        if entry.kind != FOLDER
    }
    return sorted(covered.intersection(paths))


def _list(paths: list[str]) -> str:
    others = len(paths) - _NAMED_FILES
    return ", ".join(paths[:_NAMED_FILES]) + (f" and {others:,} more" if others > 0 else "")
