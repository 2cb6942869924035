"""Who may use each route of the site. The tests that walk them fail on one that is not here."""

import re
from functools import cache
from typing import NamedTuple

from django.urls import URLResolver

from artifactize.api import api as root
from runs.iterations.downloads import report_file
from runs.trees.packs import pack
from tests.support.engine import tar_of
from tests.support.iterations import CLEAN

# Of the API. P is projects/{project}. `anyone` has a token, and `self` touches only its own user.
API = {
    "self": """
        GET me, GET me/profile, PATCH me/profile
        GET me/tokens, POST me/tokens, DELETE me/tokens/{token}
    """,
    "anyone": "GET projects, GET queue, GET queue/done, POST audits",
    "any member": "POST queue/next",
    "admin": "POST projects, GET audit-log",
    "viewer": """
        GET P, GET P/limits, GET P/trends, GET P/members, GET P/lanes, GET P/signoffs
        GET P/runs, POST P/status, GET P/snapshots/{snapshot}/files/{path}
        GET runs/{run}, GET runs/{run}/progress, GET runs/{run}/gate, GET runs/{run}/commit-status
        GET requests/{request}, GET requests/{request}/logs, GET requests/{request}/transcript
        GET requests/{judged}/evidence, GET requests/{judged}/evidence/{path}
        GET requests/{request}/review, GET requests/{request}/draft, GET requests/{request}/tools
        GET P/receipts, GET receipts/{receipt}, GET receipts/{receipt}/reuses
        GET P/convergences, GET convergences/{convergence}, GET convergences/{convergence}/events
        GET convergences/{convergence}/sarif
        GET convergences/{convergence}/calls/{number}/transcript
        GET P/iterations, GET P/baseline, GET iterations/{iteration}
        GET iterations/{iteration}/report, GET iterations/{iteration}/diff
        GET iterations/{iteration}/cells, GET iterations/{iteration}/cells/{position}
        GET iterations/{iteration}/cells/{position}/transcript, GET iterations/{iteration}/shares
        GET P/github, GET P/github/statuses
    """,
    "member": """
        POST P/snapshots, POST P/trees, POST P/blobs, POST P/blobs/join, GET P/secrets
        POST P/runs, POST runs/{run}/again, POST requests/{request}/retry
        POST requests/{request}/claim, POST requests/{request}/unclaim
        POST requests/{request}/submit, POST requests/{request}/retract
        POST requests/{request}/review, POST requests/{request}/tools/{artifact}/{tool}
        PATCH requests/{request}/draft, DELETE requests/{request}/draft
        POST P/convergences, POST P/iterations, POST P/iterations/forecast, POST P/iterations/import
        POST iterations/{iteration}/resume, POST iterations/{iteration}/shares
        DELETE iterations/{iteration}/shares/{share}
        POST P/calibrations, POST P/calibrations/forecast
    """,
    # Some are also for whoever made the thing.
    "maintainer": """
        POST runs/{run}/cancel, POST P/lanes/close, PATCH P/limits
        POST requests/{request}/waive, POST receipts/{receipt}/revoke
        PUT P/secrets/{name}, DELETE P/secrets/{name}
        PATCH P/members/{user}, DELETE P/members/{user}
        GET P/invitations, POST P/invitations, DELETE P/invitations/{invitation}
        POST convergences/{convergence}/cancel
        POST convergences/{convergence}/findings/{finding}/dismiss
        POST convergences/{convergence}/findings/{finding}/restore
        POST iterations/{iteration}/cancel, POST iterations/{iteration}/pin, DELETE P/baseline
        GET P/webhooks, POST P/webhooks
        GET P/webhooks/{webhook}, PATCH P/webhooks/{webhook}, DELETE P/webhooks/{webhook}
        POST P/webhooks/{webhook}/secret, POST P/webhooks/{webhook}/ping
        GET P/webhooks/{webhook}/deliveries, GET P/webhooks/{webhook}/deliveries/{delivery}
        POST P/webhooks/{webhook}/deliveries/{delivery}/redeliver
        PUT P/github, DELETE P/github, GET P/audit-log
    """,
}

# Of pages, by name or else by pattern. A viewer may post to none that is a Project's.
PAGES = {
    "public": """
        login login-link logout forget-password reset-password invitation
        shared-iteration shared-cell favicon.ico schema
    """,
    "personal": "projects queue review-next account password tokens",
    "own": "revoke-token",
    "viewer": """
        project runs lanes close-lane receipts receipt revoke
        run cancel-run run-again artifact file download raw blob
        request signoff draft tool log transcript retry waive
        limits secrets delete-secret members change-role remove-member withdraw-invitation
        convergences convergence convergence-sarif cancel-convergence dismiss-finding undo-dismissal
        convergence-call call-transcript
        iterations new-comparison unpin-baseline iteration cancel-iteration resume-iteration
        pin-baseline export-iteration iteration-diff iteration-shares revoke-share
        iteration-cell cell-transcript cell-pair
        webhooks ping-webhook rotate-webhook-secret delete-webhook redeliver github github-off
    """,
    "not for viewers": "calibrate webhook delivery audit-log",
}

# Of WebSockets, by pattern: an address, and who may listen there.
SOCKETS = {
    r"^live\Z": ("/live", "anyone"),
    r"^live/projects/(?P<name>[^/\x00]+)\Z": ("/live/projects/{project}", "viewer"),
    r"^live/runs/(?P<run_id>[\w-]+)\Z": ("/live/runs/{run}", "viewer"),
    r"^live/requests/(?P<request_id>[\w-]+)\Z": ("/live/requests/{request}", "viewer"),
    "": ("/nowhere", "nobody"),
}

API_ROLES = {
    route.strip().replace(" P", " projects/{project}"): role
    for role, routes in API.items()
    for route in re.split(r"[,\n]", routes.strip())
}
PAGE_ROLES = {name: role for role, names in PAGES.items() for name in names.split()}


class Route(NamedTuple):
    method: str
    path: str
    """As the OpenAPI document has it."""
    operation: dict
    body: object
    """A valid one, since validation comes before the checks."""

    def __repr__(self):
        return f"{self.method} {self.template}"

    @property
    def template(self):
        """With each `{id}` called after what it names."""
        path = self.path.replace("{id}/evidence", "{judged}/evidence")
        return re.sub(r"(\w+)s/\{id\}", r"\1s/{\1}", path.removeprefix("/api/v1/"))

    @property
    def role(self):
        return API_ROLES[repr(self)]

    def call(self, api, names):
        return api.call(self.method, self.template.format(**names), self.body)


@cache
def openapi_document():
    return dict(root.get_openapi_schema())


def api_routes(document, things):
    snapshot = {"snapshot": things.run.snapshot.digest}
    manifest = {"snapshot": things.iteration.snapshot.digest}
    bodies = {
        "projects": {"name": "shop"},
        "runs": snapshot,
        "status": snapshot,
        "snapshots": tar_of({"new.txt": "New."}),
        "trees": pack([b""]),
        "blobs": pack([b"New."]),
        "join": {"pieces": []},
        "submit": {"verdict": "GREEN"},
        "revoke": {"reason": "It was wrong."},
        "close": {"name": "main"},
        "limits": {"claim_lapse_seconds": 1},
        "convergences": {"items": [], "model": "fake/x"},
        "dismiss": {"reason": "It is meant."},
        "iterations": manifest,
        "iterations/forecast": manifest,
        "calibrations": {"models": ["fake/x"]},
        "calibrations/forecast": {"models": ["fake/x"]},
        "import": report_file(things.iteration, "json").content,
        "audits": {"transcript": CLEAN},
        "waive": {"reason": "It is harmless."},
        "review": {"answers": [{"request": things.signoff.pk, "verdict": "GREEN"}]},
        "secrets/{name}": {"value": "hunter-three"},
        "members/{user}": {"role": "member"},
        "tokens": {"project": "handbook"},
        "webhooks": {"url": "http://127.0.0.1/other"},
        "github": {"repository": "team/handbook"},
    }

    def body_for(path):
        return next((body for end, body in bodies.items() if path.endswith(f"/{end}")), {})

    return [
        Route(
            method.upper(), path, operation, body_for(path) if "requestBody" in operation else b""
        )
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]


def url_patterns(resolver, prefix=""):
    """Each with the whole of its pattern."""
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from url_patterns(each, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern), each


def page_routes(resolver):
    """Each with its name in PAGES. The API and the admin have walks of their own."""
    return [
        (route.name or pattern, route)
        for pattern, route in url_patterns(resolver)
        if not pattern.startswith(("api/", "^api/", "admin/"))
    ]


def private_routes(resolver):
    return [route for name, route in page_routes(resolver) if PAGE_ROLES.get(name) != "public"]
