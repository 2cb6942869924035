"""How far a rate over these scenarios may be from the rate over all that are like them."""

from collections.abc import Sequence
from math import fsum, sqrt

Z = 1.959964
"""95% of a normal distribution lies within this many deviations of its mean."""


def mean_and_interval(shares: Sequence[float]) -> tuple[float, float, float]:
    """Of one share from 0 to 1 for each scenario, so that repeats never count as scenarios.

    With shares of only 0 and 1 this is Wilson's interval. Shares in between vary less, and count
    as that many more scenarios (Kish's effective sample size).
    """
    mean = fsum(shares) / len(shares)
    spread = fsum((share - mean) ** 2 for share in shares)
    widest = len(shares) * mean * (1 - mean)
    # The 1 keeps a few scenarios that happen to agree from passing for many.
    size = len(shares) * (widest + 1) / (spread + 1)
    pull = Z * Z / size
    centre = (mean + pull / 2) / (1 + pull)
    half = Z * sqrt((mean * (1 - mean) + pull / 4) / size) / (1 + pull)
    return mean, 0.0 if mean == 0 else centre - half, 1.0 if mean == 1 else centre + half
