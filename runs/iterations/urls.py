from django.urls import path

from runs.iterations.views import calibration, cells, comparisons, diffs, listing, reports, shares

ONE = "iterations/<iteration_id>"
CELL = f"{ONE}/cells/<int:position>"

urlpatterns = [
    path("projects/<name>/iterations", listing.list_iterations, name="iterations"),
    path("projects/<name>/iterations/new", comparisons.compare, name="new-comparison"),
    path("projects/<name>/calibrate", calibration.calibrate, name="calibrate"),
    path("projects/<name>/iterations/unpin", reports.unpin, name="unpin-baseline"),
    path(ONE, reports.show_report, name="iteration"),
    path(f"{ONE}/cancel", reports.cancel, name="cancel-iteration"),
    path(f"{ONE}/resume", reports.resume, name="resume-iteration"),
    path(f"{ONE}/pin", reports.pin, name="pin-baseline"),
    path(f"{ONE}/export", reports.export, name="export-iteration"),
    path(f"{ONE}/diff", diffs.show_diff, name="iteration-diff"),
    path(f"{ONE}/shares", shares.list_shares, name="iteration-shares"),
    path(f"{ONE}/shares/<int:share_id>/revoke", shares.revoke, name="revoke-share"),
    path(CELL, cells.show_cell, name="iteration-cell"),
    path(f"{CELL}/transcript", cells.download_transcript, name="cell-transcript"),
    path(f"{CELL}/beside/<baseline_id>/<int:baseline_position>", cells.show_pair, name="cell-pair"),
    path("shared/<secret>", shares.show_report, name="shared-iteration"),
    path("shared/<secret>/cells/<int:position>", shares.show_cell, name="shared-cell"),
]
