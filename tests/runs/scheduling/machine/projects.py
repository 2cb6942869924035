"""Random projects with cycles and parts, and what they oblige, worked out the slow way."""

from dataclasses import dataclass

from hypothesis import strategies as st

from runs.states import Kind
from tests.runs.artifacts.projects import agent, artf, human, plan_of, runtime

NAMES = "abcde"


@dataclass(frozen=True)
class Declared:
    artifact: str
    name: str
    kind: Kind
    references: frozenset
    mutex: tuple
    provider: str | None

    @property
    def id(self):
        return f"{self.artifact}/{self.name}"

    @property
    def declaration(self):
        named = [f"{{{name}}}" for name in sorted(self.references)]
        if self.kind is Kind.RUNTIME:
            return runtime(*named)
        return (human if self.kind is Kind.HUMAN else agent)(" ".join(["Look.", *named]))


@dataclass(frozen=True)
class Project:
    wholes: dict
    """For each Artifact, the one that it is a part of, if any."""
    evals: tuple

    def plan(self):
        """The real planner's reading of it, which the rest of this class does not use."""
        files = {}
        for name in self.wholes:
            evals = {each.name: each.declaration for each in self.evals_of({name})}
            parts = {"parts": sorted(found)} if (found := self.parts_of({name})) else {}
            files[f"{name}/index.artf"] = artf(name, evals=evals, **parts)
        return plan_of(files)

    def evals_of(self, artifacts):
        return [each for each in self.evals if each.artifact in artifacts]

    def referenced_by(self, artifacts):
        return {name for each in self.evals_of(artifacts) for name in each.references}

    def parts_of(self, artifacts):
        return {part for part, whole in self.wholes.items() if whole in artifacts}

    def cycle_of(self, artifact):
        onward = _closure({artifact}, self.referenced_by)
        return {other for other in onward if artifact in _closure({other}, self.referenced_by)}

    def gates_of(self, declared):
        own = self.cycle_of(declared.artifact)
        inputs = declared.references - own
        if declared.references & (own - {declared.artifact}):
            inputs |= self.referenced_by(own) - own
        gates = self.evals_of({peer for name in inputs for peer in self.cycle_of(name)})
        if declared.kind is Kind.HUMAN:
            siblings = self.evals_of({declared.artifact})
            gates += [each for each in siblings if each.kind is not Kind.HUMAN]
        return tuple(each.id for each in gates)

    def obligations_of(self, selected):
        return self.evals_of(
            _closure(selected, lambda found: self.referenced_by(found) | self.parts_of(found))
        )

    def content_of(self, declared, versions):
        covered = _closure({declared.artifact, *declared.references}, self.parts_of)
        return "".join(str(versions[name]) for name in sorted(covered))


def _closure(start, step):
    found = set(start)
    while more := step(found) - found:
        found |= more
    return found


def random_project(random):
    names = NAMES[: random.choice([2, 3, 4, 5, 5])]
    wholes = {name: random.choice([None, None, *names[:index]]) for index, name in enumerate(names)}
    evals = []
    for index, artifact in enumerate(names):
        for number in range(random.choice([0, 1, 1, 2, 2, 3])):
            kind = random.choice([Kind.RUNTIME, *Kind])
            # Mostly backwards, or nearly everything would be one cycle with no gates in it.
            references = [
                name
                for position, name in enumerate(names)
                if random.random() < (0.5 if position < index else 0.04)
            ]
            tags = random.sample(["db", "db:1", "db:2", "gpu"], random.choice([0, 0, 0, 1, 1, 2]))
            mutex = () if kind is Kind.HUMAN else tuple(tags)
            provider = random.choice(["openai", "anthropic"]) if kind is Kind.AGENT else None
            evals.append(
                Declared(artifact, f"e{number}", kind, frozenset(references), mutex, provider)
            )
    return Project(wholes, tuple(evals))


# One seeded draw: Hypothesis's own choices favour the empty and the repeated, which here do little.
randoms = st.randoms(use_true_random=True)
