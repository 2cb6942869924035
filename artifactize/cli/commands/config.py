import json
from collections.abc import Iterator
from typing import Any

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.output import GREEN, Styled, bold, dim, print_text, say, say_all, warn
from artifactize.cli.repository import find_root, settings_of
from artifactize.cli.scanning import explained, explaining_ignored, scan_root
from artifactize.cli.views.listing import show_one
from artifactize.cli.views.mermaid import flowchart
from artifactize.cli.views.words import count, dotted
from artifactize.schemas.catalogue import NAMES, schema_named
from runs.artifacts.outline import outline
from runs.artifacts.plan import Plan, Planner
from runs.artifacts.problems import InvalidDeclarations, Problem
from runs.errors import Refusal
from runs.trees.limits import Limits


def declare(parser: Parser) -> None:
    parser.add_subcommand("check", _check, "Report every problem in the declarations.")
    graph = parser.add_subcommand(
        "graph", _graph, "Show the Artifacts, their Evals and what those need."
    )
    graph.add_argument("--mermaid", action="store_true", help="print it as a Mermaid flowchart")
    schema = parser.add_subcommand("schema", _schema, "Print a JSON Schema, for an editor.")
    schema.add_argument(
        "name", choices=NAMES, help="of a declaration, of artifactize.toml or of a manifest"
    )


def _check(options: Options) -> int:
    root = find_root(options.repo)
    plan = _plan(root)
    for problem in dict.fromkeys([*_command_problems(plan), *plan.idle_protections()]):
        warn(f"Warning: {explained(root, problem)}")
    totals = {"snapshot": plan.root, "artifacts": len(plan.artifacts), "evals": len(plan.evals)}
    summary = f"  {count(len(plan.artifacts), 'Artifact')}, {count(len(plan.evals), 'Eval')}"
    return show_one(options, totals, lambda _: say(Styled("Valid", GREEN), summary))


def _graph(options: Options) -> int:
    if options.mermaid and options.json:
        raise Refusal("Choose one of --mermaid and --json.", code="usage")
    graph = outline(_plan(find_root(options.repo)))
    return show_one(options, graph, _show_flowchart if options.mermaid else _show_graph)


def _schema(options: Options) -> int:
    print_text(json.dumps(schema_named(options.name), indent=2) + "\n")
    return exits.OK


def _plan(root: str) -> Plan:
    problems: list[Problem] = []
    try:
        settings_of(root)
    except InvalidDeclarations as invalid:
        problems += invalid.problems
    with explaining_ignored(root):
        checkout = scan_root(root, Limits())
        try:
            plan = Planner(checkout, Limits()).plan(checkout.root)
            plan.select([])  # Some problems show only once an Eval's files are gathered.
        except InvalidDeclarations as invalid:
            problems += invalid.problems
        if problems:
            raise InvalidDeclarations(problems)
    return plan


def _command_problems(plan: Plan) -> Iterator[Problem]:
    """Each would make one Request ERROR, and leave the rest of a Run alone."""
    scope = plan.select([])
    printed = dict.fromkeys(scope.scripts, "")
    for each in scope.evals:
        try:
            if each.command:
                scope.command(each, printed)
        except InvalidDeclarations as invalid:
            yield from invalid.problems


def _show_flowchart(graph: dict[str, Any]) -> None:
    say_all([line] for line in flowchart(graph))


def _show_graph(graph: dict[str, Any]) -> None:
    evals = {each["id"]: each for each in graph["evals"]}
    for artifact in graph["artifacts"]:
        parts = artifact["parts"] and f"parts: {', '.join(artifact['parts'])}"
        facts = dotted(artifact["kind"], artifact["path"], artifact["basis"] and "basis", parts)
        say(bold(artifact["name"]), "  ", dim(facts))
        for each in (evals[eval_id] for eval_id in artifact["evals"]):
            needs = each["inputs"] and f"needs {', '.join(each['inputs'])}"
            files = each["each"] and f"each {', '.join(each['each'])}"
            setup = each["setup"] and f"setup {', '.join(each['setup'])}"
            say("  ", each["id"], "  ", dim(dotted(each["kind"], files, needs, setup)))
