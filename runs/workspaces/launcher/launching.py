"""One launcher's work on a job: its setups, its cache, the command, and putting all back."""

import os
import shlex
from itertools import count
from multiprocessing.connection import Connection

from runs.states import ErrorCode
from runs.workspaces.confinement.grants import Rules
from runs.workspaces.launcher.caches import Cache
from runs.workspaces.launcher.checkout import Checkout
from runs.workspaces.launcher.messages import Ended, Launch, Program, Step, Wanted
from runs.workspaces.launcher.outputs import collect
from runs.workspaces.launcher.products import Products
from runs.workspaces.launcher.room import Room
from runs.workspaces.launcher.shelves import Stock, shelves_of
from runs.workspaces.launcher.spawner import Spawner
from runs.workspaces.launcher.supervision import Log, Supervisor
from runs.workspaces.launcher.watching import Watcher
from runs.workspaces.masking import mask
from runs.workspaces.reads import Reads
from runs.workspaces.removal import remove

_MOST_CACHES = 32
_MOST_PRODUCTS = 8
_OVERLOOKED = (
    "[artifactize: {} has changed, but with its cache the command did not read it again. "
    "So this is a second try, with an empty cache.]\n"
)


class Launcher:
    def __init__(
        self, worker: Connection, workspace: str, watcher: Watcher, rules: Rules | None
    ) -> None:
        self.checkout = Checkout(workspace, watcher)
        self.launched = False
        """Whether the current job's own command was started."""
        self._worker = worker
        self._workspace = workspace
        self._watcher = watcher
        self._rules = rules
        self._spawner = Spawner(workspace, rules)
        self._shelves = (f"{shelves_of(workspace)}/{number}" for number in count())
        # In both, the longest unused comes first.
        self._products: dict[tuple[str, ...], Products] = {}
        self._caches: dict[str, Cache] = {}
        self._stock = Stock()

    def change(self, removed: list[str], added: list[tuple[str, str, str, int]]) -> None:
        if self._caches:  # Python takes a .pyc for good if its source has the same size and second.
            self.checkout.outlive_second(removed)
        self.checkout.change(removed, added)

    def answer(self, launch: Launch) -> Ended | Wanted:
        answer = self.launch(launch)
        kept: list[Products | Cache] = [*self._products.values(), *self._caches.values()]
        if isinstance(answer, Wanted) or not kept:
            return answer
        return answer._replace(shelves=self._stock.of(each.shelf for each in kept))

    def discard(self, shelf: str) -> None:
        self._products = {name: it for name, it in self._products.items() if it.shelf != shelf}
        self._caches = {name: it for name, it in self._caches.items() if it.shelf != shelf}
        remove(shelf)

    def launch(self, launch: Launch, preface: str = "") -> Ended | Wanted:
        self.checkout.inspect()  # Nothing shields a workspace while it is idle.
        if wanted := self.checkout.wanted():
            return Wanted(wanted)
        log = Log(self._worker, launch.secrets)
        products = self._provide(launch, log) if launch.setups else None
        if isinstance(products, Ended):
            return products._replace(wanted=self.checkout.wanted())
        if wanted := self.checkout.wanted():  # A setup has changed some of the Snapshot's files.
            return Wanted(wanted)
        log.capture.add(mask(os.fsencode(preface), launch.secrets))
        return self._run(launch, log, products)

    def close(self) -> None:
        self._spawner.close()

    def _run(self, launch: Launch, log: Log, products: Products | None) -> Ended | Wanted:
        cache = self._take_cache(launch, products) if launch.cache else None
        loans = [loan for loan in (products, cache) if loan]
        for loan in loans:
            loan.lend()
        supervisor = self._supervisor(log)
        self.launched = True
        program = Program(*launch.program)
        ended = supervisor.run(
            program, launch.timeout_ms, launch.stdin, launch.stdout_bytes, launch.lease
        )
        if launch.output_bytes:
            outputs, left_out = collect(f"{self._workspace}/output", launch.output_bytes)
            ended = ended._replace(outputs=outputs, left_out=left_out)
        reads = own = self.checkout.reads()
        for loan in reversed(loans):
            loan.take_back()
            self._stock.note_use(loan.shelf, ended.duration_ms / 1000)
            reads = reads.union(loan.reads)
        changed = self.checkout.inspect()
        reads = reads.union(Reads(frozenset(changed)))
        if cache and ended.exit_code is not None and (overlooked := cache.overlooked(own)):
            remove(cache.shelf)
            return self.launch(launch, _OVERLOOKED.format(overlooked[0]))
        if cache and ended.exit_code is not None and not changed:
            cache.rest_on(reads)
            self._caches[launch.cache_owner] = cache
        elif cache:  # It may hold half a file, or one built from what no Snapshot had.
            remove(cache.shelf)
        return ended._replace(
            changed=tuple(changed),
            wanted=self.checkout.wanted(),
            reads=(reads.files, reads.folders, reads.extent.value),
        )

    def _take_cache(self, launch: Launch, products: Products | None) -> Cache:
        signature = launch.program, launch.cache, products and products.shelf
        if cache := self._caches.pop(launch.cache_owner, None):
            if cache.suits(signature):
                return cache
            remove(cache.shelf)
        if len(self._caches) >= _MOST_CACHES:
            remove(self._caches.pop(next(iter(self._caches))).shelf)
        return Cache(next(self._shelves), launch.cache, signature, self.checkout)

    def _provide(self, launch: Launch, log: Log) -> Products | Ended:
        """The products of the job's setups, or how they failed."""
        steps = [Step(*step) for step in launch.setups]
        names = tuple(step.name for step in steps)
        # The environment has the secrets, which a setup may have written into what it made.
        signature = [(step.digest, step.env) for step in steps]
        products = self._products.pop(names, None)
        if products and not products.are_current(signature):
            remove(products.shelf)
            products = None
        if not products:
            if failure := self._set_up(steps, launch.setup_files, log):
                self.checkout.inspect()
                return failure
            log.clear()
            reads = self.checkout.reads()
            products = Products(next(self._shelves), signature, self.checkout)
            products.rest_on(reads.union(Reads(frozenset(self.checkout.inspect()))))
        if len(self._products) >= _MOST_PRODUCTS:
            remove(self._products.pop(next(iter(self._products))).shelf)
        self._products[names] = products
        return products

    def _set_up(self, steps: list[Step], files: dict[str, bytes], log: Log) -> Ended | None:
        for name, content in files.items():
            path = f"{self._workspace}/home/{name}"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
        for step in steps:
            left_ms = step.timeout_ms
            for argv in step.commands:
                log.capture.add(f"[setup {step.name}] {shlex.join(argv)}\n".encode())
                ended = self._supervisor(log).run(Program(argv, step.cwd, step.env), left_ms)
                if ended.exit_code != 0:
                    return _failure(step, argv, ended)
                left_ms -= ended.duration_ms
        return None

    def _supervisor(self, log: Log) -> Supervisor:
        if not self._spawner.is_fit():
            self._spawner.close()
            self._spawner = Spawner(self._workspace, self._rules)
        return Supervisor(self._spawner, log, Room(self._workspace), self._watcher.drain)


def _failure(step: Step, argv: list[str], ended: Ended) -> Ended:
    if ended.exit_code is not None:
        cause = f"It exited with {ended.exit_code}."
    elif ended.error_code == ErrorCode.TIMEOUT:
        cause = f"The setup ran past its {step.timeout_ms / 1000:g} s timeout."
    elif ended.error_code:
        cause = ended.message
    else:
        return ended  # It was stopped.
    message = f"The setup {step.name} failed at `{shlex.join(argv)}`. {cause}"
    return Ended(None, ErrorCode.SETUP_FAILED.value, message, ended.duration_ms)
