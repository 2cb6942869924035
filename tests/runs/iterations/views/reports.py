"""Iterations to look at, and reading their heat maps."""

import json
import re

from runs.iterations.actions import import_iteration
from runs.projects.access import Actor
from tests.support.matrices import report_of


def imported(team, name="trial", **columns):
    content = json.dumps(report_of(**columns) | {"name": name}).encode()
    return import_iteration(Actor(team.member), team.project, "summary.json", content)


def heat_map(response):
    """Each scenario with the grade and text of its cells."""
    rows = re.findall(r'<tr><th scope="row">([^<]*)(.*)</tr>', response.text)
    return {
        name: [" ".join(tile) for tile in re.findall(r'data-grade="(\w+)">([^<]*)', tiles)]
        for name, tiles in rows
    }


def link(response, text):
    return re.search(rf'href="([^"]*)">{text}', response.text)[1].replace("&amp;", "&")
