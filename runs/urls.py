from django.urls import path

from runs.views import files, projects, requests, runs, settings

urlpatterns = [
    path("", projects.list_projects, name="projects"),
    path("projects/<name>", projects.list_runs, name="project"),
    path("projects/<name>/lanes", projects.list_lanes, name="lanes"),
    path("projects/<name>/lanes/close", projects.close_lane, name="close-lane"),
    path("projects/<name>/receipts", projects.list_receipts, name="receipts"),
    path("projects/<name>/limits", settings.edit_limits, name="limits"),
    path("projects/<name>/secrets", settings.list_secrets, name="secrets"),
    path("projects/<name>/secrets/<secret>/delete", settings.delete_secret, name="delete-secret"),
    path("runs/<run_id>", runs.show_run, name="run"),
    path("runs/<run_id>/cancel", runs.cancel, name="cancel-run"),
    path("runs/<run_id>/files", files.show_file, name="file"),
    path("runs/<run_id>/files/<path:path>", files.show_file, name="file"),
    path("runs/<run_id>/downloads/<path:path>", files.download_file, name="download"),
    path("runs/<run_id>/images/<path:path>", files.show_image, name="image"),
    path("requests/<request_id>", requests.show_request, name="request"),
    path("requests/<request_id>/log", requests.show_log, name="log"),
    path("requests/<request_id>/transcript", requests.download_transcript, name="transcript"),
    path("receipts/<int:receipt_id>/revoke", requests.revoke, name="revoke"),
]
