"""Following gates from some obligations to all that wait for them."""

from collections.abc import Collection, Sequence


def behind(gates: Sequence[Sequence[int]], causes: Collection[int]) -> dict[int, int]:
    """Each position that waits for one of `causes`, however indirectly, with the nearest one."""
    if not causes:
        return {}
    dependents: list[list[int]] = [[] for _ in gates]
    for position, own_gates in enumerate(gates):
        for gate in own_gates:
            dependents[gate].append(position)
    nearest: dict[int, int] = {}
    reached = [(cause, cause) for cause in causes]
    for position, cause in reached:
        for dependent in dependents[position]:
            if dependent not in nearest:
                nearest[dependent] = cause
                reached.append((dependent, cause))
    return nearest
