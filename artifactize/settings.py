"""Settings. The variables that steer them are listed in docs/operations.md."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ

from artifactize import state
from artifactize.backends import addresses
from artifactize.logs.setup import logging_settings
from runs.errors import TooLargeBody

django_stubs_ext.monkeypatch()

STATE_DIR = Path(state.state_folder())
state.create(str(STATE_DIR))

# A wheel carries the templates and static files inside this package; a checkout, beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DEBUG = False
SECRET_KEY = state.secret_key(str(STATE_DIR))

PUBLIC_URL = os.environ.get(state.URL_VARIABLE, "http://127.0.0.1:8417").rstrip("/")
_public = urlsplit(PUBLIC_URL)
_local = urlsplit(os.environ.get("ARTIFACTIZE_LOCAL_URL", PUBLIC_URL))  # Where `serve` listens.
ALLOWED_HOSTS = [
    f"[{host}]" if ":" in host else host
    for host in (_public.hostname, _local.hostname, "localhost", "127.0.0.1", "::1")
    if host
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Commands on the server's own machine reach it without the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^api/v1/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Whether to bind other hosts of the domain to HTTPS is not this portal's decision.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

_loopback = "127.0.0.1,::1" if _public.scheme == "https" else ""
TRUSTED_PROXIES = os.environ.get("ARTIFACTIZE_TRUSTED_PROXIES", _loopback)
ALLOWED_TARGETS = os.environ.get("ARTIFACTIZE_ALLOWED_TARGETS", "")
OUTBOUND_PROXY = os.environ.get("ARTIFACTIZE_OUTBOUND_PROXY", "")

# Cookies ignore ports, so the default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "artifactize_session"
CSRF_COOKIE_NAME = "artifactize_csrf"

INSTALLED_APPS = [
    "runs.projects",
    "runs.auditlog",
    "runs.snapshots",
    "runs",
    "runs.accounts",
    "runs.convergence",
    "runs.iterations",
    "runs.webhooks",
    "runs.forge",
    "runs.retention",
    "reviews",
    "reviews.mail",
    "artifactize.hosts",
    "artifactize.admin.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "huey.contrib.djhuey",
    "ninja",
]
MIDDLEWARE = [
    "artifactize.health.ProbeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "runs.middleware.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "runs.middleware.RefusalMiddleware",
]
ROOT_URLCONF = "artifactize.urls"
ASGI_APPLICATION = "artifactize.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "reviews.views.queue.navigation",
            ]
        },
    }
]

DATABASES: dict[str, Any]
HUEY: dict[str, Any] = {"name": "artifactize", "immediate": False}
if _database_url := os.environ.get("DATABASE_URL"):
    _parameters = addresses.connection_parameters(_database_url)
    DATABASES = {"default": addresses.postgres_database(_parameters)}
    HUEY |= {"huey_class": "artifactize.backends.postgres.queue.Queue", **_parameters}
    HUEY["create_tables"] = False  # Hosts would race. They are made with the migrations.
else:
    DATABASES = {
        "default": {
            "ENGINE": "artifactize.backends.sqlite",
            "NAME": STATE_DIR / state.DATABASE_FILE,
            "OPTIONS": {
                # Most files are stored here, and each page of them costs four system calls.
                # Only a new database takes the size.
                "init_command": (
                    "PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
                ),
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
            },
        }
    }
    HUEY |= {"huey_class": "huey.SqliteHuey", "filename": str(STATE_DIR / "queue.sqlite3")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MAIL_IS_ON = bool(_email_url := os.environ.get("ARTIFACTIZE_EMAIL_URL"))
EMAIL_BACKEND = "artifactize.backends.no_mail.EmailBackend"
if _email_url:
    globals().update(environ.Env.email_url_config(_email_url))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL = os.environ.get("ARTIFACTIZE_EMAIL_FROM", f"artifactize@{_public.hostname}")

AUTH_USER_MODEL = "projects.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 3600
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "projects"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True
MEDIA_ROOT = STATE_DIR / "content"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _storage_url := os.environ.get("ARTIFACTIZE_STORAGE_URL"):
    STORAGES["default"] = addresses.s3_storage(_storage_url)
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_MEMORY_SIZE = TooLargeBody.LIMIT
FILE_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20  # So that no pack of files goes by way of the disk.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # A review has fields for each file and each comment.

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING_CONFIG = "artifactize.logs.setup.configure"
LOGGING = logging_settings()
