from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.installation import open_installation
from artifactize.cli.output import print_json, say
from runs.errors import NotFound


def declare(parser: Parser) -> None:
    parser.add_argument("user", metavar="USER", nargs="?", type=text, help="default: the owner")
    parser.handle_with(_print_link)


def _print_link(options: Options) -> int:
    open_installation(options)
    from runs.projects.actions import ensure_owner, issue_login_link
    from runs.projects.models import User

    active = User.objects.filter(is_active=True)
    user = active.filter(username=options.user).first() if options.user else ensure_owner()
    if user is None:
        raise NotFound(
            f"There is no active user {options.user!r}. `artifactize token create` adds one."
        )
    link = issue_login_link(user)
    if options.json:
        print_json({"user": user.username, "url": link})
    else:
        say(link)
    return exits.OK
