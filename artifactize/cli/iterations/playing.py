"""`iterate MANIFEST`: upload it, follow it to its end, and save the report."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from artifactize.cli import exits
from artifactize.cli.arguments import Options
from artifactize.cli.client import Client, route
from artifactize.cli.context import Context
from artifactize.cli.iterations.bundle import Bundle
from artifactize.cli.iterations.destination import Destination, save
from artifactize.cli.iterations.view import progress, show_report
from artifactize.cli.output import print_json, warn
from artifactize.cli.upload import Upload
from artifactize.cli.waiting import Wait
from runs.errors import Refusal
from runs.iterations.audit.documents import json_file
from runs.iterations.exports.folder import TOP_FILES, folder_files
from runs.iterations.exports.markdown import report_markdown
from runs.iterations.exports.spreadsheet import report_csv
from runs.iterations.reports.report import Report

Iteration = Mapping[str, Any]


def play(options: Options) -> int:
    context, bundle = Context(options), Bundle(options.manifest)
    destination = _destination(options, bundle)
    started = context.creating_project(lambda: _start(context, bundle))
    warn(f"Following {started['iteration']}: {started['url']}")
    iteration = _follow(context.client, started, options)
    if iteration["status"] == "RUNNING":
        warn(f"Stopped waiting after {options.timeout:g} s. {_goes_on(iteration)}")
        if options.json:
            print_json(iteration)
        return exits.TIMED_OUT
    if iteration["status"] not in ("PASSED", "FAILED"):
        cause = iteration["error"] or "It has no report."
        raise Refusal(
            f"{iteration['iteration']} ended {iteration['status']}. {cause}", code="no_report"
        )

    path = route("iterations", iteration["iteration"], "report")
    report: Report = msgspec.json.decode(context.client.download(path))
    if destination:
        report["artifact_root"] = destination.folder
        report["summary_json_path"] = os.path.join(destination.folder, "summary.json")
        report["summary_markdown_path"] = os.path.join(destination.folder, "summary.md")
        destination.replace(folder_files(bundle.plan, bundle.files, report))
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


def _start(context: Context, bundle: Bundle) -> Any:
    Upload(context, bundle).send()
    body = {"snapshot": bundle.root, **bundle.place._asdict()}
    return context.client.post(context.route("iterations"), body)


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


def _goes_on(iteration: Iteration) -> str:
    return f"The Iteration goes on. Follow or cancel it at {iteration['url']}"
