"""Graph walks that use no recursion, so that no chain is too long."""

from collections.abc import Callable, Iterable, Mapping


def reachable(starts: Iterable[str], successors: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(starts)
    stack = list(found)
    while stack:
        for successor in successors(stack.pop()):
            if successor not in found:
                found.add(successor)
                stack.append(successor)
    return found


def components(edges: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """The strongly connected components, each after all that it leads to (Tarjan)."""
    found: list[list[str]] = []
    unassigned: list[str] = []
    lowest: dict[str, int] = {}
    assigned = len(edges)
    for start in edges:
        if start in lowest:
            continue
        lowest[start] = 0
        unassigned.append(start)
        trail = [(start, 0, iter(edges[start]))]
        while trail:
            node, position, successors = trail[-1]
            for successor in successors:
                if successor not in lowest:
                    lowest[successor] = len(unassigned)
                    trail.append((successor, len(unassigned), iter(edges[successor])))
                    unassigned.append(successor)
                    break
                lowest[node] = min(lowest[node], lowest[successor])
            else:
                trail.pop()
                if lowest[node] == position:
                    found.append(unassigned[position:])
                    del unassigned[position:]
                    lowest.update(dict.fromkeys(found[-1], assigned))
                else:
                    caller = trail[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[node])
    return found
