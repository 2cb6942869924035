"""The built-in tools as a model knows them: their descriptions and arguments."""

from collections.abc import Callable
from typing import NamedTuple

from runs.agents.conversation import Json
from runs.agents.tools import finding, reading
from runs.agents.tools.kit import ToolSpec
from runs.agents.tools.reach import Reach
from runs.agents.tools.results import Result
from runs.artifacts.paths import MAX_LENGTH

_PARAMETERS = {"caseInsensitive": "case_insensitive", "maxResults": "max_results"}


class _Kind(NamedTuple):
    run: Callable[..., Result]
    description: str
    properties: Json
    required: tuple[str, ...] = ()


def _text(description: str, longest: int = 1000) -> Json:
    return {"type": "string", "description": description, "maxLength": longest}


def _number(description: str, least: int, most: int | None = None) -> Json:
    bounds = {"minimum": least} | ({"maximum": most} if most else {})
    return {"type": "integer", "description": description, **bounds}


_FILE = {"path": _text("A file's path from the Artifact's folder.", MAX_LENGTH)}
_FOLDER = {"path": _text("A folder within the Artifact. Default: all of it.", MAX_LENGTH)}
_SKIP = {"offset": _number("How many results to skip.", 0)}
_START = {
    "offset": _number("The line to start at. Default: the first.", 1),
    "column": _number("Only to continue a line that was too long.", 1),
}
_KINDS = {
    "read": _Kind(
        reading.read,
        "Read numbered lines of {file} in {artifact}.",
        _FILE | _START | {"limit": _number("How many lines.", 1, reading.MOST_LINES)},
        ("path",),
    ),
    "list": _Kind(
        finding.list_folder,
        "List {folder} in {artifact}.",
        _FOLDER | _SKIP | {"limit": _number("How many entries.", 1, finding.MOST_RESULTS)},
    ),
    "glob": _Kind(
        finding.glob,
        "Find files in {artifact} by their paths.",
        {"pattern": _text("Such as **/*.py. Knows *, **, ?, [a-z] and {a,b}.")} | _FOLDER | _SKIP,
        ("pattern",),
    ),
    "grep": _Kind(
        finding.grep,
        "Find the lines that match a regular expression in the text files of {artifact}.",
        {
            "pattern": _text("RE2 syntax: no lookaround, no backreferences."),
            "path": _text("A file or folder within the Artifact. Default: all of it.", MAX_LENGTH),
            "glob": _text("Search only the files that match this, such as *.md."),
            "caseInsensitive": {"type": "boolean"},
            "maxResults": _number("How many lines at most.", 1, finding.MOST_RESULTS),
        },
        ("pattern",),
    ),
    "view_image": _Kind(
        reading.view_image, "Look at a PNG, JPEG or WebP image in {artifact}.", _FILE, ("path",)
    ),
    "section": _Kind(
        reading.section,
        "Read a section of {file} in {artifact}, with its subsections.",
        _FILE | {"heading": _text("The exact text of a Markdown heading.")} | _START,
        ("path", "heading"),
    ),
    "graph": _Kind(reading.graph, "Show how the Artifacts are related, as lines of JSON.", _START),
}


class Builtin:
    """A built-in of one Artifact, less the arguments that its declaration fixes."""

    def __init__(self, spec: ToolSpec, reach: Reach) -> None:
        kind = self._kind = _KINDS[spec.declared["builtin"]]
        artifact, path = spec.place or (spec.artifact, None)
        view = self._view = reach.views[artifact]
        self._fixed = dict(zip(("path", "heading"), spec.declared.get("args", ()), strict=False))
        if path is not None:
            self._fixed["path"] = view.shown(path)
        self._defaults = {"path": "."} if "path" in kind.properties else {}
        if view.kind == "file" and "path" in kind.required:
            self._defaults["path"] = view.shown(reach.kit.paths[artifact])
        given = {*self._fixed, *(["path"] if view.kind == "file" else [])}
        self.description = kind.description.format(
            artifact=artifact,
            file=self._fixed.get("path", "a text file"),
            folder=self._fixed.get("path", "a folder"),
        )
        self.schema: Json = {
            "type": "object",
            "properties": {k: v for k, v in kind.properties.items() if k not in self._fixed},
            "required": [name for name in kind.required if name not in given],
            "additionalProperties": False,
        }

    def run(self, arguments: Json) -> Result:
        """Blocks on the Source. The arguments satisfy `schema`."""
        values: Json = {
            # JSON Schema takes 2.0 for an integer.
            _PARAMETERS.get(name, name): int(value) if isinstance(value, float) else value
            for name, value in (self._defaults | arguments | self._fixed).items()
        }
        if "path" in values:
            values["path"] = self._view.locate(values["path"])
        return self._kind.run(self._view, **values)
