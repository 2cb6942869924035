"""Reads the settings of a converge Eval's profile."""

from runs.artifacts.model import AgentProfile, ConvergeProfile
from runs.artifacts.tables import Table, one_of
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.settings import NAMES, InvalidSettings, Settings, read_settings

PANEL_KEYS = ("red_at", *(name for name in NAMES if name != "model"))


def read_panel(table: Table, agent: AgentProfile) -> ConvergeProfile:
    given = {name: value for name, value in table.data.items() if name in NAMES}
    # The table has already reported a bad backend or model.
    model = f"{agent.backend}/{agent.model}" if agent.backend and agent.model else "any/any"
    try:
        settings = read_settings(given | {"model": model})
    except InvalidSettings as invalid:
        settings = Settings()
        for key, why in invalid.problems.items():
            table.fault("This is not a model's name." if key == "model" else why, key)
    return ConvergeProfile(
        backend=agent.backend,
        model=agent.model,
        reasoning=agent.reasoning,
        timeout_ms=agent.timeout_ms,
        max_tokens=agent.max_tokens,
        max_tool_calls=agent.max_tool_calls,
        setup=agent.setup,
        secrets=agent.secrets,
        settings=settings,
        red_at=Severity(table.text("red_at", one_of(*Severity)) or Severity.MEDIUM),
    )
