"""Whether the leader would also lead on other scenarios like these."""

from collections.abc import Mapping, Sequence
from math import ceil, comb, log2
from typing import NamedTuple

from runs.iterations.noise.chance import ALPHA, sign_flip

FEWEST_SCENARIOS = ceil(log2(2 / ALPHA))
"""On fewer, chance alone wins them all too often."""


class Passes(NamedTuple):
    """Of one scenario's samples."""

    passed: int
    judged: int


Record = Mapping[str, Passes]
"""By scenario, without those in which nothing was judged."""


def lead(leader: Record, rival: Record, samples: int) -> float:
    """The p-value of the lead on the scenarios that both have, each of `samples` samples."""
    return _one_way(
        [
            round(samples * (ours.passed / ours.judged - theirs.passed / theirs.judged))
            for scenario, ours in leader.items()
            if (theirs := rival.get(scenario))
        ]
    )


def sure_lead(leader: Record, rival: Record, samples: int) -> float:
    """The same, had every sample that was not judged gone against the leader.

    Samples may break for the very reason that they would have failed.
    """
    differences = []
    for scenario in leader.keys() | rival.keys():
        ours, theirs = leader.get(scenario, _NONE), rival.get(scenario, _NONE)
        differences.append(ours.passed - (theirs.passed + samples - theirs.judged))
    return _one_way(sorted(differences))


def behind(p_values: Sequence[float]) -> list[bool]:
    """Which rivals the leader is ahead of by more than noise.

    To beat them all needs no correction for their number, as it must beat the closest. To beat only
    some does: any of the pairs might have been the one that chance drew apart.
    """
    wins = all(each <= ALPHA for each in p_values)
    return [wins or each <= ALPHA / comb(len(p_values) + 1, 2) for each in p_values]


_NONE = Passes(0, 0)


def _one_way(differences: Sequence[int]) -> float:
    return sign_flip(differences) if sum(differences) > 0 else 1.0
