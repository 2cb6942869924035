"""What a worker needs for a review besides its criteria and inputs. It has no plan to ask."""

from collections.abc import Mapping

from runs.agents.conversation import Json
from runs.agents.tools.kit import Kit, kit_of
from runs.artifacts.commands import Setup
from runs.artifacts.model import AgentProfile
from runs.artifacts.plan import Eval, Plan, Scope
from runs.artifacts.problems import InvalidDeclarations
from runs.states import Kind

ANSWER_TOOL = "submit_verdict"
PANEL_TOOLS = ["report_findings", "cast_vote"]
_UNUSED = "setup and secrets are for tools that are commands, and this eval has none. Remove them."


def brief_of(plan: Plan, scope: Scope, declared: Eval, printed: Mapping[str, str]) -> Json:
    """Raises InvalidDeclarations if the Eval's tools cannot be offered as declared."""
    assert isinstance(declared.profile, AgentProfile)
    answers = PANEL_TOOLS if declared.kind is Kind.CONVERGE else [ANSWER_TOOL]
    kit = kit_of(plan, scope, declared, reserved=answers)
    if declared.each:  # The target is one file, whatever parts the Artifact has.
        parts = {name: parts for name, parts in kit.parts.items() if name != declared.artifact}
        kit = kit._replace(parts=parts)
    if declared.setups or declared.profile.secrets:
        if not any(tool.command for tool in kit.tools):
            raise InvalidDeclarations([scope.site(declared).problem(_UNUSED)])
        kit = _equipped(kit, scope.setups(declared, printed), declared.profile.secrets)
    return kit.to_json()


def runs_commands(brief: Json) -> bool:
    return any(tool["command"] for tool in brief["tools"])


def _equipped(kit: Kit, setups: tuple[Setup, ...], secrets: tuple[str, ...]) -> Kit:
    tools = [
        tool._replace(
            command=tool.command and tool.command._replace(setups=setups, secrets=secrets)
        )
        for tool in kit.tools
    ]
    return kit._replace(tools=tools)
