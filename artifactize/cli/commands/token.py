import os

from django.db import transaction

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.installation import open_installation
from artifactize.cli.output import print_json, say
from runs.errors import Refusal


def declare(parser: Parser) -> None:
    summary = "Print a new token. A missing user, Project or membership is created."
    add = parser.add_subcommand("create", _create, summary).add_argument
    add("--user", metavar="NAME", required=True, help="whom it acts for")
    add(
        "--role",
        choices=["viewer", "member", "maintainer"],
        help="the most that it may do (default: the user's role; for a new user, member)",
    )
    add("--sign", action="store_true", help="it may claim and submit sign-offs")
    add("--ci", action="store_true", help="its Runs always ask for sign-offs")


def _create(options: Options) -> int:
    project_name = options.project or os.environ.get("ARTIFACTIZE_PROJECT")
    if not project_name:
        raise Refusal("A token is for one Project. Name it with --project.", code="usage")
    open_installation(options, may_create=True)
    from runs.projects import actions
    from runs.projects.models import Role, Token

    role = Role[options.role.upper()] if options.role else None
    with transaction.atomic():
        actions.ensure_owner()  # Or a user called `owner` could take the first admin's name.
        user, project = actions.ensure_user(options.user), actions.ensure_project(project_name)
        if not user.is_active:
            raise Refusal(f"{user} has been deactivated, so the token would not work.")
        actions.ensure_member(project, user, role)
        token = Token(user=user, project=project, can_sign=options.sign, ci=options.ci)
        token.role = role or token.role
        secret = actions.issue_token(token)
    if options.json:
        print_json({"token": secret})
    else:
        say(secret)
    return exits.OK
