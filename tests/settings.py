"""The product's settings, on a state folder of each test process's own."""

import atexit
import os
import shutil
import tempfile

_state = tempfile.mkdtemp(prefix="artifactize-tests-")
atexit.register(shutil.rmtree, _state, ignore_errors=True)
os.environ["ARTIFACTIZE_STATE_DIR"] = _state
for _key in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
    os.environ.pop(_key, None)  # No test may reach a real provider.
for _key in ("ARTIFACTIZE_STORAGE_URL", "ARTIFACTIZE_SECRET_KEY"):
    os.environ.pop(_key, None)  # Nor a real installation's content.

from artifactize.settings import *  # noqa: E402, F403
from artifactize.settings import DATABASES, HUEY  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in use: a database in memory locks differently.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(_state, "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    HUEY["create_tables"] = True
LOGGING_CONFIG = "logging.config.dictConfig"  # pytest has its own hook for threads that fail.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
