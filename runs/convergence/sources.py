"""The items of a stored Convergence."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from runs.agents.conversation import Failure
from runs.agents.tools.text import decoded, file_name
from runs.convergence.models import Convergence
from runs.convergence.rules.items import LONGEST_ITEM, Item, items_of
from runs.snapshots.store import Store
from runs.states import ErrorCode
from runs.trees.tree import Entry

MOST_NAMED = 5
_LARGEST_ITEM_BYTES = LONGEST_ITEM * 4
_ASSET = re.compile(
    r"\.(png|jpe?g|gif|webp|avif|heic|bmp|tiff?|ico|icns|psd|mp[34]|m4a|wav|flac|ogg|webm|mov"
    r"|woff2?|[ot]tf|eot|pdf|docx?|xlsx?|pptx?|od[tsp]|zip|tar|t?gz|bz2|xz|zst|7z|mo)",
    re.IGNORECASE,
)


def items_in(convergence: Convergence, ids: Collection[str] | None = None) -> list[Item]:
    """All of them, or those with these ids. Raises Failure for a file that cannot be shown."""
    if not convergence.eval:
        values = {str(position): value for position, value in enumerate(convergence.items, 1)}
        chosen = [each for each in values if ids is None or each in ids]
        items = items_of([values[each] for each in chosen])
        return [replace(item, id=each) for each, item in zip(chosen, items, strict=True)]
    files = {path: Entry(*entry) for path, entry in convergence.items if ids is None or path in ids}
    return items_for(files, Store(convergence.project_id))


def assets_among(files: Mapping[str, Entry], store: Store) -> list[str]:
    """The images, fonts, documents and the like, which have no text to show.

    Both the name and the content must say so, or one stray byte would hide a source file.
    """
    named = {
        path: entry
        for path, entry in files.items()
        if entry.is_file and _ASSET.fullmatch(PurePosixPath(path).suffix)
    }
    blobs = _blobs_of(named, store)
    return sorted(
        p for p, e in named.items() if e.ref not in blobs or decoded(blobs[e.ref]) is None
    )


def listed(names: Sequence[str], separator: str = ", ") -> str:
    more = f", and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return separator.join(names[:MOST_NAMED]) + more


def items_for(files: Mapping[str, Entry], store: Store) -> list[Item]:
    """Raises Failure rather than leave one out, since a GREEN would seem to cover it."""
    blobs = _blobs_of(files, store)
    items, refused = [], []
    for path, entry in files.items():
        if not entry.is_file:
            items.append(Item(path, path, path, f"A symbolic link to {file_name(entry.ref)}"))
        elif (text := decoded(blobs.get(entry.ref, b""))) is None:
            refused.append(f"{file_name(path)} is not UTF-8 text")
        elif entry.size > _LARGEST_ITEM_BYTES or len(text) > LONGEST_ITEM:
            refused.append(f"{file_name(path)} has more than {LONGEST_ITEM:,} characters")
        else:
            items.append(Item(path, path, path, text))
    if refused:
        raise Failure(
            ErrorCode.PREPARATION_FAILED,
            f"The panel cannot be shown every file: {listed(refused, '; ')}. "
            "Leave such files out with fingerprint.ignore or, if they belong to a part, move this "
            "eval to an Artifact that selects only text files.",
        )
    return items


def _blobs_of(files: Mapping[str, Entry], store: Store) -> Mapping[str, bytes]:
    """Of those that may be small enough for an item."""
    return store.blobs(
        {e.ref for e in files.values() if e.is_file and e.size <= _LARGEST_ITEM_BYTES}
    )
