"""The items of a stored Convergence."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from runs.agents.conversation import Failure
from runs.agents.tools.text import decoded, file_name
from runs.convergence.models import Convergence
from runs.convergence.rules.items import LONGEST_ITEM, Item, items_of
from runs.snapshots.store import Store
from runs.states import ErrorCode
from runs.trees.tree import Entry

MOST_NAMED = 5
_BYTES_PER_CHARACTER = 4


def items_in(convergence: Convergence, ids: Collection[str] | None = None) -> list[Item]:
    """All of them, or those with these ids. Raises Failure for a file that cannot be shown."""
    if not convergence.eval:
        values = {str(position): value for position, value in enumerate(convergence.items, 1)}
        chosen = [each for each in values if ids is None or each in ids]
        items = items_of([values[each] for each in chosen])
        return [replace(item, id=each) for each, item in zip(chosen, items, strict=True)]
    files = {path: Entry(*entry) for path, entry in convergence.items if ids is None or path in ids}
    return items_for(files, Store(convergence.project_id))


def items_for(files: Mapping[str, Entry], store: Store) -> list[Item]:
    """Raises Failure rather than leave one out, since a GREEN would seem to cover it."""
    largest = LONGEST_ITEM * _BYTES_PER_CHARACTER
    blobs = store.blobs({e.ref for e in files.values() if e.is_file and e.size <= largest})
    items, refused = [], []
    for path, entry in files.items():
        if not entry.is_file:
            items.append(Item(path, path, path, f"A symbolic link to {file_name(entry.ref)}"))
        elif (text := decoded(blobs.get(entry.ref, b""))) is None:
            refused.append(f"{file_name(path)} is not UTF-8 text")
        elif entry.size > largest or len(text) > LONGEST_ITEM:
            refused.append(f"{file_name(path)} has more than {LONGEST_ITEM:,} characters")
        else:
            items.append(Item(path, path, path, text))
    if refused:
        more = f", and {len(refused) - MOST_NAMED:,} more" if len(refused) > MOST_NAMED else ""
        raise Failure(
            ErrorCode.PREPARATION_FAILED,
            f"The panel cannot be shown every file: {'; '.join(refused[:MOST_NAMED])}{more}. "
            "Leave such files out with fingerprint.ignore or, if they belong to a part, move this "
            "eval to an Artifact that selects only text files.",
        )
    return items
