from pathlib import Path

from artifactize import state
from artifactize.backups.archive import Reader, opened
from artifactize.backups.summary import contents, shortfalls, summary
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.output import print_json, say, warn
from artifactize.server.setup import unmigrated


def declare(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="what `backup` wrote")
    parser.add_argument(
        "--check", action="store_true", help="only check that the file is unaltered and whole"
    )
    parser.handle_with(_run)


def _run(options: Options) -> int:
    with opened(options.file) as backup:
        manifest = backup.manifest
        if not options.check:
            _restore(backup, options)
        elif options.json:
            print_json(summary(options.file, manifest))
        else:
            say(f"{options.file} is as it was written: {contents(manifest)}.")
    for line in shortfalls(manifest):
        warn(line)
    return exits.OK if manifest.is_whole else exits.UNSATISFIED


def _restore(backup: Reader, options: Options) -> None:
    with unmigrated(folder := state.state_folder(options.state_dir)):
        from artifactize.backups.restoring import restore
        from artifactize.hosts.agreement import Disagreement, inherit_storage

        database, withheld, nuls, days = restore(backup, options.file)
        state.note_database(folder)
        try:
            inherit_storage()
        except Disagreement as disagreement:  # The bucket is the original's, say.
            warn(f"Before `serve` will start: {disagreement.detail}")
    if options.json:
        changes = {"restored_on": database, "withheld_messages": withheld, "replaced_nuls": nuls}
        print_json(summary(options.file, backup.manifest) | changes | {"retention_days": days})
        return
    say(f"Restored on {database}: {contents(backup.manifest)}.")
    if withheld:
        say(f"Webhook messages and letters left unsent, as its server was sending: {withheld:,}.")
    for column, count in nuls.items():
        say(f"{database} holds no NUL in text, so {count:,} in {column} have U+FFFD instead.")
    if days:
        say(
            f"It prunes what is older than {days:,} day{'s' * (days != 1)}, beginning a day from "
            "now. `artifactize prune --keep-all` prevents that."
        )
    say("`artifactize serve` starts it. Stop the original first, or both will send messages.")
