"""What a model is shown before it asks. It is never more than its tools could get it."""

from runs.agents.tools.finding import described
from runs.agents.tools.reach import Reach, View
from runs.agents.tools.text import decoded, fence, file_name, fitting, lines_of, numbered
from runs.trees.tree import Entry

_CONTENT_BYTES = 48 * 1024
_LISTING_BYTES = 16 * 1024
_MOST_LISTED = 200
_FETCHED_BYTES = 1024 * 1024


def has_open_tool(reach: Reach, artifact: str, *builtins: str) -> bool:
    """Whether it has one of these built-ins, and not fixed to a path."""
    return any(
        tool.artifact == artifact and tool.builtin in builtins and not tool.place
        for tool in reach.kit.tools
    )


class Exhibits:
    """The target has first claim on the room."""

    def __init__(self, reach: Reach, context_tokens: int | None = None) -> None:
        self.given: set[str] = set()
        """The Snapshot paths of the files that were given in full."""
        self.blank: set[str] = set()
        """Those among them that hold only white space."""
        self.examined: set[str] = set()
        """The graph Artifact, if the graph was given in full."""
        self._reach = reach
        # A byte for each token is about a quarter of a small context.
        self._content_room = min(_CONTENT_BYTES, context_tokens or _CONTENT_BYTES)
        self._listing_room = min(_LISTING_BYTES, self._content_room // 3)
        self.sections = [self._section(reach.views[name]) for name in reach.kit.named]

    def _section(self, view: View) -> str:
        paragraphs = self._graph(view) if view.kind == "graph" else self._files(view)
        return "\n\n".join([f"# Content of {view.name}", *paragraphs])

    def _graph(self, view: View) -> list[str]:
        if has_open_tool(self._reach, view.name, "graph"):
            block = fence("\n".join(self._reach.graph()))
            if self._take(block):
                self.examined.add(view.name)
                return ["The project's Artifacts and evals, in full:", block]
        return ["It stands for the project's Artifacts and evals. NOT given: use its tools."]

    def _files(self, view: View) -> list[str]:
        if not view.files:
            return ["It has no files."]
        if not has_open_tool(self._reach, view.name, "read", "list", "glob"):
            return ["Its files are NOT listed or given. Use its tools."]
        above = len(self.given & view.files.keys())
        blocks = self._contents(view) if has_open_tool(self._reach, view.name, "read") else []
        paragraphs = (
            [f"Its files that were given above are not repeated: {above}."] if above else []
        )
        if blocks:
            paragraphs += ["Given in full, each line after its number:", *blocks]
        if withheld := [path for path in view.files if path not in self.given]:
            return [*paragraphs, *self._listing(view, withheld)]
        return [*paragraphs, f"That is every file of {view.name}."]

    def _contents(self, view: View) -> list[str]:
        candidates: dict[str, Entry] = {}
        room = _FETCHED_BYTES
        for path, entry in view.files.items():
            small = entry.is_file and entry.size <= min(room, self._content_room)
            if small and path not in self.given and len(candidates) < _MOST_LISTED:
                candidates[path] = entry
                room -= entry.size
        contents = view.blobs(candidates.values())
        blocks = []
        for path, entry in candidates.items():
            if (text := decoded(contents[entry.ref])) is not None:
                heading = f"File: {file_name(view.shown(path))}"
                block = fence("\n".join([heading, *numbered(lines_of(text))]))
                if self._take(block):
                    blocks.append(block)
                    self.given.add(path)
                    if not text.strip():
                        self.blank.add(path)
        return blocks

    def _listing(self, view: View, paths: list[str]) -> list[str]:
        names = (described(view.shown(path), view.files[path]) for path in paths[:_MOST_LISTED])
        listed = fitting(names, self._listing_room)
        self._listing_room -= sum(len(line.encode()) + 1 for line in listed)
        unlisted = len(paths) - len(listed)
        return [
            f"Files NOT given: {len(paths)}. You have not seen these until a tool shows them.",
            *([fence("\n".join(listed))] if listed else []),
            *([f"Of those, {unlisted} are not even listed."] if unlisted else []),
        ]

    def _take(self, block: str) -> bool:
        size = len(block.encode())
        if size > self._content_room:
            return False
        self._content_room -= size
        return True
