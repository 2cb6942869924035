"""What a choice of Artifacts and Evals obliges a Run to, whatever the files hold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runs.artifacts.components import components, reachable
from runs.artifacts.gates import gates
from runs.artifacts.graph import Graph
from runs.artifacts.model import (
    PROTECTED_CRITERIA,
    Eval,
    SetupDeclaration,
    family_of,
    file_of,
    loose_name,
)
from runs.artifacts.problems import quote, suggest
from runs.errors import Refusal
from runs.states import Kind

_MOST_NAMED = 5


class Choice(NamedTuple):
    selectors: frozenset[str]
    recursive: bool
    profile: str | None
    protect: bool = False


class Selection(NamedTuple):
    evals: Sequence[Eval]
    """As declared, so with families in place of their members."""
    families: Sequence[Eval]
    protects: bool
    selected: frozenset[str]
    explicit: frozenset[str]
    unreviewed: Sequence[str]
    gates: Sequence[Sequence[int]]
    component: Mapping[str, int]
    """Artifacts in one cycle have the same number."""
    setups: Sequence[SetupDeclaration]
    covered: Sequence[str]
    """The Artifacts that some Key covers, parts before their wholes."""
    loose: Sequence[str]
    """The names of the loose paths that some Key covers."""


def select(graph: Graph, choice: Choice) -> Selection:
    artifacts = graph.artifacts
    evals = _with_profile(graph, choice.profile)
    names, ids = _split(graph, choice.selectors)
    named_signoff = choice.selectors & {PROTECTED_CRITERIA}
    protects = choice.protect or bool(named_signoff)

    def ids_of(names: Iterable[str]) -> frozenset[str]:
        return frozenset(each for name in names for each in artifacts[name].evals)

    inputs = {
        name: [other for each in artifact.evals for other in evals[each].inputs]
        for name, artifact in artifacts.items()
    }
    needed = reachable(
        names | {evals[family_of(each)].artifact for each in ids},
        lambda name: [*inputs[name], *artifacts[name].parts],
    )
    cycles = components({name: inputs[name] for name in sorted(needed)})
    component = {name: index for index, cycle in enumerate(cycles) for name in cycle}

    def parts_and_peers(name: str) -> list[str]:
        peers = [other for other in inputs[name] if component[other] == component[name]]
        return [*artifacts[name].parts, *peers]

    selected = ids_of(needed if choice.recursive else reachable(names, parts_and_peers)) | ids
    if choice.profile is not None:
        _require_variant(
            [evals[each] for each in sorted({*map(family_of, selected)})], choice.profile
        )
    obligations = [evals[each] for each in sorted(ids_of(needed))]
    covered = graph.with_parts(
        name for each in obligations for name in (each.artifact, *each.inputs)
    )
    return Selection(
        evals=obligations,
        families=[each for each in obligations if each.each],
        protects=protects,
        selected=selected | {PROTECTED_CRITERIA} if protects else selected,
        explicit=ids_of(graph.with_parts(names)) | ids | named_signoff,
        unreviewed=sorted(
            name
            for name in needed
            if not (artifacts[name].evals or artifacts[name].parts or artifacts[name].basis)
        ),
        gates=gates(obligations, component),
        component=component,
        setups=sorted({setup for each in obligations for setup in each.setups}),
        covered=[name for name in artifacts if name in covered],
        loose=sorted({loose_name(path) for each in obligations for path in each.loose_paths}),
    )


def _split(graph: Graph, selectors: frozenset[str]) -> tuple[set[str], set[str]]:
    """The names of Artifacts and the ids of Evals."""
    declared = selectors - {PROTECTED_CRITERIA}
    for selector in sorted(declared):
        if selector not in graph.artifacts and not _is_eval(graph, selector):
            noun = "eval" if "/" in selector else "Artifact"
            hint = suggest(selector, [*graph.artifacts, *graph.evals])
            raise Refusal(f"No {noun} is named {quote(selector)}.{hint}", code="unknown_selector")
    ids = {selector for selector in declared if selector not in graph.artifacts}
    return set(declared - ids if selectors else graph.artifacts), ids


def _is_eval(graph: Graph, selector: str) -> bool:
    """Whether a family has the member that is named depends on the files."""
    declared = graph.evals.get(family_of(selector))
    return declared is not None and (
        selector == declared.id or bool(declared.each and file_of(selector))
    )


def _with_profile(graph: Graph, profile: str | None) -> Mapping[str, Eval]:
    if profile is None:
        return graph.evals
    if profile not in graph.variants:
        raise Refusal(
            f"No eval has the profile variant {quote(profile)}.{suggest(profile, graph.variants)}",
            code="unknown_profile",
        )
    return graph.evals | graph.variants[profile]


def _require_variant(evals: Iterable[Eval], profile: str) -> None:
    """Falling back to the default would pass off one profile's verdict as another's."""
    lacking = [e.id for e in evals if e.kind is not Kind.HUMAN and profile not in e.variants]
    if lacking:
        more = f" and {len(lacking) - _MOST_NAMED:,} more" if len(lacking) > _MOST_NAMED else ""
        raise Refusal(
            f"The profile variant {quote(profile)} is missing from "
            f"{', '.join(lacking[:_MOST_NAMED])}{more}. Add it there, or select fewer evals.",
            code="unknown_profile",
        )
