"""The options that `verify` and `status` share."""

from argparse import ArgumentTypeError

from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.context import Context
from runs.errors import Refusal


def add_selection(parser: Parser) -> None:
    add = parser.add_argument
    add("selectors", metavar="SELECTOR", nargs="*", type=text, help="ARTIFACT[/EVAL[:PATH]]")
    add("--all", action="store_true", help="select every Eval")
    add("--eval", metavar="ID", type=_eval_id, action="append", help="select ARTIFACT/EVAL")
    add("--recursive", action="store_true", help="also select all that the selection depends on")
    add("--force", action="store_true", help="judge the selected Evals anew")
    add("--profile", metavar="NAME", type=text, help="use this profile variant")
    add("--lane", metavar="NAME", type=text, help="default: this checkout; in CI, the branch")


def selection_of(options: Options, context: Context) -> dict[str, object]:
    selectors = [*options.selectors, *(options.eval or ())]
    if selectors and options.all:
        raise Refusal("Give either --all or selectors, not both.", code="usage")
    return {
        "selectors": selectors,
        "all": options.all,
        "recursive": options.recursive,
        "force": options.force,
        "profile": options.profile,
        "lane": options.lane or context.default_lane,
    }


def _eval_id(word: str) -> str:
    if "/" not in word:
        raise ArgumentTypeError(f"an Eval is written ARTIFACT/EVAL, not {word!r}")
    return word
