from pathlib import Path

from artifactize import state
from artifactize.backups.summary import contents, shortfalls, summary
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.output import print_json, say, warn
from artifactize.server.setup import unmigrated


def declare(parser: Parser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="new, or a backup to replace")
    parser.add_argument(
        "--without-key", action="store_true", help="leave out the key that decrypts secrets"
    )
    parser.handle_with(_back_up)


def _back_up(options: Options) -> int:
    state.check_installation(folder := state.state_folder(options.state_dir))
    with unmigrated(folder):
        from artifactize.backups.saving import back_up
    # Outside its lock, which would keep every other command from starting.
    path, manifest = back_up(options.file, with_key=not options.without_key)
    if options.json:
        print_json(summary(path, manifest))
    else:
        say(f"Wrote {path}: {contents(manifest)}.")
        if not options.without_key:
            say("It holds the key to every secret, so keep it private.")
    for line in shortfalls(manifest):
        warn(line)
    return exits.OK if manifest.is_whole else exits.UNSATISFIED
