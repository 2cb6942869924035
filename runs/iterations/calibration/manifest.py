"""What a calibration tries, and the manifest that it becomes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from runs.iterations.calibration.signoffs import Past, SignOff

USUAL_SIGNOFFS, MOST_SIGNOFFS = 100, 1000
MOST_MODELS, MOST_PROMPTS = 20, 10
OWN_PROMPT = "Own instruction"


class Prompt(NamedTuple):
    name: str
    text: str | None


class Calibration(NamedTuple):
    models: Sequence[str]
    prompts: Sequence[Prompt] = ()
    """Each is tried beside the sign-offs' own instructions."""
    selector: str = ""
    limit: int = USUAL_SIGNOFFS
    reasoning: str | None = None
    repeats: int = 1
    min_pass_rate: float | None = None
    max_cost_usd: float | None = None


def manifest_of(calibration: Calibration, past: Past) -> dict[str, Any]:
    selector, cap = calibration.selector, calibration.max_cost_usd
    prompts = Prompt(OWN_PROMPT, None), *calibration.prompts
    return {
        "id": "calibration",
        "name": f"Calibration of {selector}" if selector else "Calibration",
        "description": past.in_words(),
        "repeats": calibration.repeats,
        "min_pass_rate": calibration.min_pass_rate,
        "budget": None if cap is None else {"max_cost_usd": cap},
        "variants": [
            {
                "id": f"{name} on {model}" if calibration.prompts else model,
                "model_route": model,
                "reasoning": calibration.reasoning,
                "prompt": text,
                "prompt_asset_revision": name,
            }
            for name, text in prompts
            for model in dict.fromkeys(calibration.models)
        ],
        "scenarios": list(map(_scenario, past.signoffs)),
    }


def _scenario(signoff: SignOff) -> dict[str, str]:
    return {
        "id": f"{signoff.eval} (Receipt {signoff.receipt})",
        "description": f"Signed {signoff.verdict} on {signoff.created_at:%Y-%m-%d}.",
        "eval": signoff.eval,
        "snapshot": signoff.snapshot,
        "expected_verdict": signoff.verdict,
    }
