"""What a worker needs for a review besides its criteria and inputs. It has no plan to ask."""

from runs.agents.conversation import Json
from runs.agents.tools.kit import kit_of
from runs.artifacts.plan import Eval, Plan, Scope

ANSWER_TOOL = "submit_verdict"


def brief_of(plan: Plan, scope: Scope, declared: Eval) -> Json:
    """Raises InvalidDeclarations if the Eval's tools cannot be offered as declared."""
    return kit_of(plan, scope, declared, reserved=[ANSWER_TOOL]).to_json()


def runs_commands(brief: Json) -> bool:
    return any(tool["command"] for tool in brief["tools"])
