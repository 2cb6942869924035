"""Dividing a limit on calls at once among the workers that want a part of it."""

from collections.abc import Mapping
from typing import NamedTuple


class Share(NamedTuple):
    held: int = 0
    """Its worker has no more than this under way. All of them add up to the limit at most."""
    wanted: int = 0
    turn: int = 0
    """The later it last came to hold any, the higher."""


def due(limit: int, shares: Mapping[str, Share]) -> dict[str, int]:
    """Equal parts, but no more than is wanted while another goes short. Nothing is left over."""
    order = sorted(shares, key=lambda worker: (_precedence(shares[worker]), worker))
    parts = _fill(limit, {worker: shares[worker].wanted for worker in order})
    spare = _fill(limit - sum(parts.values()), dict.fromkeys(order, limit))
    return {worker: parts[worker] + spare[worker] for worker in order}


def claim(
    limit: int, shares: Mapping[str, Share], worker: str, in_use: int, wanted: int
) -> tuple[Share, int]:
    """The worker's new share, and what it is due. It can take only what others have let go."""
    before = shares.get(worker, Share())
    others = [share for name, share in shares.items() if name != worker]
    own = before._replace(wanted=wanted)
    part = due(limit, {**shares, worker: own})[worker]
    held = max(in_use, min(part, limit - sum(each.held for each in others)))
    if held and not before.held:
        own = own._replace(turn=1 + max((each.turn for each in others), default=0))
    return own._replace(held=held), part


def _precedence(share: Share) -> tuple[bool, int]:
    """With too few places for all, who has waited longest gets that of who has held longest."""
    return (True, -share.turn) if share.held else (False, share.turn)


def _fill(room: int, wants: Mapping[str, int]) -> dict[str, int]:
    """What cannot be divided evenly goes to the first."""
    parts = dict.fromkeys(wants, 0)
    while room and (short := [each for each in wants if parts[each] < wants[each]]):
        step = max(room // len(short), 1)
        for worker in short:
            more = min(step, wants[worker] - parts[worker], room)
            parts[worker] += more
            room -= more
    return parts
