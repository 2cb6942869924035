import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.init.proposal import Proposal, Step
from artifactize.cli.init.survey import Survey
from artifactize.cli.output import Styled, bold, dim, print_text, say, say_table
from artifactize.cli.repository import find_root, settings_of
from artifactize.cli.scanning import scan_root
from artifactize.cli.views.listing import show_one
from artifactize.cli.views.words import dotted
from runs.artifacts.discovery import SUFFIX
from runs.artifacts.settings import SETTINGS_FILE
from runs.errors import Refusal
from runs.trees.limits import Limits
from runs.trees.tree import find

_BUILT = {"node_modules/": "/node_modules/", ".venv/": "/.venv/", "target/": "/target/CACHEDIR.TAG"}
"""What to ignore, and how a path shows that it is not."""


def declare(parser: Parser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="print the files, and write none")
    parser.add_argument(
        "--signoffs", action="store_true", help="also have a person approve each page and image"
    )
    parser.handle_with(_init)


def _init(options: Options) -> int:
    root = find_root(options.repo)
    survey = _survey(root)
    settings = settings_of(root) if os.path.lexists(os.path.join(root, SETTINGS_FILE)) else None
    project = options.project or os.environ.get("ARTIFACTIZE_PROJECT") or os.path.basename(root)
    proposal = Proposal(survey, settings, project, signoffs=options.signoffs)
    if not proposal.files and not any(path.endswith(SUFFIX) for path in survey.paths):
        raise Refusal(
            f"Found no code, pages or images in {root}, and wrote nothing. To declare a folder "
            'yourself, put an index.artf with name = "…" in it.',
            code="nothing_found",
        )
    # One that is on disk and was proposed all the same is ignored, or is a link.
    files = {p: t for p, t in proposal.files.items() if not os.path.lexists(Path(root, p))}
    steps = [*_unignored(survey), *proposal.steps]
    if proposal.files and not options.dry_run:
        _write(root, files)
        steps += _left_out(root, proposal.files)
    steps.sort(key=lambda step: not step.required)
    report = {
        "dry_run": options.dry_run,
        "artifacts": [each._asdict() for each in proposal.artifacts],
        "files": [{"path": path, "content": files[path]} for path in sorted(files)],
        "kept": sorted({*proposal.kept, *proposal.files.keys() - files.keys()}),
        "steps": [each._asdict() for each in steps],
    }
    show_one(options, report, _show)
    return exits.OK


def _survey(root: str) -> Survey:
    try:
        checkout = scan_root(root, Limits())
    except Refusal as refusal:
        hint = "To leave out a folder such as .venv, list it in .gitignore."
        raise Refusal(f"{refusal.detail} {hint}", code=refusal.code) from None
    return Survey(checkout, checkout.root)


def _write(root: str, files: Mapping[str, str]) -> None:
    """All or none: some of the declarations could be GREEN where all of them are not."""
    with ExitStack() as undo:
        for name, text in files.items():
            path = Path(root, name)
            try:
                if not path.parent.is_dir():
                    path.parent.mkdir()
                    undo.callback(path.parent.rmdir)
                with path.open("x", encoding="utf-8", newline="\n") as file:
                    undo.callback(path.unlink)
                    file.write(text)
            except OSError as error:
                raise Refusal(f"Cannot write {name}: {error.strerror}. Wrote nothing.") from None
        undo.pop_all()


def _unignored(survey: Survey) -> Iterator[Step]:
    found = [line for line, sign in _BUILT.items() if any(sign in f"/{p}" for p in survey.entries)]
    if found:
        text = "Add this to .gitignore, or what was built on this machine is uploaded and judged:"
        yield Step(text, required=True, snippet="".join(f"{line}\n" for line in found))


def _left_out(root: str, paths: Mapping[str, str]) -> Iterator[Step]:
    checkout = scan_root(root, Limits())
    entries = {path: find(checkout, checkout.root, path) for path in sorted(paths)}
    if missing := [path for path, entry in entries.items() if not (entry and entry.is_file)]:
        text = "These are ignored or are links, so they count for nothing. `git add --force` them:"
        yield Step(text, required=True, snippet="".join(f"{path}\n" for path in missing))


def _show(report: dict[str, Any]) -> None:
    for file in report["files"] if report["dry_run"] else ():
        if not file["path"].endswith(".py"):
            say(bold(f"# {file['path']}"))
            print_text(file["content"] + "\n")
    verb = "Would write" if report["dry_run"] else "Wrote"
    rows = [[verb, file["path"]] for file in report["files"]]
    say_table(rows + [["Kept", path] for path in report["kept"]])
    if report["artifacts"]:
        say()
        say_table(
            [[bold(each["name"]), each["path"], _facts(each)] for each in report["artifacts"]]
        )
    else:
        say("Found nothing that is not declared already.")
    for heading, required in ("Before you verify:", True), ("Worth doing:", False):
        if steps := [step for step in report["steps"] if step["required"] is required]:
            say()
            say(bold(heading))
        for step in steps:
            say("- ", step["text"])
            print_text(step["snippet"] and f"\n{step['snippet']}\n")
    if not report["dry_run"]:
        say()
        say("With a server up (`artifactize serve`), run: ", bold("artifactize verify --all"))


def _facts(artifact: dict[str, Any]) -> Styled:
    needs = artifact["needs"] and f"needs {', '.join(artifact['needs'])}"
    return dim(dotted(", ".join(artifact["evals"]), needs))
