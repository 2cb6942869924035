"""One review of one Artifact by a model."""

from collections.abc import Sequence

from runs.agents.conversation import Failure, Json, Part, Tool, ToolOutput
from runs.agents.review.earlier import Earlier, recollection
from runs.agents.review.exhibits import Exhibits
from runs.agents.review.prompt import SYSTEM, assignment
from runs.agents.review.verdict import Form, Judgment
from runs.agents.tools.commands import RunCommand, ToolJob
from runs.agents.tools.kit import Kit
from runs.agents.tools.reach import Reach, View
from runs.agents.tools.toolbox import Toolbox
from runs.states import ErrorCode, Verdict
from runs.trees.tree import Source

__all__ = ["Earlier", "Judgment", "Review", "RunCommand", "ToolJob"]


class Review:
    """A Task[Judgment]. It remembers what the model has seen, so make one for each attempt."""

    system = SYSTEM

    def __init__(
        self,
        brief: Json,
        criteria: Json,
        inputs: Json,
        source: Source,
        run_command: RunCommand,
        earlier: Earlier | None = None,
        context_tokens: int | None = None,
    ) -> None:
        """Blocks on `source`."""
        reach = Reach(Kit.from_json(brief), inputs, source)
        self._form = Form(criteria)
        self._toolbox = Toolbox(reach, run_command)
        self._exhibits = Exhibits(reach, context_tokens)
        self._said_red = False
        self._is_one_file = "file" in criteria
        target = reach.views[reach.kit.named[0]]
        self._subjects = [target] if self._is_one_file else _subjects(reach)
        self.tools: Sequence[Tool] = self._toolbox.tools
        self.answer_tool = self._form.tool()
        opening = [assignment(criteria, reach, self._form), *self._exhibits.sections]
        if earlier:
            opening.append(recollection(earlier, reach))
        if self._subjects and self._is_blind():
            opening.append(
                f"You have been given no file of {self._subject_names()}. "
                "A GREEN is void unless you first read it with your tools."
            )
        # A provider may join the parts with nothing between them.
        self.opening: Sequence[Part] = [f"{part}\n\n" for part in opening]

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        return await self._toolbox.call(tool, arguments)

    def accept(self, answer: Json) -> Judgment:
        self._said_red |= str(answer.get("verdict")).upper() == Verdict.RED
        if answer.get("verdict") == Verdict.GREEN and (doubt := self._doubt()):
            raise Failure(ErrorCode.INVALID_RESULT, f"The model answered GREEN, but {doubt}.")
        return self._form.judgment(answer)

    def _doubt(self) -> str | None:
        if self._said_red:  # A bare GREEN is the easiest way to satisfy a schema.
            return "only when it was asked to repair a RED"
        if not self._subjects:
            return "the Snapshot has no file for it to judge. Ignored files are left out"
        return f"had seen no file of {self._subject_names()}" if self._is_blind() else None

    def _is_blind(self) -> bool:
        seen = self._exhibits.given | self._toolbox.seen
        if self._is_one_file and seen & self._subjects[0].files.keys():
            return False  # Even if it is blank: there is no other file that it could have missed.
        seen -= self._exhibits.blank
        examined = self._exhibits.examined | self._toolbox.examined
        return not any(view.name in examined or seen & _substance(view) for view in self._subjects)

    def _subject_names(self) -> str:
        return " or ".join(view.name for view in self._subjects)


def _subjects(reach: Reach) -> list[View]:
    """The Artifacts of which a model must have seen one: the target, unless it is empty."""
    target, *inputs = (reach.views[name] for name in reach.kit.named)
    return [target] if _has_substance(target) else list(filter(_has_substance, inputs))


def _has_substance(view: View) -> bool:
    return view.kind == "graph" or bool(_substance(view))


def _substance(view: View) -> set[str]:
    """An empty `__init__.py` tells nothing about the files beside it."""
    return {path for path, entry in view.files.items() if entry.size or not entry.is_file}
