"""What a converge Eval's profile may say, and how much of it is in the Key."""

from tests.runs.artifacts.projects import keys_of, problems_of
from tests.support.panel_models import app


def key_of(**profile):
    return keys_of(app({"a.py": "Fine."}, **profile))["app/panel"]


def test_each_setting_that_could_change_a_verdict_changes_the_key():
    changes = {
        "backend": "other",
        "model": "other",
        "reasoning": "high",
        "red_at": "high",
        "adversarial": False,
        "vote_threshold": "2/3",
        "max_rounds": 2,
        "producers_per_item": 2,
        "adversaries_per_finding": 2,
        "producer_models": ["fake/other"],
        "adversary_models": ["fake/other"],
        "producer_prompt": "See {item}.",
        "adversary_prompt": "See {finding}.",
    }
    keys = {key_of(), *(key_of(**{name: value}) for name, value in changes.items())}

    assert len(keys) == len(changes) + 1


def test_budgets_and_spelt_out_defaults_leave_the_key_alone():
    budgets = {"max_calls": 5, "max_cost_usd": 1.5, "timeout_ms": 9, "max_tokens": 9}

    assert key_of(**budgets, red_at="medium", vote_threshold="7/10") == key_of()


def test_every_bad_setting_is_a_problem_at_its_key():
    bad = {"red_at": "grave", "vote_threshold": 7, "adversaries": 3, "producer_prompt": "No slot."}

    keys = {each.key for each in problems_of(app({"a.py": "Fine."}, **bad))}

    assert keys == {f"evals.panel.profile.{name}" for name in bad}
