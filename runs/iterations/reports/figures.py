"""What live reports and their diffs say beyond drift. These are stored and printed as they are.

Rates are from 0 to 1, and counts are of samples unless they say otherwise.
"""

from typing import Literal

from typing_extensions import TypedDict

from runs.iterations.noise.changes import Movement


class Rate(TypedDict):
    """Each scenario weighs the same. `low` to `high` is its 95% interval."""

    rate: float
    low: float
    high: float


class Calibration(TypedDict):
    """Reviews beside the verdicts that were expected of them."""

    reviews: int
    agreed: int
    agreement: Rate
    expected_red: int
    false_passes: int
    false_pass_rate: Rate | None
    """Of the reviews that were to be RED. None if there were none."""
    expected_green: int
    false_fails: int
    false_fail_rate: Rate | None
    no_verdict: int
    """The reviewer ran into its own limits. That is no agreement."""


class Standing(TypedDict):
    """Of one variant, or of all that share a prompt or a model."""

    name: str
    variants: list[str]
    prompt: str | None
    model: str | None
    """Each is None if its variants differ in it."""
    pass_rate: Rate | None
    """None if nothing was both judged and checked."""
    scenarios: int
    passed: int
    failed: int
    """These three are what the pass rate rests on."""
    unchecked: int
    broken: int
    skipped: int
    reused: int
    flaky_cells: int
    mean_drift: float | None
    mean_cost_usd: float | None
    """Like the other means, it is of judged samples, and None if there are none."""
    cost_known: bool
    mean_latency_ms: int | None
    p95_latency_ms: int | None
    behind: bool
    """The leader is ahead of it by more than noise."""
    calibration: Calibration | None


Conclusion = Literal[
    "winner", "within_noise", "too_few", "gaps", "uneven", "alone", "unchecked", "unjudged"
]


class Board(TypedDict):
    standings: list[Standing]
    """Best first."""
    winner: str | None
    conclusion: Conclusion
    summary: str
    """The conclusion, for people."""


class Figures(TypedDict):
    repeats: int
    min_pass_rate: float | None
    samples: int
    judged: int
    unchecked: int
    broken: int
    skipped: int
    reused: int
    spent_usd: float
    """What this Iteration paid, judges included. Reused samples add nothing."""
    spent_known: bool
    by_variant: Board
    by_prompt: Board
    by_model: Board


class PairNoise(TypedDict):
    baseline_passed: int
    baseline_samples: int
    candidate_passed: int
    candidate_samples: int
    flaky: bool
    """On one side or both, some samples passed and some failed."""
    movement: Movement
    """Of this cell by itself."""


class Shift(TypedDict):
    """One variant's change, over the scenarios that both sides judged."""

    variant_id: str
    scenarios: int
    baseline_pass_rate: float
    candidate_pass_rate: float
    change: float
    margin: float
    """About how far chance alone moves the pass rate, either way."""
    p_value: float
    movement: Movement
    """It is `regressed` too if one cell, or the drift at equal outcomes, did so beyond noise."""
    summary: str


class Noise(TypedDict):
    repeated: bool
    """If so, only a regression beyond noise fails the diff."""
    movement: Movement
    summary: str
    variants: list[Shift]
    flaky_cells: int
