"""Which Evals wait for which.

Artifacts that refer to each other in a cycle form one component. An Eval waits for:

1. every Eval of each other component that it refers to;
2. if it refers to a peer in its own component, every Eval of each component that any member
   refers to;
3. if it is a sign-off, the other kinds of Eval on its own Artifact.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from runs.artifacts.model import Eval
from runs.states import Kind


def gates(evals: Sequence[Eval], component: Mapping[str, int]) -> list[tuple[int, ...]]:
    """For each Eval the indexes it waits for. Group nodes follow, and keep the size linear."""
    members: defaultdict[int, list[int]] = defaultdict(list)
    machines: defaultdict[str, list[int]] = defaultdict(list)
    outside: defaultdict[int, set[int]] = defaultdict(set)
    for index, each in enumerate(evals):
        own = component[each.artifact]
        members[own].append(index)
        outside[own].update(component[name] for name in each.inputs if component[name] != own)
        if each.kind is not Kind.HUMAN:
            machines[each.artifact].append(index)

    nodes: list[tuple[int, ...]] = [()] * len(evals)
    groups: dict[Hashable, list[int]] = {}

    def group(key: Hashable, indexes: list[int]) -> list[int]:
        if len(indexes) <= 1:
            return indexes
        if key not in groups:
            groups[key] = [len(nodes)]
            nodes.append(tuple(indexes))
        return groups[key]

    beyond_cycle = {
        own: [index for other in sorted(outside[own]) for index in group(other, members[other])]
        for own in {component[each.artifact] for each in evals if _names_a_peer(each, component)}
    }
    for index, each in enumerate(evals):
        own = component[each.artifact]
        waits = set()
        for other in {component[name] for name in each.inputs}:
            if other == own:
                waits.update(group(("beyond", own), beyond_cycle[own]))
            else:
                waits.update(group(other, members[other]))
        if each.kind is Kind.HUMAN:
            waits.update(group(each.artifact, machines[each.artifact]))
        nodes[index] = tuple(sorted(waits))
    return nodes


def _names_a_peer(each: Eval, component: Mapping[str, int]) -> bool:
    return any(component[name] == component[each.artifact] for name in each.inputs)
