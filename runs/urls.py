from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from runs.views import accounts, files, projects, requests, runs

urlpatterns = [
    path("", projects.list_projects, name="projects"),
    path("login", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("login/<secret>", accounts.follow_login_link, name="login-link"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("password", accounts.change_password, name="password"),
    path("projects/<name>", projects.list_runs, name="project"),
    path("projects/<name>/lanes", projects.list_lanes, name="lanes"),
    path("projects/<name>/lanes/close", projects.close_lane, name="close-lane"),
    path("projects/<name>/receipts", projects.list_receipts, name="receipts"),
    path("projects/<name>/limits", projects.edit_limits, name="limits"),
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
