from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.installation import open_installation
from artifactize.cli.output import print_json, say
from runs.errors import Refusal


def declare(parser: Parser) -> None:
    parser.add_argument("--days", type=int, metavar="N", help="with --dry-run, try another period")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="only say what would go")
    add("--set-days", type=int, metavar="N", help="set the period, and prune nothing yet")
    add("--keep-all", action="store_true", help="unset the period")
    parser.handle_with(_prune)


def _prune(options: Options) -> int:
    if options.days is not None and not options.dry_run:
        raise Refusal("--days goes with --dry-run. Set the period with --set-days.", code="usage")
    if options.project:
        raise Refusal("The period is for all Projects, so leave out --project.", code="usage")
    open_installation(options)
    from artifactize.hosts.agreement import check_storage
    from runs.retention.actions import forecast_prune, prune
    from runs.retention.wording import describe

    if options.keep_all or options.set_days is not None:
        return _set(options)
    check_storage()
    summary = forecast_prune(options.days) if options.dry_run else prune()
    if options.json:
        print_json(summary)
    else:
        for line in describe(summary):
            say(line)
    return exits.OK


def _set(options: Options) -> int:
    from runs.retention.actions import set_period

    set_period(days := options.set_days)
    if options.json:
        print_json({"days": days})
    elif days:
        say(
            f"The retention period is {days:,} day{'s' * (days != 1)}. A worker prunes daily, "
            "starting an hour after a change. `artifactize prune` does it now."
        )
    else:
        say("No retention period is set, so nothing is pruned.")
    return exits.OK
