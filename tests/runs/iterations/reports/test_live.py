import json

import pytest

from runs.errors import Refusal
from runs.iterations.manifests.manifest import Scenario, Variant
from runs.iterations.reports.headline import headline
from runs.iterations.reports.labels import labels_of
from runs.iterations.reports.report import passes_unchecked
from runs.iterations.reports.report_file import read_report
from runs.iterations.reports.samples import MAX_TEXT, judged_sample, live_row
from runs.iterations.reports.words import percent
from tests.support.matrices import driven
from tests.support.samples import live_report, sample


def report(min_pass_rate=None, **columns):
    return live_report(columns.items(), min_pass_rate=min_pass_rate)


def best(found):
    return found["live"]["by_variant"]["standings"][0]


def crossed(**cells):
    """From ids such as terse_small: a prompt and a model."""
    return live_report(
        [
            (
                Variant(id, f"acme/{model}", prompt=f"Be {prompt}.", prompt_asset_revision=prompt),
                marks,
            )
            for id, marks in cells.items()
            for prompt, model in [id.split("_")]
        ]
    )


@pytest.mark.parametrize(
    ("marks", "summed"),
    [
        ("+++", {"pass": True, "drift_score": 0, "latency_ms": 100}),
        ("+-+", {"pass": False, "drift_score": 375, "oracle_error_findings": 1}),
        ("w" + "+" * 20, {"pass": True, "drift_score": 1}),
        ("+!/", {"pass": False, "skipped": False, "error": "1 of 3 samples: no answer"}),
        ("//", {"pass": False, "skipped": True, "skip_reason": "no answer"}),
    ],
)
def test_a_row_sums_up_its_samples(marks, summed):
    row = live_row(Scenario("s"), Variant("v"), list(map(sample, marks)))
    assert {key: row[key] for key in summed} == summed


def test_a_sample_that_its_own_limit_stopped_has_failed():
    stopped = judged_sample(1, Variant("v"), driven(), answer="x" * 9999, stopped_by="too slow")
    assert (stopped["outcome"], stopped["reasons"]) == ("failed", ["too slow"])
    assert (len(stopped["answer"]), stopped["answer_cut"]) == (MAX_TEXT, True)


def test_what_was_not_judged_or_checked_is_in_no_rate_and_is_counted():
    found = report(0.1, v="++ -! ?? //")
    standing = best(found)
    assert (standing["pass_rate"]["rate"], standing["scenarios"]) == (0.5, 2)
    assert [standing[key] for key in ("broken", "skipped", "unchecked")] == [1, 2, 2]
    assert (standing["mean_latency_ms"], standing["mean_drift"]) == (140, 225)
    assert standing["mean_cost_usd"] == pytest.approx(0.01)
    assert not found["pass"]
    assert "3 of 8 samples could not be judged (1 broke, 2 skipped)" in headline(found)


def test_repeats_that_agree_do_not_narrow_the_interval():
    assert best(report(v="+ + + -"))["pass_rate"] == best(report(v="+++ +++ +++ ---"))["pass_rate"]


@pytest.mark.parametrize(
    ("marks", "least", "passes", "ending"),
    [
        ("+ +", None, True, "passed 100% (likely 34% to 100%)."),
        ("+ -", None, False, "until a variant passes every sample, or min_pass_rate is set."),
        ("+ w", None, False, "until a variant has no warnings, or min_pass_rate is set."),
        ("+++++++--- " * 3, 0.7, True, "v reaches the required 70%."),
        ("+ + -", 0.67, False, "no variant reaches the required 67% (66.67% at best)."),
        ("- ? ? ?", 0.5, False, "no variant reaches the required 50%."),
        ("? ?", 0.0, False, "no variant reaches the required 0%."),
    ],
)
def test_min_pass_rate_lets_a_report_pass_short_of_perfection(marks, least, passes, ending):
    found = report(least, v=marks)
    assert found["pass"] is passes
    assert headline(found).endswith(ending)


@pytest.mark.parametrize(
    ("first", "second", "conclusion", "words"),
    [
        ("+ " * 6, "- " * 6, "winner", "z wins: it passed 100% (likely 61% to 100%), against 0%"),
        ("+ " * 8, "+ " * 5 + "- " * 3, "within_noise", "a gap that chance could explain"),
        ("+ " * 8, "+ " * 8, "within_noise", "both passed 100%"),
        ("+++++ " * 3, "----- " * 3, "too_few", "at least 6 scenarios"),
        ("+ " * 8 + "! " * 5, "- " * 8 + "+ " * 5, "gaps", "could close that gap"),
        ("+ " * 8, "! " * 8, "gaps", "a could not be judged"),
        ("+ " * 20 + "!", "- " * 21, "winner", "1 of 42 samples could not be judged"),
        ("? " * 8, "? " * 8, "unchecked", "nothing was checked"),
        ("! " * 8, "/ " * 8, "unjudged", "nothing was judged"),
    ],
)
def test_a_winner_is_named_only_on_evidence(first, second, conclusion, words):
    found = report(a=second, z=first)
    board = found["live"]["by_variant"]
    assert board["conclusion"] == conclusion
    assert board["winner"] == ("z" if conclusion == "winner" else None)
    assert words in headline(found)
    assert found["rankings"][0]["variant_id"] == best(found)["name"]


def test_a_rival_that_fails_its_limits_does_not_make_unchecked_answers_pass():
    late = [[("-", {"checked": False})]] * 19
    found = report(0.9, a="? " * 19, hasty=late)
    assert (found["pass"], found["live"]["by_variant"]["conclusion"]) == (False, "unchecked")
    assert passes_unchecked(report(a="? " * 19, hasty=late))

    found = report(0.9, a="- " + "? " * 19, hasty=["-", *late])
    assert (found["pass"], found["live"]["by_variant"]["winner"]) == (False, None)
    assert "Nothing was expected of 19 of 40 samples" in headline(found)
    assert not report(0.9, hasty=["+", *late])["pass"]


def test_the_price_is_offered_among_those_that_could_be_best():
    cheap, free = [[("+", {"cost_usd": 0.001})]], [[("-", {"cost_usd": 0.0})]]
    found = report(dear="+ " * 12, cheap=cheap * 11 + ["-"], free=free * 12)
    standings = found["live"]["by_variant"]["standings"]
    assert [each["behind"] for each in standings] == [False, False, True]
    assert "Of the two, cheap is the cheapest" in headline(found)


def test_prompts_and_models_are_ranked_apart_if_they_were_crossed():
    good, bad = "+ " * 8, "- " * 8
    found = crossed(terse_small=good, terse_large=good, kind_small=bad, kind_large=bad)
    assert headline(found).endswith("The best prompt is terse.")
    figures = found["live"]
    winners = [figures[key]["winner"] for key in ("by_variant", "by_prompt", "by_model")]
    assert winners == [None, "terse", None]
    assert figures["by_prompt"]["standings"][0]["variants"] == ["terse_small", "terse_large"]
    confounded = crossed(terse_large=good, kind_small=bad)["live"]
    assert confounded["by_variant"]["winner"] == "terse_large"
    assert "not all tried on the same models" in confounded["by_prompt"]["summary"]


def test_prompts_that_differ_never_share_a_name():
    given = [("x", None), ("x", None), ("y", "v2"), ("z", "v2"), (None, None)]
    variants = [
        Variant(str(n), prompt=prompt, prompt_asset_revision=name)
        for n, (prompt, name) in enumerate(given)
    ]
    names = [each.prompt for each in labels_of(variants).values()]
    assert names == ["Prompt 1", "Prompt 1", "v2", "v2 (3)", "Default prompt"]


def test_an_unnamed_prompt_is_called_what_its_variants_ids_begin_with():
    ids = {"brief-mini": "x", "brief-max": "x", "kind.v2": "y"}
    labels = labels_of([Variant(id, prompt=prompt) for id, prompt in ids.items()])
    assert [each.prompt for each in labels.values()] == ["brief", "brief", "kind.v2"]


def test_calibration_counts_each_kind_of_mistake():
    def reviews(*verdicts):
        return [
            [("+" if wanted == given else "-", {"expected_verdict": wanted, "verdict": given})]
            for wanted, given in verdicts
        ]

    red, green = "RED", "GREEN"
    cells = reviews((red, red), (red, green), (red, None), (green, green), (green, red))
    found = report(v=[*cells, [("!", {"expected_verdict": red})]])
    figures = best(found)["calibration"]
    assert (figures["agreement"]["rate"], figures["false_fail_rate"]["rate"]) == (0.4, 0.5)
    assert (figures["false_pass_rate"]["rate"], figures["no_verdict"]) == (1 / 3, 1)
    assert "in 2 of 5 reviews, and passed 1 of the 3 that they failed" in headline(found)
    assert headline(found).startswith("v, the only variant, agreed with people on 40% (likely")
    assert "until a variant agrees every time" in headline(report(v=cells))
    assert "only variant, passed 50%" in headline(report(v=[*cells, "+"]))
    assert "cannot show whether it catches" in headline(report(v=reviews((green, green))))


def test_an_imported_report_is_what_its_samples_say():
    def imported(content):
        return read_report("summary.json", json.dumps(content).encode())

    found = crossed(terse_small="++ +-", kind_small="+! --")
    assert imported(found) == found
    claim = report(v="+-") | {"pass": True}
    claim["runs"][0] |= {"pass": True, "drift_score": 0}
    assert not imported(claim)["pass"]
    assert not imported(claim)["runs"][0]["pass"]
    del claim["runs"][0]["samples"][1]
    with pytest.raises(Refusal, match="has 1 `samples`, not 2"):
        imported(claim)


def test_only_all_reads_as_100_percent_and_only_none_as_0():
    assert list(map(percent, [0, 0.00001, 0.99999, 1])) == ["0%", "0.1%", "99.9%", "100%"]
