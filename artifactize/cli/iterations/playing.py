"""`iterate MANIFEST`: upload it, follow it to its end, and save the report."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, seconds, text
from artifactize.cli.client import Client, route
from artifactize.cli.context import Context
from artifactize.cli.iterations.bundle import Bundle
from artifactize.cli.iterations.destination import Destination, save
from artifactize.cli.iterations.view import progress, show_report
from artifactize.cli.output import dim, print_json, say, say_table, warn
from artifactize.cli.upload import Upload
from artifactize.cli.waiting import Wait
from runs.errors import Refusal
from runs.iterations.audit.documents import json_file
from runs.iterations.exports.folder import TOP_FILES, folder_files, live_files
from runs.iterations.exports.markdown import report_markdown
from runs.iterations.exports.spreadsheet import report_csv
from runs.iterations.forecasts import Forecast, forecast_in_words
from runs.iterations.reports.report import Report, passes_unchecked
from runs.wording import cost

Iteration = Mapping[str, Any]


def declare_outputs(parser: Parser) -> None:
    """The options that `see_through` reads."""
    add = partial(parser.add_argument, type=text)
    add("--timeout", metavar="SECONDS", type=seconds, help="wait at most this long, then exit 3")
    add("--report-out", metavar="FILE", help="save the result as JSON")
    add("--markdown-out", metavar="FILE", help="save it as Markdown")
    add("--csv-out", metavar="FILE", help="save it as CSV")
    add("--html-out", metavar="FILE", help="save the report as one self-contained page")


def play(options: Options) -> int:
    context, bundle = Context(options), Bundle(options.manifest)
    destination = _destination(options, bundle)
    started = context.creating_project(lambda: _submit(context, bundle, options))

    def save_folder(report: Report) -> None:
        if destination:
            report["artifact_root"] = destination.folder
            report["summary_json_path"] = os.path.join(destination.folder, "summary.json")
            report["summary_markdown_path"] = os.path.join(destination.folder, "summary.md")
            files = folder_files(bundle.plan, bundle.files, report)
            if (manifest := bundle.plan.manifest).is_live:
                path = route("iterations", started["iteration"], "cells")
                cells = context.client.items(path, transcripts="true")
                files = chain(live_files(manifest, cells), files)
            destination.replace(files)

    return see_through(context, started, options, save_folder)


def resume(options: Options) -> int:
    """One that is still running is only followed."""
    context, path = Context(options), route("iterations", options.resume)
    iteration = context.client.get(path)
    if iteration["status"] != "RUNNING":
        iteration = context.client.post(f"{path}/resume")
    return see_through(context, iteration, options)


def forecast(options: Options) -> int:
    context, bundle = Context(options), Bundle(options.manifest)
    expected: Forecast = context.creating_project(
        lambda: _submit(context, bundle, options, "forecast")
    )
    if options.json:
        print_json(expected)
    else:
        show_forecast(expected)
    return exits.OK


def show_forecast(expected: Forecast) -> None:
    outlays = filter(None, [*expected["by_variant"], expected["judge"]])
    rows = [
        [each["name"], f"{each['reused']:,}", f"{each['new']:,}", cost(each | {"known_usd": 0})]
        for each in outlays
    ]
    say_table([list(map(dim, ["variant", "reused", "new", "cost"])), *rows], indent="  ")
    say()
    say(forecast_in_words(expected))


def see_through(
    context: Context,
    started: Iteration,
    options: Options,
    save_folder: Callable[[Report], None] = lambda report: None,
) -> int:
    warn(f"Following {started['iteration']}: {started['url']}")
    iteration = _follow(context.client, started, options)
    if iteration["status"] == "RUNNING":
        warn(f"Stopped waiting after {options.timeout:g} s. {_goes_on(iteration)}")
        if options.json:
            print_json(iteration)
        return exits.TIMED_OUT
    if iteration["status"] not in ("PASSED", "FAILED"):
        cause = iteration["error"] or "It has no report."
        cause += f" {_how_to_resume(iteration)}" if iteration["live"] else ""
        raise Refusal(
            f"{iteration['iteration']} ended {iteration['status']}. {cause}", code="no_report"
        )

    path = route("iterations", iteration["iteration"], "report")
    report: Report = msgspec.json.decode(context.client.download(path))
    save_folder(report)
    if options.report_out:
        save(options.report_out, json_file(report))
    if options.markdown_out:
        save(options.markdown_out, report_markdown(report).encode())
    if options.csv_out:
        save(options.csv_out, report_csv(report["runs"]))
    if options.html_out:
        save(options.html_out, context.client.download(path, format="html"))
    if options.json:
        print_json(report)
    else:
        show_report(report, iteration["url"])
    if passes_unchecked(report):
        warn(
            "No case has an expectation, so any answer passes. To fail on that, set min_pass_rate."
        )
    if "live" in report and report["completed"] < report["total"]:
        warn(_how_to_resume(iteration))
    return exits.OK if report["pass"] is True else exits.UNSATISFIED


def _destination(options: Options, bundle: Bundle) -> Destination | None:
    manifest, folder = bundle.plan.manifest, options.out
    if not folder and manifest.artifact_root:
        base = os.path.dirname(options.manifest) if manifest.base_dir is None else manifest.base_dir
        folder = os.path.join(base, manifest.artifact_root)
    if not folder:
        return None
    destination = Destination(folder, set(map(os.path.realpath, bundle.inputs)))
    destination.check(TOP_FILES)
    return destination


def _submit(context: Context, bundle: Bundle, options: Options, *action: str) -> Any:
    Upload(context, bundle).send()
    body = {"snapshot": bundle.root, **bundle.place._asdict(), "force": bool(options.force)}
    return context.client.post(context.route("iterations", *action), body)


def _follow(client: Client, iteration: Iteration, options: Options) -> Iteration:
    wait, path = Wait(client, options.timeout), route("iterations", iteration["iteration"])
    try:
        with progress(iteration["total"], quiet=options.json) as show:
            while iteration["status"] == "RUNNING" and not wait.is_over:
                iteration = wait.poll(path, after=iteration["revision"]) or iteration
                show(iteration["done"])
    except KeyboardInterrupt:
        warn(f"\n{_goes_on(iteration)}")
        raise
    return iteration


def _how_to_resume(iteration: Iteration) -> str:
    command = f"artifactize iterate --resume {iteration['iteration']}"
    return f"To play only what was not judged, run `{command}`."


def _goes_on(iteration: Iteration) -> str:
    return f"The Iteration goes on. Follow or cancel it at {iteration['url']}"
