"""Seeded simulations of the rules for noise. They need no server, and time nothing."""

import sys

from tests.support.simulations import covers_the_truth, how_often, names_a_winner, sees_a_change

TRIALS = 1000
SIZES = [(1, 3), (1, 20), (5, 5), (20, 1), (20, 5), (50, 3), (200, 1), (200, 3)]
FALSE_GOAL, FOUND_GOAL, COVERED_GOAL = 0.06, 0.8, 0.9
"""With room for the simulation's own noise, and for Wilson's interval on few scenarios."""
COLUMNS = {
    "false winner": (names_a_winner, {}),
    "of 6": (names_a_winner, {"variants": 6}),
    "own strengths": (names_a_winner, {"own_strengths": True}),
    "false change": (sees_a_change, {}),
    "in any of 3": (sees_a_change, {"variants": 3}),
    "winner found": (names_a_winner, {"gap": 0.15}),
    "fall found": (sees_a_change, {"gap": 0.15}),
    "covered": (covers_the_truth, {}),
    "at 95% passing": (covers_the_truth, {"mean": 0.95}),
}


def noise(*_):
    print(f"\n{'scenarios x repeats':<20}", *COLUMNS, sep="  ")
    met = []
    for size in SIZES:
        shares = [how_often(trial, TRIALS, *size, **options) for trial, options in COLUMNS.values()]
        cells = (f"{share:>{len(name)}.1%}" for name, share in zip(COLUMNS, shares, strict=True))
        print(f"{f'{size[0]} x {size[1]}':<20}", *cells, sep="  ", flush=True)
        met += [max(shares[:5]) <= FALSE_GOAL, min(shares[7:]) >= COVERED_GOAL]
        met.append(size[0] < 200 or min(shares[5:7]) >= FOUND_GOAL)
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if noise() else "A goal was missed.")
