"""`iterate --diff`: of stored Iterations, of folders or summary files, or of one of each."""

import os
import re

import msgspec

from artifactize.cli import exits
from artifactize.cli.arguments import Options
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.iterations.bundle import read_file
from artifactize.cli.iterations.destination import save
from artifactize.cli.output import print_json, print_text, warn
from runs.iterations.audit.documents import json_file
from runs.iterations.exports.markdown import diff_markdown
from runs.iterations.exports.spreadsheet import diff_csv
from runs.iterations.reports.diff import Diff, Side, diff, has_regressed
from runs.iterations.reports.report_file import read_side

_STORED = re.compile(r"[a-z]+-[0-9a-f]{12}|pinned")


def compare(options: Options) -> int:
    found = _diff(Context(options), *options.diff, *(options.variants or (None, None)))
    if options.report_out:
        save(options.report_out, json_file(found))
    if options.csv_out:
        save(options.csv_out, diff_csv(found))
    markdown = diff_markdown(found) if options.markdown_out or not options.json else ""
    if options.markdown_out:
        save(options.markdown_out, markdown.encode())
    if options.json:
        print_json(found)
    else:
        print_text(markdown)
    if found["missing"] == len(found["entries"]):
        warn("No pair could be compared. If a variant was renamed, use --variants OLD NEW.")
    if has_regressed(found):
        return exits.UNSATISFIED
    return exits.ERROR if found["lost"] else exits.OK


def _diff(
    context: Context,
    baseline: str,
    candidate: str,
    baseline_variant: str | None,
    candidate_variant: str | None,
) -> Diff:
    if not (_is_stored(baseline) and _is_stored(candidate)):
        return diff(
            _side(context, baseline)._replace(variant=baseline_variant),
            _side(context, candidate)._replace(variant=candidate_variant),
        )
    answer = context.client.download(
        route("iterations", candidate, "diff"),
        baseline=baseline,
        baseline_variant=baseline_variant,
        candidate_variant=candidate_variant,
    )
    found: Diff = msgspec.json.decode(answer)
    return found


def _is_stored(word: str) -> bool:
    return bool(_STORED.fullmatch(word)) and not os.path.exists(word)


def _side(context: Context, word: str) -> Side:
    if not _is_stored(word):
        path = os.path.join(word, "summary.json") if os.path.isdir(word) else word
        return read_side(path, read_file(path))._replace(path=word)
    if word == "pinned":
        word = context.client.get(context.route("baseline"))["iteration"]
    return read_side(word, context.client.download(route("iterations", word, "report")))
