"""What a worker needs for a review besides its criteria and inputs. It has no plan to ask."""

from runs.agents.conversation import Json
from runs.agents.tools.kit import kit_of
from runs.artifacts.plan import Eval, Plan, Scope
from runs.states import Kind

ANSWER_TOOL = "submit_verdict"
PANEL_TOOLS = ["report_findings", "cast_vote"]


def brief_of(plan: Plan, scope: Scope, declared: Eval) -> Json:
    """Raises InvalidDeclarations if the Eval's tools cannot be offered as declared."""
    answers = PANEL_TOOLS if declared.kind is Kind.CONVERGE else [ANSWER_TOOL]
    kit = kit_of(plan, scope, declared, reserved=answers)
    if declared.each:  # The target is one file, whatever parts the Artifact has.
        parts = {name: parts for name, parts in kit.parts.items() if name != declared.artifact}
        kit = kit._replace(parts=parts)
    return kit.to_json()


def runs_commands(brief: Json) -> bool:
    return any(tool["command"] for tool in brief["tools"])
