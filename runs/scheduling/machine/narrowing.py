"""Leaving out of a Run's graph what has passed before it starts: after one edit, most of it."""

from collections.abc import Iterable, Sequence


def narrowed(
    gates: Sequence[Sequence[int]], unsettled: Iterable[int]
) -> tuple[list[int], list[list[int]]]:
    """The nodes that are unsettled or behind one, in their order, and their gates among them.

    Every other node must be GREEN. So are all that it waits for, and it holds nothing up.
    """
    dependents: list[list[int]] = [[] for _ in gates]
    for node, own in enumerate(gates):
        for gate in own:
            dependents[gate].append(node)
    reached = list(seen := set(unsettled))
    for node in reached:
        for dependent in dependents[node]:
            if dependent not in seen:
                seen.add(dependent)
                reached.append(dependent)
    places = {node: place for place, node in enumerate(sorted(seen))}
    return list(places), [[places[gate] for gate in gates[node] if gate in seen] for node in places]
