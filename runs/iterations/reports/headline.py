"""The sentence that a report opens with: which variant wins, and why."""

from runs.iterations.reports.conclusions import is_agreement
from runs.iterations.reports.figures import Figures
from runs.iterations.reports.ranking import Ranking, merit
from runs.iterations.reports.report import Overview, is_good_enough
from runs.iterations.reports.words import counted, percent, telling_boards
from runs.wording import dollars


def headline(report: Overview) -> str:
    if figures := report.get("live"):
        sentences = figures["by_variant"]["summary"], *_other_winners(figures)
        return " ".join(
            filter(None, [*sentences, _left_out(figures), live_verdict(report, figures)])
        )
    if not report["completed"]:
        return f"No variant wins: nothing was judged, as {_gaps(report)}."
    if report["completed"] < report["total"]:
        # Unjudged cells weigh on the ranking, so its order is no evidence of merit.
        best = report["rankings"][0]
        return (
            f"No winner can be named, as {_gaps(report)}; {best['variant_id']} ranks first, "
            f"having passed {best['scenarios_passed']:,} of the "
            f"{best['scenarios_completed']:,} on which it was judged."
        )
    return f"{_winner(report['rankings'])}{_shortfall(report)}."


def live_verdict(report: Overview, figures: Figures) -> str:
    """Why the report fails, or passes short of perfection. Empty if there is no need to say."""
    reason = report["budget_exhausted_reason"]
    if unjudged := figures["samples"] - figures["judged"]:
        counts = {"broke": figures["broken"], "skipped": unjudged - figures["broken"]}
        kinds = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        return (
            f"The report fails, as {unjudged:,} of {counted(figures['samples'], 'sample')} "
            f"could not be judged ({kinds}{f': {reason}' if reason else ''})."
        )
    if reason:
        return f"The report fails: {reason}."
    best, least = figures["by_variant"]["standings"][0], figures["min_pass_rate"]
    if least is None:
        if is_good_enough(figures):
            return ""
        always = "agrees every time" if is_agreement(best) else "passes every sample"
        flawless = always if best["failed"] else "has no warnings"
        return f"The report fails until a variant {flawless}, or min_pass_rate is set."
    required = f"the required {least * 100:g}%"
    if is_good_enough(figures):
        return f"{best['name']} reaches {required}."
    rate = best["pass_rate"]
    # Rounded, a near miss would read as a hit.
    near = rate and percent(rate["rate"]) == percent(least)
    exactly = f" ({rate['rate']:.2%} at best)" if rate and near else ""
    return f"The report fails, as no variant reaches {required}{exactly}."


def _left_out(figures: Figures) -> str:
    """A rate of 100% may rest on one row of a thousand."""
    if not figures["unchecked"] or figures["by_variant"]["conclusion"] == "unchecked":
        return ""
    samples = counted(figures["samples"], "sample")
    return f"Nothing was expected of {figures['unchecked']:,} of {samples}, so no rate counts them."


def _other_winners(figures: Figures) -> list[str]:
    """A prompt may be clearly the best though none of its variants is."""
    if figures["by_variant"]["winner"]:
        return []
    boards = telling_boards(figures)
    return [f"The best {noun} is {board['winner']}." for noun, board in boards if board["winner"]]


def _shortfall(report: Overview) -> str:
    if report["rankings"][0]["drift_score"]:
        return ", but the report fails until a variant has no drift"
    reason = report["budget_exhausted_reason"]
    return f", but the report fails: {reason}" if reason else ""


def _winner(rankings: list[Ranking]) -> str:
    best, name = rankings[0], rankings[0]["variant_id"]
    if len(rankings) == 1:
        return f"{name}, the only variant, {_record(best)}"
    second = rankings[1]
    if second["drift_score"] == best["drift_score"] and not second["cost_known"]:
        return f"{name} and {second['variant_id']} tie, with {_drift(best)}; the cost is not known"
    if (tied := sum(merit(each) == merit(best) for each in rankings)) > 1:
        others = second["variant_id"] if tied == 2 else f"{tied - 1:,} other variants"
        return f"{name} and {others} tie, with {_drift(best)} and the same cost"
    if second["drift_score"] == best["drift_score"]:
        return (
            f"{name} wins on cost, {dollars(best['cost_usd'])} against "
            f"{dollars(second['cost_usd'])} for {second['variant_id']}: both have {_drift(best)}"
        )
    return (
        f"{name} {'leads' if best['drift_score'] else 'wins'}: it {_record(best)}, "
        f"while {second['variant_id']} passed {second['scenarios_passed']:,} with {_drift(second)}"
    )


def _record(ranking: Ranking) -> str:
    passed, judged = ranking["scenarios_passed"], ranking["scenarios_completed"]
    return f"passed {passed:,} of {judged:,} scenario{'s' * (judged != 1)} with {_drift(ranking)}"


def _drift(ranking: Ranking) -> str:
    return f"a drift of {drift:,}" if (drift := ranking["drift_score"]) else "no drift"


def _gaps(report: Overview) -> str:
    total, skipped, broken = report["total"], report["skipped"], report["broken"]
    reason = report["budget_exhausted_reason"]
    counts = {
        "broke": broken,
        f"{'was' if skipped == 1 else 'were'} skipped{f' ({reason})' if reason else ''}": skipped,
        "did not run": total - report["completed"] - skipped - broken,
    }
    cells = f"of {total:,} cell{'s' * (total != 1)}"
    return " and ".join(f"{count:,} {cells} {what}" for what, count in counts.items() if count)
