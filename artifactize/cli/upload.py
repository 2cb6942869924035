"""Getting a checkout's Snapshot to the server, by sending only what the server lacks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, cycle
from typing import Any, Protocol

from artifactize.cli.client import Refused
from artifactize.cli.context import Context
from artifactize.cli.scanning import explaining_ignored, scan_root
from runs.errors import LimitExceeded, Refusal
from runs.trees.checkout import Checkout
from runs.trees.limits import MIB, PIECE_BYTES, Limits
from runs.trees.packs import Shipment, by_size, pack

BLOB_PACK_BYTES = 8 * MIB
TREE_PACK_BYTES = 16 * MIB
RESCANS = 3
DEFAULT_LIMITS = Limits()
_UNASKED_FILES = 100
_UNASKED_BYTES = MIB // 4
_CONNECTIONS = 2
"""The server takes in one pack while it waits for its disk with another."""


def post_snapshot(
    context: Context,
    name: str,
    question: Mapping[str, object],
    after_scan: Callable[[], Mapping[str, object]] = dict,
) -> tuple[str, Any]:
    """Post `question` about the folder as it is now. Returns its digest, and the answer."""
    client = context.client  # Say that there is no server before a long scan, not after.

    def attempt() -> tuple[str, Any]:
        checkout = scan_project(context)
        body = {**question, **after_scan(), "snapshot": checkout.root}
        return checkout.root, context.creating_project(lambda: ask(checkout, body))

    def ask(checkout: Checkout, body: Mapping[str, object]) -> Any:
        if not context.has_created_project and (checkout.is_first or not checkout.changed):
            try:
                return client.post(context.route(name), body)
            except Refused as refusal:
                if refusal.code != "unknown_snapshot":
                    raise
        upload = Upload(context, checkout)
        if checkout.is_first and context.has_created_project:
            upload.store_blobs(checkout.fresh_files)  # All of them: there is no need to ask.
        elif not checkout.is_first and _is_little(fresh := checkout.fresh_files):
            upload.store_blobs(fresh)
        upload.send()
        return client.post(context.route(name), body)

    with explaining_ignored(context.root):
        for _ in range(RESCANS):
            try:
                return attempt()
            except Refusal as refusal:
                if refusal.code != "file_changed":
                    raise
        return attempt()


def _is_little(sizes: Mapping[str, int]) -> bool:
    """Sending these is quicker than asking whether the server has them."""
    return len(sizes) <= _UNASKED_FILES and sum(sizes.values()) <= _UNASKED_BYTES


def scan_project(context: Context) -> Checkout:
    try:
        return scan_root(context.root, DEFAULT_LIMITS, context.client.get_ready)
    except LimitExceeded:
        limits = context.creating_project(lambda: context.client.get(context.route("limits")))
        allowed = Limits(*(limits["sizes"][name] for name in Limits._fields))
        if allowed == DEFAULT_LIMITS:
            raise
        return scan_root(context.root, allowed)


class Uploadable(Protocol):
    """The part of a Checkout that an upload reads."""

    @property
    def fresh_trees(self) -> list[str]: ...

    @property
    def all_trees(self) -> list[str]: ...

    def encoded(self, digest: str) -> bytes: ...

    def pieces(self, digest: str) -> Iterator[bytes]: ...


class Upload:
    def __init__(self, context: Context, checkout: Uploadable) -> None:
        self._context = context
        self._checkout = checkout

    def send(self) -> None:
        fresh = self._checkout.fresh_trees
        if not (fresh and self._store_trees(fresh)):
            self._store_trees(self._checkout.all_trees)

    def _store_trees(self, digests: Iterable[str]) -> bool:
        """False if the server lacks a subfolder that is not among them."""
        for trees in map(pack, by_size(map(self._checkout.encoded, digests), TREE_PACK_BYTES)):
            lacking = self._post(trees, "trees")
            if lacking["missing_trees"]:
                return False
            if lacking["missing_blobs"]:
                self.store_blobs(lacking["missing_blobs"])
                self._post(trees, "trees")
        return True

    def store_blobs(self, digests: Iterable[str]) -> None:
        shipment = Shipment(map(self._checkout.pieces, digests))
        groups = by_size(shipment.blobs(), BLOB_PACK_BYTES)
        first = next(groups, [])
        if sum(map(len, first)) >= BLOB_PACK_BYTES:
            self._post_side_by_side(chain([first], groups))
        elif first:
            self._post(pack(first), "blobs")
        for piece_digests in shipment.joins:
            self._post({"pieces": piece_digests}, "blobs", "join")

    def _post_side_by_side(self, groups: Iterator[list[bytes]]) -> None:
        from concurrent.futures import Future, ThreadPoolExecutor

        own, path = self._context.client, self._context.route("blobs")
        clients = [own.twin() for _ in range(_CONNECTIONS)]
        with ExitStack() as stack:
            for client in clients:
                stack.callback(client.close)
            senders = stack.enter_context(ThreadPoolExecutor(_CONNECTIONS))
            under_way: deque[Future[Any]] = deque()
            for client, blobs in zip(cycle(clients), groups):
                # A large file's pieces go one by one, which halves what the server holds for it.
                at_once, body = 1 if len(blobs[-1]) == PIECE_BYTES else _CONNECTIONS, pack(blobs)
                while len(under_way) >= at_once:
                    under_way.popleft().result()  # That frees this client.
                under_way.append(senders.submit(client.post, path, body))
            for each in under_way:
                each.result()

    def _post(self, body: Mapping[str, object] | bytes, *segments: str) -> Any:
        return self._context.client.post(self._context.route(*segments), body)
