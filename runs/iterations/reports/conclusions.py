"""What a ranking of live results shows, in words for someone who was not there."""

from collections.abc import Sequence

from runs.iterations.noise.leads import FEWEST_SCENARIOS
from runs.iterations.reports.figures import Calibration, Conclusion, Standing
from runs.iterations.reports.words import counted, mean_cost, percent, rate_in_words


def summary_of(noun: str, conclusion: Conclusion, standings: Sequence[Standing]) -> str:
    """`noun` is what is ranked: a variant, a prompt or a model."""
    best, *rivals = standings
    if conclusion == "unjudged":
        return "No winner: nothing was judged."
    if conclusion == "unchecked":
        return (
            "No winner: nothing was checked, so any answer would pass. "
            "Add an expectation or a rubric to tell good answers from bad."
        )
    judged = (each for each in standings if each["pass_rate"])
    verb = "agreed with people on" if all(map(is_agreement, judged)) else "passed"
    did = f"{verb} {rate_in_words(best['pass_rate'])}"
    if conclusion == "alone":
        sentence = f"{best['name']}, the only {noun}, {did}."
    elif conclusion == "winner":
        sentence = (
            f"{best['name']} wins: it {did}, against {_share(rivals[0])} for "
            f"{rivals[0]['name']}. That lead is too large to be chance."
        )
    else:
        sentence = _undecided(noun, conclusion, did, best, rivals)
    if calibration := best["calibration"]:
        return f"{sentence} {best['name']} {agreement_in_words(calibration)}."
    return sentence


def is_agreement(standing: Standing) -> bool:
    """Whether its pass rate is just how often it gave the expected verdict."""
    found, passed = standing["calibration"], standing["passed"]
    counts = passed, passed + standing["failed"]
    return found is not None and (found["agreed"], found["reviews"]) == counts


def agreement_in_words(calibration: Calibration) -> str:
    agreed = f"{calibration['agreed']:,} of {counted(calibration['reviews'], 'review')}"
    if red := calibration["expected_red"]:
        risk = f"and passed {calibration['false_passes']:,} of the {red:,} that they failed"
    else:
        risk = "but they failed none, so this cannot show whether it catches bad work"
    return f"agreed with people in {agreed}, {risk}"


def _undecided(
    noun: str, conclusion: Conclusion, did: str, best: Standing, rivals: Sequence[Standing]
) -> str:
    """`did` is the best one's rate, with its verb."""
    if unjudged := next((each for each in rivals if each["pass_rate"] is None), None):
        return f"No clear winner: {best['name']} {did}, but {unjudged['name']} could not be judged."
    close = [each for each in rivals if not each["behind"]]
    rival = close[0]
    if is_tie := _share(rival) == _share(best):
        facts = f"No clear winner: {best['name']} and {rival['name']} both {did}"
    else:
        facts = f"No clear winner: {best['name']} {did} and {rival['name']} {_share(rival)}"
    match conclusion:
        case "uneven":
            others = "on the same models" if noun == "prompt" else "with the same prompts"
            return f"{facts}, but the {noun}s were not all tried {others}."
        case "gaps":
            return f"{facts}, but the samples that were not judged could close that gap."
        case "too_few":
            return f"{facts}. It takes at least {FEWEST_SCENARIOS} scenarios to tell them apart."
    chance = "" if is_tie else ", a gap that chance could explain"
    return f"{facts}{chance}.{_cheapest([best, *close])}"


def _cheapest(contenders: Sequence[Standing]) -> str:
    """Where quality does not decide, the price may."""
    first, second, *_ = sorted(contenders, key=lambda each: each["mean_cost_usd"] or 0)
    if not all(each["cost_known"] for each in contenders) or mean_cost(first) == mean_cost(second):
        return ""
    among = "the two" if len(contenders) == 2 else f"the {len(contenders):,} that could be best"
    return f" Of {among}, {first['name']} is the cheapest, at {mean_cost(first)} a sample."


def _share(standing: Standing) -> str:
    return percent(standing["pass_rate"]["rate"]) if standing["pass_rate"] else "-"
