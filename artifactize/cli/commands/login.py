import getpass
import sys

from artifactize.cli.arguments import Options, Parser
from artifactize.cli.client import Client
from artifactize.cli.credentials import checked, checked_url, save_login
from artifactize.cli.output import say
from artifactize.cli.views.listing import show_one


def declare(parser: Parser) -> None:
    parser.epilog = "The token is read from a prompt, or from standard input."
    parser.add_argument("url", metavar="URL", help="such as https://review.example.com")
    parser.handle_with(_login)


def _login(options: Options) -> int:
    url = checked_url(options.url)
    credentials = checked(url, _read_token().strip(), "your input")
    caller = Client(credentials).get("me")
    file = save_login(credentials)
    message = f"Logged in to {url} as {caller['user']}. The token is in {file}."
    return show_one(options, caller, lambda _: say(message))


def _read_token() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline().decode("utf-8-sig", "replace")
    try:
        return getpass.getpass("Token: ")
    except EOFError:
        return ""
