"""Which Requests of each Lane wait for a sign-off, or will ask for one."""

from runs.scheduling.machine.state import Node, Work

_ByWork = dict[Work, dict[Node, None]]


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[str, dict[str, _ByWork]] = {}

    def add(self, node: Node, work: Work) -> None:
        if _belongs(node):
            evals = self._lanes.setdefault(node.run.spec.lane, {})
            evals.setdefault(node.obligation.eval, {}).setdefault(work, {})[node] = None

    def remove(self, node: Node, work: Work) -> None:
        if not _belongs(node):
            return
        evals = self._lanes[node.run.spec.lane]
        works = evals[node.obligation.eval]
        del works[work][node]
        if not works[work]:
            del works[work]
        if not works:
            del evals[node.obligation.eval]
        if not evals:
            del self._lanes[node.run.spec.lane]

    def everything_in(self, lane: str) -> list[Node]:
        evals = self._lanes.get(lane, {}).values()
        return [node for works in evals for nodes in works.values() for node in nodes]

    def with_same_key(self, node: Node) -> list[Node]:
        assert node.work
        return list(self._works(node).get(node.work, [node]))

    def with_other_keys(self, node: Node) -> list[Node]:
        others = [nodes for work, nodes in self._works(node).items() if work is not node.work]
        return [other for nodes in others for other in nodes]

    def _works(self, node: Node) -> _ByWork:
        return self._lanes.get(node.run.spec.lane, {}).get(node.obligation.eval, {})


def _belongs(node: Node) -> bool:
    return node.human and node.run.spec.asks_people and bool(node.run.spec.lane)
