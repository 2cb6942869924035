"""The maintainers' sign-off on a project's criteria. It owes nothing to what a Run selects."""

from collections.abc import Mapping

from runs.artifacts.coverage import Coverage
from runs.artifacts.declarations import Declaration
from runs.artifacts.discovery import IGNORE_FILE
from runs.artifacts.folders import Folder
from runs.artifacts.gathering import exactly, gather, with_destinations
from runs.artifacts.graph import Graph
from runs.artifacts.model import MAINTAINERS, PROTECTED_CRITERIA, Eval, HumanProfile, Json
from runs.artifacts.settings import SETTINGS_FILE
from runs.states import Kind

_INSTRUCTION = (
    "These files decide what this project must pass. Approve them unless a check was removed, "
    "weakened or narrowed without good reason. If they are stricter than before, also revoke the "
    "earlier Receipt: until then, a Run may go back to the criteria that it approved."
)
SIGNOFF = Eval(
    id=PROTECTED_CRITERIA,
    artifact=PROTECTED_CRITERIA.partition("/")[0],
    title="Protected criteria",
    kind=Kind.HUMAN,
    instruction=_INSTRUCTION,
    payload={"instruction": _INSTRUCTION},
    mutex=(),
    pass_schema=None,
    fail_schema=None,
    profile=HumanProfile(reviewers=(MAINTAINERS,)),
    variants={},
)


def protected_files(graph: Graph, root: Folder) -> Coverage:
    """Those whose every byte counts."""
    ignore_files = [path for path, _ in root.landmarks if f"/{path}".endswith(f"/{IGNORE_FILE}")]
    # A fingerprint script that printed an old value would bring back that value's verdicts.
    scripts = [path for script in graph.scripts.values() if (path := script.argv[0][1])]
    scripts += filter(None, map(graph.end_of, scripts[:]))
    always = with_destinations([SETTINGS_FILE, *ignore_files, *scripts], root, graph.links)
    return exactly(always | gather(root, graph.settings.protect, graph.links))


def declared_criteria(declarations: Mapping[str, Declaration]) -> Json:
    """Everything as written, so that no key, present or future, can be overlooked."""
    return {path: _untitled(each.document.data or {}) for path, each in declarations.items()}


def _untitled(declaration: Json) -> Json:
    evals = {name: _without(each, "title") for name, each in declaration.get("evals", {}).items()}
    return _without(declaration, "tags") | {"evals": evals}


def _without(table: Json, key: str) -> Json:
    return {name: value for name, value in table.items() if name != key}
