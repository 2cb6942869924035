from django.urls import path

from runs.models.runs import REQUEST_PAGES, RUN_PAGES
from runs.views import (
    artifacts,
    files,
    lanes,
    overview,
    projects,
    receipts,
    requests,
    runs,
    settings,
)

urlpatterns = [
    path("", projects.list_projects, name="projects"),
    path("projects/<name>", overview.show_project, name="project"),
    path("projects/<name>/runs", projects.list_runs, name="runs"),
    path("projects/<name>/lanes", lanes.list_lanes, name="lanes"),
    path("projects/<name>/lanes/close", lanes.close_lane, name="close-lane"),
    path("projects/<name>/receipts", projects.list_receipts, name="receipts"),
    path("projects/<name>/limits", settings.edit_limits, name="limits"),
    path("projects/<name>/secrets", settings.list_secrets, name="secrets"),
    path("projects/<name>/secrets/<secret>/delete", settings.delete_secret, name="delete-secret"),
    path(f"{RUN_PAGES}/<run_id>", runs.show_run, name="run"),
    path("runs/<run_id>/cancel", runs.cancel, name="cancel-run"),
    path("runs/<run_id>/again", runs.again, name="run-again"),
    path("runs/<run_id>/artifacts/<artifact>", artifacts.show_artifact, name="artifact"),
    path("runs/<run_id>/files", files.show_file, name="file"),
    path("runs/<run_id>/files/<file:path>", files.show_file, name="file"),
    path("runs/<run_id>/downloads/<file:path>", files.download_file, name="download"),
    path("runs/<run_id>/raw/<file:path>", files.show_raw, name="raw"),
    path("projects/<name>/blobs/<digest>/<path:path>", files.show_blob, name="blob"),
    path(f"{REQUEST_PAGES}/<request_id>", requests.show_request, name="request"),
    path("requests/<request_id>/log", requests.show_log, name="log"),
    path("requests/<request_id>/transcript", requests.download_transcript, name="transcript"),
    path("requests/<request_id>/retry", requests.retry, name="retry"),
    path("requests/<request_id>/waive", requests.waive, name="waive"),
    path("receipts/<int:receipt_id>", receipts.show_receipt, name="receipt"),
    path("receipts/<int:receipt_id>/revoke", receipts.revoke, name="revoke"),
]
